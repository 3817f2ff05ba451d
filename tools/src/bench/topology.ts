// Placement on 20,000 nodes in three levels.
import assert from 'node:assert/strict';
import { HOSTNAME_LABEL, Keys, type PodSpec, kinds, type TopologyRequest, type Workload } from '@sluice/api';
import type { Decision, Scheduler, SchedulerInput } from '@sluice/core';
import { heapWith } from './listed.ts';
import { mebibytes, milliseconds, timeOf, whole, type Benchmark } from './measure.ts';
import { BLOCK, foreignPod, GPU, node, NODES, RACK, SETTINGS } from './nodes.ts';
import { newScheduler, NOW, runToRest, workload } from './objects.ts';

const everyNode = <T>(make: (index: number) => T): T[] => Array.from({ length: NODES }, (_, index) => make(index));

/** `busy` says how many GPUs of each node are taken. */
function cluster(busy: (index: number) => number = () => 0): Scheduler {
  const scheduler = newScheduler();
  const settings = SETTINGS.map((object) => kinds[object.kind as 'Topology'].schema.parse(object));
  for (const object of [...settings, ...everyNode(node), ...everyNode((index) => foreignPod(index, busy(index)))])
    scheduler.upsert(object, NOW);
  runToRest(scheduler, () => {});
  return scheduler;
}

export function gang(
  index: number,
  count: number,
  gpus: number,
  topologyRequest: TopologyRequest,
  priority = 0,
): Workload {
  const base = workload(index, 'gpu', 1, priority);
  const containers = [
    { name: 'main', resources: { requests: { cpu: 10 * gpus, memory: `${100 * gpus}Gi`, [GPU]: gpus } } },
  ];
  return {
    ...base,
    spec: { ...base.spec, podSets: [{ name: 'main', count, topologyRequest, template: { spec: { containers } } }] },
  };
}

function withSpec({ spec, ...rest }: Workload, fields: PodSpec): Workload {
  const podSets = spec.podSets.map((set) => ({ ...set, template: { spec: { ...set.template.spec, ...fields } } }));
  return { ...rest, spec: { ...spec, podSets } };
}

function withLeader({ spec, ...rest }: Workload): Workload {
  return { ...rest, spec: { ...spec, podSets: [...spec.podSets, { ...spec.podSets[0]!, name: 'leader', count: 1 }] } };
}

/** The mean time from its arrival to the decision, with node capacity charged and the assignment in its stored form. */
function decide(scheduler: Scheduler, arrival: Workload, kind: Decision['kind'], rounds: number): string {
  const times = Array.from({ length: 2 * rounds }, () => {
    const time = timeOf(() => {
      scheduler.upsert(arrival, NOW);
      for (let decided = false; !decided;) decided = scheduler.cycle(NOW)!.some((decision) => decision.kind === kind);
    });
    scheduler.remove(arrival, NOW);
    runToRest(scheduler, () => {});
    return time;
  });
  // The first half warms up.
  return milliseconds(times.slice(rounds).reduce((sum, time) => sum + time) / rounds);
}

function placeGangs(): Record<string, string> {
  // Two nodes in three are idle, and the others have from one to eight GPUs taken.
  const scheduler = cluster((index) => Math.max(0, (((index * 7919) % 1009) % 24) - 15));
  const group = { required: RACK, podSetGroupName: 'all' };
  const sliced = { required: BLOCK, podSetSliceRequiredTopology: HOSTNAME_LABEL, podSetSliceSize: 4 };
  const time = (count: number, gpus: number, request: TopologyRequest): string =>
    decide(scheduler, gang(0, count, gpus, request), 'reserve', count > 64 ? 20 : 100);
  const apart = { topologyKey: RACK, labelSelector: { matchLabels: { [Keys.podSet]: 'main' } } };
  const timeWith = (fields: PodSpec): string =>
    decide(scheduler, withSpec(gang(0, 64, 1, { preferred: RACK }), fields), 'reserve', 20);
  return {
    '64 Pods in one rack': time(64, 1, { required: RACK }),
    '64 whole nodes, preferring a rack': time(64, 8, { preferred: RACK }),
    '64 Pods in slices of 4': time(64, 1, sliced),
    '64 Pods and a leader in one rack': decide(scheduler, withLeader(gang(0, 64, 1, group)), 'reserve', 100),
    '64 Pods with a host port': timeWith({ initContainers: [{ restartPolicy: 'Always', ports: [{ hostPort: 80 }] }] }),
    '64 Pods, no two in a rack': timeWith({
      affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [apart] } },
    }),
    '64 Pods anywhere': time(64, 1, { unconstrained: true }),
    '10,000 Pods, preferring a block': time(10_000, 1, { preferred: BLOCK }),
    '10,000 whole nodes, likewise': time(10_000, 8, { preferred: BLOCK }),
    '10,000 whole nodes anywhere': time(10_000, 8, { unconstrained: true }),
  };
}

function preemptForRoom(): Record<string, string> {
  const scheduler = cluster();
  const running = NODES / 10;
  for (let index = 0; index < running; index++)
    scheduler.upsert(gang(index, 10, 8, { required: RACK }, -((index * 7919) % 1009)), NOW);
  let admitted = 0;
  runToRest(scheduler, () => admitted++);
  assert.equal(admitted, running);
  for (let i = 1; i <= 100; i++) scheduler.upsert(gang(running + i, 80 + i, 1, { preferred: RACK }, -2000), NOW);
  runToRest(scheduler, () => assert.fail('nothing fits'));
  scheduler.remove(gang(0, 10, 8, {}), NOW);
  const retrying = timeOf(() => runToRest(scheduler, () => assert.fail('80 GPUs are too few')));

  scheduler.upsert(gang(0, 10, 8, { required: RACK }), NOW);
  runToRest(scheduler, () => {});
  scheduler.upsert(gang(running, 20, 8, { required: RACK }, 1), NOW);
  const preempting = timeOf(() => assert.equal(scheduler.cycle(NOW)?.length, 2));
  return {
    'two victims that share a rack': milliseconds(preempting),
    'one ends, and 100 shapes retry': milliseconds(retrying),
  };
}

function follow(): Record<string, string> {
  const scheduler = cluster();
  const each = (objects: readonly SchedulerInput[], change: 'upsert' | 'remove'): string => {
    const time = timeOf(() => objects.forEach((object) => scheduler[change](object, NOW)));
    return `${whole((time / objects.length) * 1000)} µs`;
  };
  return {
    'a foreign Pod ends': each(everyNode(foreignPod), 'remove'),
    'a foreign Pod starts': each(everyNode(foreignPod), 'upsert'),
    'a node turns unready': each(
      everyNode((index) => node(index, false)),
      'upsert',
    ),
    'a node turns ready': each(everyNode(node), 'upsert'),
  };
}

async function retain(): Promise<Record<string, string>> {
  const settings = { topologies: () => SETTINGS.slice(0, 1), resourceflavors: () => SETTINGS.slice(1, 2) };
  const nodes = await heapWith({ ...settings, nodes: () => everyNode(node) });
  const both = await heapWith({ ...settings, nodes: () => everyNode(node), pods: () => everyNode(foreignPod) });
  return { '20,000 nodes': mebibytes(nodes), '20,000 foreign Pods': mebibytes(both - nodes) };
}

export const topologyBenchmarks: readonly Benchmark[] = [
  {
    name: 'topology-place',
    about: 'one gang on 20,000 nodes in three levels, a third of them in use',
    run: placeGangs,
  },
  { name: 'topology-victims', about: 'those nodes, full with 2,000 Workloads', run: preemptForRoom },
  { name: 'topology-changes', about: 'keeping the room of those nodes up to date', run: follow },
  { name: 'topology-heap', about: 'what the whole manager retains', run: retain },
];
