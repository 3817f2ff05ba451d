// All the ways in which Sluice leaves this repository, each from a clean copy of it. Later tests use what earlier ones made.
/** @module-tag own-manager */
import { cpSync, existsSync, globSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';

import { freePort, standInDefinition } from '@sluice/sandbox';
import { publint } from 'publint';
import { formatMessage } from 'publint/utils';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';

import { repository, run, runSuites, start, succeed } from '../harness/cli.ts';
import { startControlPlane } from '../harness/cluster.ts';
import { commandOf, playDockerfile } from '../harness/dockerfile.ts';
import { applyManifests, startInstalled } from '../harness/installation.ts';
import { createScenario } from '../harness/scenario.ts';
import { QUEUE, job, podTemplate } from '../lib/objects.ts';

const scratch = mkdtempSync(join(tmpdir(), 'sluice-packaging-'));
const [checkout, packed, example] = ['checkout', 'packed', 'example'].map((name) => join(scratch, name));
/** The image's build stage is a workspace with everything installed, so it also serves as a developer's. */
const workspace = join(scratch, 'sluice', 'build', 'src');
let image;

const PASSED = /Tests +\d+ passed \(/;
const WAITING = /train-3 +4 +waiting/;

const tarballs = () => globSync(join(packed, '*.tgz'));
const binOf = (folder) => join(folder, 'node_modules', '.bin', 'sluice');
const git = (folder, ...args) =>
  succeed(['git', '-c', 'user.name=test', '-c', 'user.email=test@example.invalid', ...args], folder);

async function installInto(name, args) {
  const folder = join(scratch, name);
  mkdirSync(folder);
  await succeed(['npm', 'install', '--prefix', '.', ...args], folder);
  return folder;
}

/** Resolves with what the suite printed, and rejects if it fails. */
const firstJob = (folder) => runSuites(['first-job'], { SLUICE_E2E_COMMAND: binOf(folder) });

/** commands.test.ts follows the story to its end. */
async function startOfDemo(folder) {
  using demo = start([binOf(folder), 'demo']);
  await vi.waitUntil(() => WAITING.test(demo.output.stdout) || demo.child.exitCode !== null, 200_000);
  demo.child.kill('SIGINT');
  const { stdout, stderr } = await demo.ended;
  return stdout + stderr;
}

beforeAll(async () => {
  vi.stubEnv('npm_config_prefer_offline', 'true');
  vi.stubEnv('npm_config_audit', 'false');
  const files = await succeed(['git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard'], repository);
  for (const file of files.split('\0').filter((name) => name && existsSync(join(repository, name)))) {
    cpSync(join(repository, file), join(checkout, file));
  }
  await git(checkout, 'init', '--initial-branch=main');
  await git(checkout, 'add', '.');
  await git(checkout, 'commit', '--message=All');
});
afterAll(() => rmSync(scratch, { recursive: true }), 300_000);

describe('packaging', { concurrent: false, timeout: 1_200_000 }, () => {
  test("the image's steps give a command that runs, and not as root", async () => {
    ({ image } = await playDockerfile(checkout, join(scratch, 'sluice')));
    expect(image.user).toMatch(/^[1-9]\d*:/);
    expect(image.env).toContain('HOME=/');
    expect(await succeed([...commandOf(image), 'manifests'])).toContain('name: kueue-controller-manager');
    expect(existsSync(join(image.root, 'app', 'node_modules', 'typescript'))).toBe(false);
  });

  test('every package packs, and passes publint', async () => {
    const printed = await succeed(['npm', 'run', '-s', 'pack', '--', packed], workspace);
    expect(printed.trim().split('\n').sort()).toEqual(tarballs().sort());
    expect(tarballs().map((file) => basename(file))).toContainEqual(expect.stringMatching(/^sluice-cli-/));
    for (const file of tarballs()) {
      const { messages, pkg } = await publint({ pack: { tarball: readFileSync(file) }, level: 'warning' });
      expect.soft(messages.map((message) => `${pkg.name}: ${formatMessage(message, pkg)}`)).toEqual([]);
    }
  });

  test('installed from the packed files, it passes first-job and plays the demo', async () => {
    const folder = await installInto('from-files', tarballs());
    expect(await firstJob(folder)).toMatch(PASSED);
    expect(await startOfDemo(folder)).toMatch(WAITING);
  });

  test('on an older Node it goes on under Node 24, and says so', async () => {
    const pretend = 'data:text/javascript,Object.defineProperty(process.versions,"node",{value:"20.20.0"})';
    const ended = await run([process.execPath, '--import', pretend, binOf(join(scratch, 'from-files')), '--version']);
    expect(ended).toMatchObject({ status: 0, stdout: expect.stringMatching(/^\d+\.\d+\.\d+/) });
    expect(ended.stderr).toContain('Node 20.20.0 is too old, so going on under Node 24');
  });

  test('installed from git, it passes first-job and plays the demo', async () => {
    const folder = await installInto('from-git', [`git+file://${checkout}`]);
    expect(await firstJob(folder)).toMatch(PASSED);
    expect(await startOfDemo(folder)).toMatch(WAITING);
  });

  test('the example adapter builds outside the workspace, joins the image, and queues its kind', async () => {
    cpSync(join(checkout, 'examples', 'adapter'), example, { recursive: true });
    const needed = tarballs().filter((file) => /sluice-(api|core|testing)-/.test(file));
    await succeed(['npm', 'install', '--no-save', ...needed], example);
    expect(await succeed(['npm', 'test'], example, { NO_COLOR: '1' })).toMatch(PASSED);
    await succeed(['npm', 'pack'], example);
    const { image: extended } = await playDockerfile(example, join(scratch, 'extended'), { '${SLUICE_IMAGE}': image });
    expect(globSync('**/node_modules/@sluice/core', { cwd: extended.root })).toHaveLength(1);

    const command = commandOf(extended);
    const values = join(scratch, 'values.yaml');
    writeFileSync(
      values,
      await succeed([...command, 'manifests', '--helm-values', '--config', `${example}/sluice.yaml`]),
    );
    const rendered = await succeed(['helm', 'template', 'kueue', `${checkout}/packages/chart`, '--values', values]);
    expect(rendered).toMatch(/- renderjobs\/finalizers\n.*name: mrenderjob.kb.io/s);

    await using plane = await startControlPlane();
    const type = { apiVersion: 'example.com/v1', kind: 'RenderJob' };
    await plane.sandbox.define(standInDefinition({ ...type, plural: 'renderjobs', namespaced: true }));
    await startInstalled(plane.sandbox, {
      command: [...command, 'run'],
      settings: { integrations: { frameworks: ['batch/job', 'sluice-adapter-renderjob'] } },
      beforeStart: (file) => applyManifests(plane.api, file, { command }),
    });
    const t = await createScenario(plane, 'studio');
    await t.queue({ cpu: 3 });
    const spec = { workers: 2, template: podTemplate({ cpu: 1 }) };
    const render = (name) => t.create({ ...type, metadata: { name, labels: { [QUEUE]: 'main' } }, spec });
    const starts = (one) => t.eventually(async () => expect((await t.get(one)).spec.suspend).toBe(false));
    const first = await render('first');
    expect(first.spec.suspend).toBe(true);
    await starts(first);
    const second = await render('second');
    await t.staysPending(second);
    await t.patchStatus(first, { conditions: [{ type: 'Succeeded', status: 'True' }] });
    await starts(second);
  });

  test('a program that embeds the manager queues a Job', async () => {
    const program = join(scratch, 'from-files', 'main.mts');
    cpSync(join(checkout, 'examples', 'embedded', 'src', 'main.ts'), program);
    await using plane = await startControlPlane();
    const beforeStart = (file) => applyManifests(plane.api, file);
    const manager = await startInstalled(plane.sandbox, { command: [process.execPath, program], beforeStart });
    const t = await createScenario(plane, 'team');
    await t.queue({ cpu: 1 });
    await t.admitted(await t.create(job('train', 'main', { cpu: 1 })));
    expect(await manager.stop('SIGTERM')).toBe(0);
  });

  test('a changeset for one adapter releases that adapter and the command, and nothing else', async () => {
    const registry = `http://127.0.0.1:${await freePort()}/`;
    const config = join(scratch, 'verdaccio.yaml');
    const packages = { '**': { access: '$all', publish: '$all' } };
    writeFileSync(config, JSON.stringify({ storage: join(scratch, 'storage'), packages, web: { enable: false } }));
    using _ = start([`${repository}node_modules/.bin/verdaccio`, '--config', config, '--listen', registry]);
    await vi.waitFor(() => fetch(`${registry}-/ping`), { timeout: 120_000, interval: 200 });

    const npmrc = join(workspace, '.npmrc');
    const settings = `@sluice:registry=${registry}\n${registry.slice('http:'.length)}:_authToken=none\n`;
    writeFileSync(npmrc, readFileSync(npmrc, 'utf8') + settings);
    const published = async () => (await git(workspace, 'tag')).trim().split('\n');
    async function release() {
      if (globSync('.changeset/*.md', { cwd: workspace }).length > 0) {
        await succeed(['npm', 'run', 'release:version'], workspace);
      }
      await git(workspace, 'config', 'user.name', 'test');
      await git(workspace, 'config', 'user.email', 'test@example.invalid');
      await git(workspace, 'commit', '--all', '--allow-empty', '--message=Release');
      await succeed(['npm', 'run', 'release:publish'], workspace, { npm_config_prefer_online: 'true' });
    }
    await release();
    const before = await published();
    expect(before).toHaveLength(tarballs().length);

    writeFileSync(join(workspace, '.changeset', 'fix.md'), "---\n'@sluice/adapter-jobset': patch\n---\n\nMend it.\n");
    await release();
    const added = (await published()).filter((tag) => !before.includes(tag));
    expect(added.map((tag) => tag.replace(/@[\d.]+$/, ''))).toEqual(['@sluice/adapter-jobset', '@sluice/cli']);

    const folder = await installInto('from-registry', [`--@sluice:registry=${registry}`, '@sluice/cli']);
    const listed = await succeed([binOf(folder), 'integrations', '-o', 'json', '--kubeconfig', join(scratch, 'none')]);
    expect(JSON.parse(listed).map((row) => `${row.package}@${row.version}`)).toContain(added[0]);
    const changelog = join(folder, 'node_modules', '@sluice', 'adapter-jobset', 'CHANGELOG.md');
    expect(readFileSync(changelog, 'utf8')).toContain('Mend it.');
  });

  test("a generated adapter's contract tests pass at once", async () => {
    const generate = ['generate', '@sluice/tools:adapter', 'Query', '--apiVersion=data.test/v2', '--plural=queries'];
    await succeed(['npx', 'nx', ...generate, '--no-interactive'], workspace);
    const source = readFileSync(join(workspace, 'integrations', 'query', 'src', 'adapter.ts'), 'utf8');
    expect(source).toContain("apiVersion: 'data.test/v2', kind: 'Query', plural: 'queries'");
    const tested = await succeed(['npm', 'test', '-w', '@sluice/adapter-query'], workspace, { NO_COLOR: '1' });
    expect(tested).toMatch(PASSED);
  });
});
