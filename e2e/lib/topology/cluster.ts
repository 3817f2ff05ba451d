// Nodes and queues for topology-aware scheduling, and where Workloads and Pods were placed.
import assert from 'node:assert/strict';

import { HOSTNAME, Pod, clusterQueue, domainsOf, flavor, localQueue, node, topology } from '../objects.ts';

export const BLOCK = 'example.com/block';
export const RACK = 'example.com/rack';
export const TOPOLOGY_GATE = 'kueue.x-k8s.io/topology';
export const OFFSET = 'kueue.x-k8s.io/pod-index-offset';
export const ELASTIC = 'kueue.x-k8s.io/elastic-job';
export const JOB_INDEX = 'batch.kubernetes.io/job-completion-index';
export const REPLICA_INDEX = 'training.kubeflow.org/replica-index';

// Annotations of a Pod template.
export const required = (level) => ({ 'kueue.x-k8s.io/podset-required-topology': level });
export const preferred = (level) => ({ 'kueue.x-k8s.io/podset-preferred-topology': level });
export const unconstrained = { 'kueue.x-k8s.io/podset-unconstrained-topology': 'true' };
export const slices = (level, size) => ({
  'kueue.x-k8s.io/podset-slice-required-topology': level,
  'kueue.x-k8s.io/podset-slice-size': String(size),
});
export const layers = (...pairs) => ({
  'kueue.x-k8s.io/podset-slice-required-topology-constraints': JSON.stringify(
    pairs.map(([topology, size]) => ({ topology, size })),
  ),
});
export const grouped = (level) => ({ ...required(level), 'kueue.x-k8s.io/podset-group-name': 'together' });

// Nodes and queues.

/** Six one-CPU nodes whose order in the topology, e f c d a b, is not the order of their names. */
export const SIX = { 'b1/r1/e': 1, 'b1/r1/f': 1, 'b1/r2/c': 1, 'b1/r2/d': 1, 'b1/r3/a': 1, 'b1/r3/b': 1 };

/** Creates nodes from { 'block/rack/name': CPUs or { labels, spec, ...allocatable } }. */
export async function addNodes(t, nodes) {
  for (const [path, value] of Object.entries(nodes)) {
    const [block, rack, name] = path.split('/');
    const { labels, spec, ...resources } = typeof value === 'object' ? value : { cpu: value };
    await t.create(
      node(t.name(name), { pool: t.name('pool'), [BLOCK]: block, [RACK]: rack, ...labels }, resources, spec),
    );
  }
}

export const tasFlavor = (t, name, spec) =>
  flavor(t.name(name), { nodeLabels: { pool: t.name('pool') }, topologyName: t.name('topology'), ...spec });

/** An active ClusterQueue and a LocalQueue, both called `name`, from { flavor: quotas } or a list of those. */
export async function addQueue(t, name, quotas, spec) {
  const named = (group) => Object.fromEntries(Object.entries(group).map(([short, quota]) => [t.name(short), quota]));
  const cq = clusterQueue(t.name(name), [quotas].flat().map(named), spec);
  await t.create(cq, localQueue(name, t.name(name)));
  return t.reaches(cq, 'Active');
}

/** Nodes, a Topology, the flavor 'tas' over them and, unless `quota` is null, the queue 'main'. */
export async function site(t, nodes, { levels = [BLOCK, RACK, HOSTNAME], quota = { cpu: 100 }, queue, flavor } = {}) {
  await addNodes(t, nodes);
  await t.create(topology(t.name('topology'), levels), tasFlavor(t, 'tas', flavor));
  return quota && addQueue(t, 'main', { tas: quota }, queue);
}

export const nodeRef = (t, name) => ({ apiVersion: 'v1', kind: 'Node', metadata: { name: t.name(name) } });
export const setReady = (t, name, status) =>
  t.patchStatus(nodeRef(t, name), {
    conditions: [{ type: 'Ready', status, lastTransitionTime: new Date().toISOString() }],
  });
export const taint = (t, name, effect) => t.patch(nodeRef(t, name), { spec: { taints: [{ key: 'broken', effect }] } });

// What was decided, and what happened.

const short = (t, name) => name.replace(t.name(''), '');
export const gatesOf = (pod) => (pod.spec.schedulingGates ?? []).map((gate) => gate.name);

/** A pod set's stored assignment as 'a:2 b:1'. */
export function placement(t, workload, name) {
  const all = workload.status.admission.podSetAssignments;
  const { topologyAssignment } = name ? all.find((a) => a.name === name) : all[0];
  return domainsOf(topologyAssignment)
    .map(({ values, count }) => `${values.map((v) => short(t, v)).join('/')}:${count}`)
    .join(' ');
}

export const assigned = (t, object, expected, name) =>
  t.eventually(async () => assert.equal(placement(t, await t.workloadOf(object), name), expected));

/** Waits for `count` running Pods and returns their nodes as 'a a b': in the order of the labels `by`, else sorted. */
export async function landed(t, selector, count, ...by) {
  const key = (pod) => by.reduce((sum, label) => sum * 1000 + Number(pod.metadata.labels[label]), 0);
  const pods = (await t.running(selector, count)).sort(
    (a, b) => key(a) - key(b) || a.spec.nodeName.localeCompare(b.spec.nodeName),
  );
  return pods.map((pod) => short(t, pod.spec.nodeName)).join(' ');
}

export const podsOn = async (t, name) => (await t.list(Pod)).filter((pod) => pod.spec.nodeName === t.name(name));
export const evictions = (workload) => (workload.status.schedulingStats?.evictions ?? []).map((e) => e.reason);

/** Waits until exactly `running` of the Pods run and `gated` are held by a gate, and checks that this lasts. */
export async function settles(t, selector, expected) {
  const check = async () => {
    const pods = (await t.list(Pod, selector)).filter((p) => !p.metadata.deletionTimestamp);
    const count = (test) => pods.filter(test).length;
    assert.deepEqual(
      { running: count((p) => p.status.phase === 'Running'), gated: count((p) => gatesOf(p).length > 0) },
      expected,
    );
  };
  await t.eventually(check, 25);
  await t.consistently(check);
}
