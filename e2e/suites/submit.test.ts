// `sluice submit`, `sluice wait` and dependencies, in `sluice sandbox` as the README starts it.
/** @module-tag own-manager */
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import { afterAll, beforeAll, test } from 'vitest';

import { kubectl, repository, run, sluice, start } from '../harness/cli.ts';
import { blocksOf, runInShell } from '../lib/manual.ts';
import { eventually } from '../lib/waiting.ts';

const readme = readFileSync(join(repository, 'README.md'), 'utf8').split('## A first job')[1];
const [[, starting], [, submitting]] = readme.matchAll(/```sh\n(.*?)\n```/gs);
const place = { directory: mkdtempSync(join(tmpdir(), 'submit-')), kubeconfig: '' };
let sandbox;

beforeAll(async () => {
  sandbox = start([...sluice, ...starting.split(' ').slice(1)]);
  place.kubeconfig = await eventually(async () => /export KUBECONFIG=(\S+)/.exec(sandbox.output.stdout)[1], 240);
}, 250_000);

afterAll(async () => {
  sandbox.child.kill('SIGINT');
  await sandbox.ended;
  rmSync(place.directory, { recursive: true });
});

const cli = (line, ...rest) => run([...sluice, ...line.split(' '), ...rest], { KUBECONFIG: place.kubeconfig });
const get = async (...what) => JSON.parse(await kubectl(place.kubeconfig, ['get', ...what, '-o', 'json']));

test("the README's first job runs on two nodes, whose Pods have names", async ({ expect }) => {
  expect(await runInShell(submitting, place)).toMatch(/job\/hello submitted.*job\/hello has succeeded\n$/s);
  const [{ items: pods }, service] = [await get('pods', '-l', 'job-name=hello'), await get('service/hello')];
  expect(new Set(pods.map(({ spec }) => spec.nodeName)).size).toBe(2);
  expect(pods.map(({ spec }) => `${spec.hostname}.${spec.subdomain}`).sort()).toEqual([
    'hello-0.hello',
    'hello-1.hello',
  ]);
  expect(pods[0].metadata.labels).toMatchObject(service.spec.selector);
  expect(service).toMatchObject({ metadata: { ownerReferences: [{ name: 'hello' }] }, spec: { clusterIP: 'None' } });
});

test('the example of submitting runs in its order', async ({ expect }) => {
  await runInShell(blocksOf('sh').get('submitting: An example'), place);
  const { items } = await get('job/data', 'job/fit', 'job/sweep');
  const times = items.flatMap(({ status }) => [status.startTime, status.completionTime]);
  expect(times).toEqual(times.toSorted());
  expect(items[2].status.completedIndexes).toBe('0-5');
});

test('the pipeline runs, although its first job is deleted at once', async ({ expect }) => {
  writeFileSync(join(place.directory, 'pipeline.yaml'), blocksOf('yaml').get('dependencies: A pipeline'));
  expect(await runInShell(blocksOf('sh').get('dependencies: A pipeline'), place)).toContain('job/report has succeeded');
  await expect(get('job/prepare')).rejects.toThrow(/not found/);
  expect((await get('job/train')).status.succeeded).toBe(1);
});

test('a job that could never run is refused, and nothing is made', async ({ expect }) => {
  expect(await cli('submit --name huge --image x --gpus 4 --nodes 9')).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/could never run: .*nvidia.com\/gpu/),
  });
  expect((await cli('submit --name huge --image x --after jbo/a')).stderr).toContain('Did you mean job/a?');
  await expect(get('job/huge')).rejects.toThrow(/not found/);
  await expect(get('service/huge')).rejects.toThrow(/not found/);
});

test('arguments, the expected start, edits, and the exit status of wait', async ({ expect }) => {
  const typed = ['sleep', '1h', '-n=1', '--dry-run=false', '--', '', 'a b', '$HOME', '--help'];
  await cli('submit --name long --image x --time 1h --', ...typed, '$(A)');
  expect((await get('job/long')).spec.template.spec.containers[0].command).toEqual([...typed, '$$(A)']);
  await cli('submit --name next --image x --after job/long');
  expect((await cli('explain job/next')).stdout).toMatch(/Expected start: by .*, when job\/long has ended/);
  await expect(kubectl(place.kubeconfig, ['annotate', 'job/next', 'sluice.dev/after-any=oops'])).rejects.toThrow(
    /KIND\/NAME/,
  );
  expect(await cli('wait job/long --for admitted')).toMatchObject({ status: 0 });
  expect(await cli('wait job/next --timeout 3s')).toMatchObject({
    status: 2,
    stdout: expect.stringContaining('job/next waits (WaitingForDependency): It waits for job/long to succeed\n'),
  });
  await kubectl(place.kubeconfig, ['delete', 'job/long']);
  expect(await cli('wait job/next')).toMatchObject({ status: 1, stdout: expect.stringContaining('DependencyUnknown') });
});
