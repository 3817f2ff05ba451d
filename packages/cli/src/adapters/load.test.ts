import { execFile } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { defaultConfiguration } from '@sluice/api';
import { nearest } from '@sluice/api';
import { afterAll, expect, test } from 'vitest';
import { BUNDLED } from './bundled.ts';
import { loadAdapters, originOf } from './load.ts';

const root = mkdtempSync(join(tmpdir(), 'sluice-adapters-'));
afterAll(() => rmSync(root, { recursive: true }));

const adapterOf = (kind) => `
  import { KubeObject } from '@sluice/api';
  import { suspendAdapter } from '@sluice/core';
  const kind = { apiVersion: 'example.com/v1', kind: '${kind}', plural: 'things', namespaced: true, schema: KubeObject };
  export default suspendAdapter({ name: 'thing', kind, suspendPath: ['spec', 'suspend'] });`;
const packageOf = (name, core) =>
  JSON.stringify({
    name,
    version: '2.0.0',
    type: 'module',
    exports: { import: './index.js' },
    peerDependencies: { '@sluice/core': core },
  });

const files = {
  'node_modules/@example/widget/package.json': packageOf('@example/widget', '*'),
  'node_modules/@example/widget/index.js': adapterOf('Widget'),
  'node_modules/@sluice/core/package.json': '{ "exports": "./index.js" }',
  'node_modules/@sluice/core/index.js': 'throw new Error("a second copy of core was loaded")',
  'node_modules/future/package.json': packageOf('future', '^99.0.0'),
  'node_modules/early/package.json': packageOf('early', '^0.0.0'),
  'gadget/package.json': packageOf('gadget', '*'),
  'gadget/index.js': adapterOf('Gadget'),
  'gizmo.mjs': adapterOf('Gizmo'),
  'rival.mjs': adapterOf('Widget'),
  'other.mjs': 'export default {};',
  'broken.mjs': 'throw new Error("on purpose");',
};
for (const [name, text] of Object.entries(files)) {
  mkdirSync(dirname(join(root, name)), { recursive: true });
  writeFileSync(join(root, name), text);
}

let configurations = 0;
function list(frameworks) {
  const file = join(root, `${configurations++}.json`);
  const header = { apiVersion: 'config.kueue.x-k8s.io/v1beta2', kind: 'Configuration' };
  writeFileSync(file, JSON.stringify({ ...header, integrations: { frameworks } }));
  const sluice = ['--conditions=@sluice/source', join(import.meta.dirname, '../main.ts')];
  const flags = ['--config', file, '--kubeconfig', join(root, 'absent'), '-o', 'json'];
  return promisify(execFile)(process.execPath, [...sluice, 'integrations', ...flags]);
}

test("a package, a folder and a file load with the manager's own core, and are listed without a cluster", async () => {
  const { stdout, stderr } = await list(['@example/widget', './gadget', './gizmo.mjs']);
  const rows = JSON.parse(stdout);
  expect(rows.filter(({ enabled }) => enabled).map(({ kind, version }) => [kind, version])).toEqual([
    ['Widget', '2.0.0'],
    ['Gadget', '2.0.0'],
    ['Gizmo', undefined],
  ]);
  expect(rows).toContainEqual(expect.objectContaining({ package: '@sluice/adapter-batch-job', enabled: false }));
  expect(stderr).toContain('Cannot tell what the cluster has');
});

test.each([
  ['batch/jobs', /frameworks\[0\]: "batch\/jobs" is neither .* Did you mean batch\/job\?/],
  ['future', /future 2\.0\.0 was built for @sluice\/core \^99\.0\.0, but this is @sluice\/core \d+\.\d+\.\d+/],
  ['early', /\^0\.0\.0, .* set "@sluice\/core": "\^\d+\.[1-9]\d*\.\d+" under peerDependencies in its package\.json$/],
  ['./absent.js', /there is nothing at .*absent\.js/],
  ['./other.mjs', /other\.mjs is not an adapter/],
  ['./broken.mjs', /cannot import .*broken\.mjs: on purpose/],
])('%s is refused', async (entry, message) => {
  const configuration = defaultConfiguration({ integrations: { frameworks: [entry] } });
  await expect(loadAdapters(configuration, join(root, 'sluice.yaml'))).rejects.toThrow(message);
});

test('a second adapter for a kind is refused', async () => {
  await expect(list(['@example/widget', './rival.mjs'])).rejects.toMatchObject({
    code: 1,
    stderr: expect.stringContaining('frameworks[1]: @example/widget handles Widget already'),
  });
});

test.each(Object.entries(BUNDLED))('%s is what the table says', async (name, { type, from }) => {
  const { default: adapter } = await import(from);
  expect(adapter).toMatchObject({ name, kind: type });
  expect(originOf(name, '').manifest.name).toBe(from);
});

test.each([
  ['jobset', 'jobset.x-k8s.io/jobset'],
  ['Job', 'batch/job'],
  ['pods', 'pod'],
  ['kubeflow.org/pytorch', 'kubeflow.org/pytorchjob'],
  ['kubeflow.io/mpijob', 'kubeflow.org/mpijob'],
])('%s is taken to mean %s', (written, meant) => {
  const names = ['batch/job', 'pod', 'jobset.x-k8s.io/jobset', 'kubeflow.org/mpijob', 'kubeflow.org/pytorchjob'];
  expect(nearest(written, names)).toBe(meant);
});
