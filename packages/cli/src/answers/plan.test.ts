import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

import { expect, test } from 'vitest';

import { folderWith } from '../../test/shell.ts';

const CHANGES = join(import.meta.dirname, '../../test/changes');
const cases = Object.fromEntries(readdirSync(CHANGES).map((name) => [name, readFileSync(join(CHANGES, name), 'utf8')]));
const AGAINST = '--against queues.yaml --against running.yaml';

const configuration = (fields) =>
  JSON.stringify({ apiVersion: 'config.kueue.x-k8s.io/v1beta2', kind: 'Configuration', ...fields });
const pod = (labels, limits = { cpu: 1 }) =>
  JSON.stringify({
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name: 'p', labels },
    spec: { containers: [{ name: 'c', image: 'i', resources: { limits } }] },
  });
const jobSet = (fields) =>
  JSON.stringify({
    apiVersion: 'jobset.x-k8s.io/v1alpha2',
    kind: 'JobSet',
    metadata: { name: 's', labels: { 'kueue.x-k8s.io/queue-name': 'main' } },
    spec: {
      replicatedJobs: [{ name: 'w', template: { spec: { template: { spec: JSON.parse(pod()).spec } } }, ...fields }],
    },
  });
const files = {
  ...cases,
  'empty.yaml': '# nothing yet\n---\n',
  'snapshot.json': readFileSync(new URL('../../../simulator/test/snapshot-v1.json', import.meta.url), 'utf8'),
  'pod.json': pod({ 'kueue.x-k8s.io/queue-name': 'main' }),
  'jobset.json': jobSet({}),
  'replica.json': jobSet({ replica: 64 }),
  'stream.json': `${jobSet({})}\n${pod()}\n`,
  'defaults.json': configuration({}),
  'no-gpus.json': JSON.stringify({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: 'manager' },
    data: {
      'controller_manager_config.yaml': configuration({ resources: { excludeResourcePrefixes: ['nvidia.com'] } }),
    },
  }),
  'serve.yaml': cases['running.yaml']
    .replace('batch/v1', 'apps/v1')
    .replace('Job', 'Deployment')
    .replace('gpu: 8', 'gpu: 9'),
  'second.yaml': cases['running.yaml'].replace('train', 'second'),
  'site/base/kustomization.yaml': 'resources: [queues.yaml]',
  'site/base/queues.yaml': cases['queues.yaml'],
  'site/small/kustomization.yaml': 'resources: [../base]\npatches: [{path: halve.yaml, target: {kind: ClusterQueue}}]',
  'site/small/halve.yaml': '- {op: replace, path: /spec/resourceGroups/0/flavors/0/resources/2/nominalQuota, value: 4}',
  'broken/kustomization.yaml': 'resources: [absent.yaml]',
};
const HALVED = /vision .*would hold 8 of 4 nvidia.com\/gpu.*job\/train .*could never start again/s;

test.each([
  ['flavor-typo.yaml', 1, /there is no ResourceFlavor a1000, so vision would admit nothing\. Did you mean a100\?/],
  ['policy-typo.yaml', 1, /there is no ClusterQueue visoin/],
  ['v1beta1.yaml', 1, /v1beta1 is not served\. "sluice convert" rewrites it/],
  ['wrong-group.yaml', 1, /no cluster serves kueue\.k8s\.io/],
  ['field-typo.yaml', 1, /containers\[0\]\.resources\.limit: unknown field/],
  ['cohort-typo.yaml', 0, /vision .*leaves cohort research for reserch, which has no other member/],
  ['halved.yaml', 0, HALVED],
  ['queues.yaml', 0, /^3 unchanged\./],
  ['empty.yaml', 2, /^sluice: empty.yaml: it is empty/],
  ['empty.yaml -f halved.yaml', 0, /warning empty.yaml: it holds no object/],
  ['snapshot.json', 2, /snapshot.json: it is a snapshot, and no change\. Name it with --against/],
  ['jobset.json', 0, /jobset\/s .*admitted.*no Configuration says whether jobset.x-k8s.io\/jobset is enabled/s],
  ['jobset.json --config defaults.json', 0, /jobset\/s .*not queued +Its kind is not enabled/],
  ['pod.json --config defaults.json', 0, /pod\/p .*not queued +Its kind is not enabled/],
  ['replica.json', 1, /replicatedJobs\[0\]\.replica: unknown field\. Did you mean replicas\?/],
  ['serve.yaml', 1, /deployment\/train .*can never run .*at most 8 of the 9/],
  ['stream.json', 0, /jobset\/s .*admitted.*pod\/p .*not queued +It names no queue/s],
  ['no-gpus.json --against second.yaml', 0, /~ job\/second .*admitted.*Configuration replaces the manager's/s],
  ['site/small', 0, HALVED],
  ['site/small/kustomization.yaml', 0, HALVED],
  ['site', 2, /site: the folder has several kustomizations\. Name one of them: base, small/],
  ['broken', 2, /broken: kubectl kustomize failed: .*absent\.yaml/],
])('plan -f %s exits %i', (change, exit, said) => {
  const { status, stdout, stderr } = folderWith(files).run(`sluice plan ${AGAINST} -f ${change}`);
  expect(stdout + stderr).toMatch(said);
  expect(status).toBe(exit);
});

test.each([
  ['simulate -f queues.yaml --trace jobs.csv --compare policy-typo.yaml', 1, /there is no ClusterQueue visoin/],
  ['simulate -f queues.yaml -f flavor-typo.yaml --trace jobs.csv', 1, /there is no ResourceFlavor a1000/],
  ['simulate -f queues.yaml --trace field-typo.yaml', 1, /resources\.limit: unknown field/],
  ['explain job/train -f queues.yaml -f running.yaml -f wrong-group.yaml', 1, /no cluster serves kueue\.k8s\.io/],
  ['explain job/train -f queues.yaml -f running.yaml -f flavor-typo.yaml', 0, /there is no ResourceFlavor a1000/],
  ['explain job/train -f queues.yaml -f running.yaml -f v1beta1.yaml', 0, /v1beta1 is not served, and is read here/],
  ['plan -f queues.yaml --against queues.yaml --against flavor-typo.yaml', 0, /there is no ResourceFlavor a1000/],
])('%s has the same checks', (line, exit, said) => {
  const { status, stderr } = folderWith(files).run(`sluice ${line}`);
  expect(stderr).toMatch(said);
  expect(status).toBe(exit);
});
