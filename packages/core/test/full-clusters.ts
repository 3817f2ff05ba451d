// Random clusters that are full: a few queues of one Cohort on a few nodes, with more submitted than fits.
import { isTrue, keyOf } from '@sluice/api';
import * as fc from 'fast-check';
import { readAssignment } from '../src/scheduler/topology/assignment.ts';
import { Cluster } from './cluster.ts';
import { allOf } from './histories.ts';
import { FAIR_SHARING } from './manifests.ts';
import { HOST, nodes, podSet, queue, RACK, tasFlavor, topology, work } from './topology.ts';

export const NODE_CPUS = 4;
/** Each flavor has two racks of two nodes. */
export const HOSTS = ['a', 'b'].flatMap((flavor) =>
  [0, 1, 2, 3].map((index) => ({ flavor, rack: `${flavor}r${index >> 1}`, name: `${flavor}${index}` })),
);

const job = fc.record({
  queue: fc.nat(2),
  priority: fc.nat(3),
  sets: fc.array(
    fc.record({
      cpu: fc.constantFrom(1, 2, 4, 4),
      count: fc.constantFrom(1, 1, 2),
      level: fc.constantFrom(RACK, HOST),
    }),
    { minLength: 1, maxLength: 2 },
  ),
});

export const fullClusters = fc.record({
  isFair: fc.boolean(),
  hasTopology: fc.boolean(),
  /** With more quota than nodes, the nodes are what is short. */
  quotas: fc.array(fc.tuple(fc.nat(10), fc.nat(10)), { minLength: 3, maxLength: 3 }),
  reclaim: fc.constantFrom('Never', 'LowerPriority', 'Any'),
  running: fc.array(job, { minLength: 10, maxLength: 16 }),
  arrivals: fc.array(job, { minLength: 1, maxLength: 8 }),
  picks: fc.array(fc.nat(100), { minLength: 40, maxLength: 40 }),
});

export function manifestOf(name, { queue: index, priority, sets }, hasTopology) {
  const podSets = sets.map(({ cpu, count, level }, position) => {
    const required = cpu * count > NODE_CPUS ? RACK : level;
    return podSet(count, hasTopology ? { required } : undefined, { name: `s${position}`, requests: { cpu } });
  });
  return work(name, podSets, { queueName: `q${index}`, priority });
}

/** The cluster with those of `running` that fit. Preemption is switched on only afterwards. */
export function filled({ isFair, hasTopology, quotas, reclaim, running }) {
  const flavors = ['a', 'b'].map((name) => ({ ...tasFlavor(name), ...(!hasTopology && { spec: {} }) }));
  const hosts = HOSTS.map(({ flavor, rack, name }) => [
    `b/${rack}/${name}`,
    { cpu: NODE_CPUS, labels: { pool: flavor } },
  ]);
  const queues = (preemption) =>
    quotas.map(([a, b], index) =>
      queue(`q${index}`, [{ a: { cpu: a }, b: { cpu: b } }], { cohortName: 'all', preemption }),
    );
  const cluster = new Cluster(
    isFair ? FAIR_SHARING : {},
    topology(),
    flavors,
    nodes(Object.fromEntries(hosts)),
    ...queues({}),
  );
  for (const [index, each] of running.entries()) {
    cluster.submit(manifestOf(`r${index}`, each, hasTopology));
    if (!cluster.holds(`r${index}`)) cluster.delete(`r${index}`);
  }
  return cluster.apply(...queues({ withinClusterQueue: 'LowerPriority', reclaimWithinCohort: reclaim }));
}

export const holders = (cluster) => allOf(cluster, 'Workload').filter((each) => isTrue(each, 'QuotaReserved'));
export const leaving = (cluster) => holders(cluster).filter((each) => isTrue(each, 'Evicted'));
export const kindOf = (cluster, each) => cluster.scheduler.standingOf(keyOf(each)).verdict?.kind;

/** The CPUs that the Workloads hold, by flavor, by `queue/flavor` and by node. */
export function cpusOf(workloads) {
  const cpus = new Map();
  const add = (key, amount) => cpus.set(key, (cpus.get(key) ?? 0) + amount);
  for (const { status } of workloads) {
    for (const { flavors, resourceUsage, count, topologyAssignment } of status.admission.podSetAssignments) {
      add(flavors.cpu, Number(resourceUsage.cpu));
      add(`${status.admission.clusterQueue}/${flavors.cpu}`, Number(resourceUsage.cpu));
      for (const domain of topologyAssignment ? readAssignment(topologyAssignment).domains : [])
        add(domain.values.at(-1), (Number(resourceUsage.cpu) / count) * domain.count);
    }
  }
  return (key) => cpus.get(key) ?? 0;
}
