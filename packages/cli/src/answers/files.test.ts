import { readFileSync } from 'node:fs';

import { expect, test } from 'vitest';

import { folderWith } from '../../test/shell.ts';

const configuration = {
  apiVersion: 'config.kueue.x-k8s.io/v1beta2',
  kind: 'Configuration',
  integrations: { frameworks: ['./adapter.mjs', 'batch/job'] },
};
/** One Workload holds 6 of its 8 CPUs, and another waits for as many. */
const snapshot = JSON.parse(readFileSync(new URL('../../../simulator/test/snapshot-v1.json', import.meta.url), 'utf8'));
const template = { spec: { containers: [{ name: 'c', image: 'i', resources: { requests: { cpu: 3 } } }] } };
const jobOf = (apiVersion, kind) =>
  JSON.stringify({
    apiVersion,
    kind,
    metadata: {
      name: 'new',
      labels: { 'kueue.x-k8s.io/queue-name': 'a' },
      annotations: { 'sluice.dev/runtime': '60' },
    },
    spec: { template },
  });

const files = {
  'adapter.mjs': `
    import { writeFileSync } from 'node:fs';
    import { PodTemplate } from '@sluice/api';
    import { jobSchema, suspendAdapter } from '@sluice/core';
    writeFileSync('imported', '');
    const schema = jobSchema({ template: PodTemplate }, {});
    const kind = { apiVersion: 'example.com/v1', kind: 'Thing', plural: 'things', namespaced: true, schema };
    export default suspendAdapter({
      name: 'thing',
      kind,
      suspendPath: ['spec', 'suspend'],
      podSets: ({ spec }) => [{ name: 'main', count: 1, template: spec.template, path: ['spec', 'template'] }],
      isActive: () => false,
      isReady: () => false,
      outcome: () => undefined,
    });`,
  'sluice.json': JSON.stringify(configuration),
  'plain.json': JSON.stringify(snapshot),
  's.json': JSON.stringify({ ...snapshot, configuration }),
  'jobs/job.json': jobOf('batch/v1', 'Job'),
  'jobs/thing.json': jobOf('example.com/v1', 'Thing'),
};

test.each([
  ['s.json', 'simulate -f s.json --trace jobs'],
  ['s.json', 'simulate -f plain.json --compare s.json --trace jobs'],
  ['s.json', 'explain workload/waits -f s.json'],
  ['s.json', 'plan -f jobs --against s.json'],
  ['sluice.json', 'simulate -f plain.json -f sluice.json --trace jobs'],
  ['sluice.json', 'plan -f jobs -f sluice.json --against plain.json'],
])('the Configuration in %s loads no code, and the user is told once: %s', (source, line) => {
  const { run, list } = folderWith(files);
  const { status, stderr } = run(`sluice ${line}`);
  expect(stderr).toMatch(new RegExp(`^${source} names .* not loaded: "./adapter.mjs"\\. .*--config.*\n$`));
  expect(status).toBe(0);
  expect(list()).not.toContain('imported');
});

test.each([
  ['', 'notQueued', false],
  ['--config sluice.json', 'waiting', true],
])('plan %s counts the Workloads that exist, and has a third-party job as %s', (flags, outcome, isLoaded) => {
  const { run, list } = folderWith(files);
  const { stdout, stderr } = run(`sluice plan -f jobs --against s.json -o json ${flags}`);
  expect(JSON.parse(stdout).jobs).toMatchObject([
    { title: 'job/new', outcome: 'waiting' },
    { title: 'thing/new', outcome },
  ]);
  expect([list().includes('imported'), stderr === '']).toEqual([isLoaded, isLoaded]);
});

test('simulate and explain say that a job has no adapter', () => {
  const { run } = folderWith(files);
  expect(run('sluice simulate -f s.json --trace jobs').stdout).toMatch(/1 .*No adapter for its kind/);
  expect(run('sluice explain thing/new -f s.json -f jobs').stderr).toMatch(/thing\/new: No adapter for its kind/);
});
