// Random trees of queues, and random things that happen to them.
import * as fc from 'fast-check';
import { Cluster } from './cluster.ts';
import { cohort, FAIR_SHARING, flavor, podSet, queue, workload } from './manifests.ts';

const FLAVORS = ['f0', 'f1'];
const QUEUES = 4;
const COHORTS = 3;

const maybe = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });
const amount = fc.nat(6);

const quota = fc
  .record({ nominalQuota: amount, borrowingLimit: maybe(amount), lendingLimit: maybe(amount) })
  .map((each) => ({ ...each, lendingLimit: each.lendingLimit > each.nominalQuota ? undefined : each.lendingLimit }));

const quotas = fc
  .tuple(fc.shuffledSubarray(FLAVORS, { minLength: 1 }), fc.array(quota, { minLength: 4, maxLength: 4 }))
  .map(([names, list]) =>
    Object.fromEntries(names.map((name, i) => [name, { cpu: list[2 * i], gpu: list[2 * i + 1] }])),
  );

const withoutLimits = (stated) =>
  JSON.parse(JSON.stringify(stated, (key, value) => (key.endsWith('Limit') ? undefined : value)));

const fairSharing = fc.record({ weight: fc.constantFrom('1', '1', '2', '0.5', '0') });
const search = fc.constantFrom('MayStopSearch', 'TryNextFlavor');

const preemption = fc
  .record({
    withinClusterQueue: fc.constantFrom('Never', 'LowerPriority', 'LowerOrNewerEqualPriority'),
    reclaimWithinCohort: fc.constantFrom('Never', 'LowerPriority', 'Any'),
    borrowWithinCohort: fc.record({ policy: fc.constantFrom('Never', 'LowerPriority') }),
  })
  .map((policies) => (policies.reclaimWithinCohort === 'Never' ? { ...policies, borrowWithinCohort: {} } : policies));

const queueAt = (index) =>
  fc
    .record({
      stated: quotas,
      cohortName: fc.constantFrom('c0', 'c0', 'c1', 'c2', undefined),
      queueingStrategy: fc.constantFrom('BestEffortFIFO', 'BestEffortFIFO', 'StrictFIFO'),
      flavorFungibility: fc.record({ whenCanBorrow: search, whenCanPreempt: search }),
      preemption,
      fairSharing,
    })
    .map(({ stated, ...spec }) => queue(`q${index}`, spec.cohortName ? stated : withoutLimits(stated), spec));

const cohortAt = (index) =>
  fc.record({ stated: maybe(quotas), above: fc.nat(COHORTS), fairSharing }).map(({ stated = [], above, ...spec }) => {
    const parentName = above < index ? `c${above}` : undefined;
    return [cohort(`c${index}`, parentName ? stated : withoutLimits(stated), { parentName, ...spec })];
  });

const pods = fc.record({ cpu: fc.nat(3), gpu: maybe(fc.nat(2)), count: fc.constantFrom(1, 1, 1, 2, 3) });

const submission = fc.record({
  kind: fc.constant('submit'),
  queue: fc.nat(QUEUES - 1),
  priority: fc.nat(2),
  sets: fc.oneof({ arbitrary: fc.tuple(pods), weight: 4 }, { arbitrary: fc.tuple(pods, pods), weight: 1 }),
  isFlexible: fc.boolean(),
});

const reconfiguration = fc.record({
  kind: fc.constant('configure'),
  manifests: fc.oneof(fc.nat(QUEUES - 1).chain(queueAt), fc.nat(COHORTS - 1).chain(cohortAt)),
});

const mishap = fc.record({
  kind: fc.constantFrom(
    'finish',
    'finish',
    'delete',
    'release',
    'release',
    'reprioritize',
    'toggle',
    'reclaim',
    'dropQueue',
  ),
  pick: fc.nat(50),
});

const event = fc.oneof(
  { arbitrary: submission, weight: 12 },
  { arbitrary: mishap, weight: 7 },
  { arbitrary: reconfiguration, weight: 1 },
);

/** Events come in bursts, after each of which the scheduler runs. */
export const histories = fc.record({
  isFair: fc.boolean(),
  settings: fc.tuple(
    ...Array.from({ length: COHORTS }, (_, index) => cohortAt(index)),
    ...Array.from({ length: QUEUES }, (_, index) => queueAt(index)),
  ),
  bursts: fc.array(fc.array(event, { minLength: 1, maxLength: 4 }), { minLength: 5, maxLength: 30, size: 'max' }),
});

export const configOf = ({ isFair }) => (isFair ? FAIR_SHARING : {});

export const clusterOf = (history) =>
  new Cluster(
    configOf(history),
    FLAVORS.map((name) => flavor(name)),
    ...history.settings,
  );

export const allOf = (cluster, kind) => [...cluster.objects.values()].filter((object) => object.kind === kind);

export function play(cluster, { kind, pick, ...details }) {
  if (kind === 'configure') return cluster.apply(details.manifests);
  if (kind === 'submit') return cluster.apply(workloadOf(`w${cluster.now / 1000}`, details));
  if (kind === 'dropQueue') return cluster.delete(`q${pick}`, pick % 2 ? 'ClusterQueue' : 'LocalQueue');

  const isEvicted = ({ status }) =>
    status?.conditions?.some((each) => each.type === 'Evicted' && each.status === 'True');
  const eligible = allOf(cluster, 'Workload').filter((each) => kind !== 'release' || isEvicted(each));
  const target = eligible[pick % eligible.length];
  if (!target) return cluster;
  const { metadata, spec } = target;
  const actions = {
    finish: () => cluster.patch(metadata.name, { conditions: { Finished: true } }),
    delete: () => cluster.delete(metadata.name),
    release: () => cluster.release(metadata.name),
    reprioritize: () => cluster.apply({ ...target, spec: { ...spec, priority: pick % 3 } }),
    toggle: () =>
      cluster.release(metadata.name).apply({ ...cluster.get(metadata.name), spec: { ...spec, active: !spec.active } }),
    reclaim: () => cluster.patch(metadata.name, { reclaimablePods: [{ name: 's0', count: 1 }] }),
  };
  return actions[kind]();
}

function workloadOf(name, { queue: index, priority, sets, isFlexible }) {
  const podSets = sets.map(({ cpu, gpu, count }, position) => {
    const minCount = isFlexible && position === 0 ? 1 : undefined;
    return podSet(gpu === undefined ? { cpu } : { cpu, gpu }, { name: `s${position}`, count, minCount });
  });
  return workload(name, `q${index}`, podSets, { priority });
}

/** Stores decisions until there are no more, and returns them. `prepare` gets the scheduler before each cycle. */
export function decideAll(cluster, prepare) {
  const all = [];
  for (let decisions = [undefined]; decisions.length > 0;) {
    prepare(cluster.scheduler);
    decisions = cluster.decide().toSorted((a, b) => a.workload.localeCompare(b.workload));
    for (const decision of decisions) cluster.commit(decision);
    all.push(...decisions);
  }
  return all;
}
