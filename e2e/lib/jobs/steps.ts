// The steps that the adapter suites share.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';

import {
  HOSTNAME,
  Pod,
  clusterQueue,
  flavor,
  holds,
  kueue,
  localQueue,
  node,
  podSet,
  timestamp,
  topology,
} from '../objects.ts';
import { SPOT, key } from './builders.ts';

/** The name of a stored object's Workload. */
export function workloadName({ apiVersion, kind, metadata }, name = metadata.name) {
  const group = apiVersion.includes('/') ? apiVersion.split('/')[0] : '';
  const hash = createHash('sha1').update([kind, group, name, metadata.uid].join('\n')).digest('hex');
  return `${kind.toLowerCase()}-${name}-${hash.slice(0, 5)}`;
}

/** A reference to the Workload of that name. */
export const workloadNamed = (name) => ({ apiVersion: 'kueue.x-k8s.io/v1beta2', kind: 'Workload', metadata: { name } });
export const shapeOf = (workload) => workload.spec.podSets.map(({ name, count }) => `${name}:${count}`);
export const gatesOf = ({ spec }) => (spec.schedulingGates ?? []).map((gate) => gate.name);
export const labelled = (labels) => ({ metadata: { labels } });
export const setActive = (t, workload, active) => t.patch(workload, { spec: { active } });
export const deleteWith = async (t, stored, query) => t.api.request('DELETE', `${await t.api.pathOf(stored)}?${query}`);

/** Waits until `pick` gives `expected` for the stored object, and returns the object. */
export const settles = (t, object, pick, expected) =>
  t.eventually(async () => {
    const stored = await t.get(object);
    assert.deepEqual(pick(stored), expected);
    return stored;
  });

export const PREEMPTING = { preemption: { withinClusterQueue: 'LowerPriority' } };

/** Queues a Workload that preempts the jobs in a PREEMPTING queue. */
export const preemptor = (t, cpu) =>
  t.create(kueue('Workload', 'urgent', { queueName: 'main', podSets: [podSet('main', 1, { cpu })], priority: 100 }));

/** Checks for a while that `holder` keeps its quota, and that `rival`, if given, gets none. */
export const keepsQuota = (t, holder, rival) =>
  t.consistently(async () => {
    assert.ok(holds(await t.get(holder), 'QuotaReserved'), 'the quota was released');
    assert.ok(!rival || !holds(await t.get(rival), 'QuotaReserved'), 'the quota was given out twice');
  }, 1.5);

/** Waits for `count` Pods, then checks that they stay behind the admission gate. */
export async function stayGated(t, selector, count) {
  const check = async () => {
    const pods = await t.list(Pod, selector);
    assert.deepEqual(
      pods.map((p) => gatesOf(p).includes(key('admission'))),
      Array(count).fill(true),
    );
  };
  await t.eventually(check);
  await t.consistently(check, 1.5);
}

export const statusCondition = (type, status = 'True') => ({
  type,
  status,
  reason: type,
  message: '',
  lastTransitionTime: timestamp(),
});

/** The LocalQueue 'main' over one flavor that selects and tolerates a tainted node. Returns the ClusterQueue. */
export async function spotQueue(t, quota, spec) {
  const pool = t.name('spot');
  const cq = clusterQueue(t.name('cq'), { [pool]: quota }, spec);
  await t.create(
    node(
      pool,
      { pool },
      { cpu: 100, memory: '1Ti' },
      { taints: [{ key: SPOT.key, value: SPOT.value, effect: SPOT.effect }] },
    ),
    flavor(pool, { nodeLabels: { pool }, tolerations: [SPOT] }),
    cq,
    localQueue('main', t.name('cq')),
  );
  return t.reaches(cq, 'Active');
}

/** The LocalQueue 'main' over a topology-aware flavor with one rack. Returns template options for a pod set group in a rack. */
export async function rackQueue(t) {
  const pool = t.name('rack');
  const cq = clusterQueue(t.name('cq'), { [pool]: { cpu: 100 } });
  await t.create(
    node(pool, { pool, rack: 'r1' }, { cpu: 100 }),
    topology(pool, ['rack', HOSTNAME]),
    flavor(pool, { nodeLabels: { pool }, topologyName: pool }),
    cq,
    localQueue('main', t.name('cq')),
  );
  await t.reaches(cq, 'Active');
  return { annotations: { [key('podset-required-topology')]: 'rack', [key('podset-group-name')]: 'together' } };
}

/** Checks that a Pod or template carries what a start through `spotQueue` injects. */
export function assertInjected(t, { metadata, spec }, workload, podSetName) {
  assert.equal(spec.nodeSelector?.pool, t.name('spot'));
  assert.deepEqual(
    spec.tolerations.filter((toleration) => toleration.key === SPOT.key),
    [SPOT],
  );
  const labels = ['podset', 'local-queue-name', 'cluster-queue-name'].map((name) => metadata.labels[key(name)]);
  assert.deepEqual(labels, [podSetName, 'main', t.name('cq')]);
  assert.equal(metadata.annotations[key('workload')], workload.metadata.name);
}

/** Checks that nothing injected is left in a template. */
export function assertRestored({ metadata, spec }) {
  assert.equal(spec?.nodeSelector?.pool, undefined);
  assert.deepEqual(
    (spec?.tolerations ?? []).filter((toleration) => toleration.key === SPOT.key),
    [],
  );
  const keys = Object.keys({ ...metadata?.labels, ...metadata?.annotations });
  assert.deepEqual(
    keys.filter((name) => name.startsWith(key(''))),
    [],
  );
}

export const finalizersOf = (stored) => stored.metadata.finalizers;
