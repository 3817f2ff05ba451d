import { Keys } from '@sluice/api';
import { expect, test } from 'vitest';

import { checkPods } from './pods.ts';

const now = Date.parse('2026-01-01T12:00:00Z');
const ago = (seconds) => new Date(now - seconds * 1000).toISOString();
const container = (name, cpu = '1', rest = {}) => ({ name, resources: { requests: { cpu } }, ...rest });

const workload = (reasons, seconds = 0, containers: unknown = [container('main')]) => ({
  kind: 'Workload',
  metadata: {
    namespace: 'team',
    name: 'w',
    ownerReferences: [{ kind: 'MPIJob', name: 'train', uid: 'u', controller: true }],
  },
  spec: { active: true, podSets: [{ name: 'main', count: 1, template: { spec: { containers } } }] },
  status: {
    admission: { clusterQueue: 'q' },
    conditions: Object.entries({ QuotaReserved: '', ...reasons }).map(([type, reason]) => ({
      type,
      reason,
      status: 'True',
      lastTransitionTime: ago(seconds),
    })),
  },
});
const pod = (metadata = {}, spec = {}) => ({
  kind: 'Pod',
  metadata: { namespace: 'team', name: 'p', annotations: { [Keys.workload]: 'w' }, ...metadata },
  spec: { containers: [container('main')], ...spec },
});
const pages = async function* (item) {
  yield { items: [item] };
};

const [leftOver, stopping] = [{ Finished: '', PodsRemaining: 'LeftOver' }, { PodsRemaining: 'Stopping' }];
const LEFT =
  /^Quota of ClusterQueue q is held for 1 Pod \(p\) of mpijob\/train in team, left over.*kubectl delete mpijob\/train -n team/;

test.each([
  ['a running job', workload({}), pod(), undefined],
  ['left-over Pods', workload(leftOver), pod(), LEFT],
  [
    'left-over Pods that are linked only by their owner',
    workload(leftOver),
    pod({ annotations: {}, ownerReferences: [{ uid: 'u', controller: true }] }),
    LEFT,
  ],
  ["another job's Pods", workload(leftOver), pod({ annotations: { [Keys.workload]: 'x' } }), undefined],
  ['Pods within their grace period', workload(stopping, 20), pod({ deletionTimestamp: ago(-10) }), undefined],
  ['Pods past it', workload(stopping, 50), pod({ deletionTimestamp: ago(20) }), /1 Pod \(p\) .* slow to stop/],
  [
    'Pods that outlast the quota',
    workload({ Finished: '' }),
    pod({ deletionTimestamp: ago(90) }),
    /team\/p.*after the release/,
  ],
  ['Pods that nobody deletes', workload(stopping, 400), pod(), /slow to stop/],
  [
    'an injected container',
    workload({}),
    pod({}, { containers: [container('main'), container('proxy')] }),
    /team\/w.*injected containers \(proxy\), which are not charged/,
  ],
  [
    'an injected sidecar',
    workload({}),
    pod({}, { initContainers: [container('proxy', '1m', { restartPolicy: 'Always' })] }),
    /\(proxy\)/,
  ],
  [
    'an init container that costs more',
    workload({}),
    pod({}, { initContainers: [container('fetch', '2')] }),
    /\(fetch\)/,
  ],
  ['one that does not', workload({}), pod({}, { initContainers: [container('wait', '200m')] }), undefined],
  [
    'a template that cannot be read',
    workload({}, 0, 'none'),
    pod({}, { containers: Array(9).fill(container('a')) }),
    undefined,
  ],
  [
    'one beside a renamed container',
    workload({}),
    pod({}, { containers: [container('driver'), container('proxy')] }),
    /injected containers \(proxy\)/,
  ],
  ['a renamed container', workload({}), pod({}, { containers: [container('driver')] }), undefined],
])('%s', async (_, stored, running, pattern) => {
  const findings = await checkPods(pages(stored), pages(running), now);
  expect(findings.map(({ problem, fix }) => `${problem} ${fix}`)).toEqual(
    [pattern ?? []].flat().map((each) => expect.stringMatching(each)),
  );
});

test.each([
  [25, 'warning'],
  [900, 'error'],
])('a job that was admitted %i s ago, and whose Pod is unschedulable', async (seconds, severity) => {
  const refusal = { type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message: '3 Insufficient cpu.' };
  const stuck = { ...pod(), status: { phase: 'Pending', conditions: [refusal] } };
  expect(await checkPods(pages(workload({ Admitted: '' }, seconds)), pages(stuck), now)).toMatchObject([
    { severity, problem: expect.stringMatching(/team\/w.*kube-scheduler says: 3 Insufficient cpu\.$/) },
  ]);
});
