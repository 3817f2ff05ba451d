import { formatAmount, type Admission, type PodSetAssignment } from '@sluice/api';
import type { Charge, Pair } from '../../quota/flavor-resources.ts';
import { addTo, larger } from '../../../base/amounts.ts';
import type { Demand } from '../../model/shapes.ts';
import type { Allotment } from '../../model/workload-info.ts';
import type { Hearing } from '../nominate.ts';
import type { Offer } from '../../model/cluster-queue.ts';
import type { Verdict } from '../../model/waiting-reasons.ts';
import { writeAssignment } from '../../topology/assignment.ts';
import type { Misfit, Obstacle } from '../../model/fit-failure.ts';
import { needsOf } from './needs.ts';
import { scan } from './scan.ts';
import type { Siting } from '../placement.ts';

/** The flavors of every pod set of a Workload. */
export interface Assignment {
  /** In the order of the spec. */
  readonly allotments: readonly Allotment[];
  /** What it adds to its ClusterQueue's usage. */
  readonly request: readonly Charge[];
  readonly level: number;
  /** The pairs that it can have only by preempting. */
  readonly contested: readonly Pair[];
  /** Why it does not fit as things are. It has none if it does. */
  readonly misfit?: Misfit;
  /** It has none unless a flavor has a topology. */
  readonly siting?: Siting;
}

/** For each scan of an attempt, in order, the index of the flavor at which it starts. */
export type Starts = readonly number[];

export type Attempt = { readonly next: Starts } & ({ readonly assignment: Assignment } | { readonly verdict: Verdict });

const LARGEST_RECORDABLE = 2n ** 63n - 1n;

/** Gives each gang in turn a flavor from each resource group that it draws on. */
export function assignFlavors(hearing: Hearing, starts: Starts, countOf: (demand: Demand) => number): Attempt {
  const { entry, queue, options } = hearing;
  const taken = new Map<Pair, bigint>();
  const allotments = new Map<Demand, Allotment>();
  const contested = new Set<Pair>();
  const next: number[] = [];
  let level = 0;
  let misfit: Misfit | undefined;

  for (const gang of entry.shape.gangs) {
    const misfitOf = (obstacles: readonly Obstacle[]): Misfit => ({
      podSets: gang.map(({ podSet }) => podSet.name),
      obstacles,
    });
    const refuse = (obstacles: readonly Obstacle[]): Attempt => ({
      next,
      verdict: { kind: 'doesNotFit', misfit: misfitOf(obstacles) },
    });
    const counts = gang.map(countOf);
    const needs = needsOf(gang, counts, queue, options);
    if ('uncovered' in needs) return refuse([{ kind: 'uncovered', resource: needs.uncovered }]);

    const held = chargesOf(gang, hearing.predecessor?.holding.allotments);
    const pinned = hearing.pins ? chargesOf(gang, hearing.pins) : held;
    const amountOf = (pair: Pair, own: bigint): bigint => (taken.get(pair) ?? 0n) + growth(pair, own, held);
    const allows = (offer: Offer): boolean =>
      pinned.every(({ pair }) => (offer.pairs.get(pair.resource) ?? pair) === pair) &&
      !hearing.shunned?.some(
        ({ flavor, podSets }) =>
          flavor === offer.flavor.metadata.name && gang.some(({ podSet }) => podSets.includes(podSet.name)),
      );
    const chosen = new Map<string, Pair>();
    for (const draw of needs.byGroup) {
      const result = scan(hearing, draw, { gang, from: starts[next.length] ?? 0, amountOf, allows });
      next.push(result.next);
      if (!result.taken) return refuse(result.obstacles);
      level = Math.max(level, result.taken.level);
      for (const pair of result.taken.contested) contested.add(pair);
      if (result.taken.contested.length > 0) misfit ??= misfitOf(result.obstacles);
      for (const [resource, amount] of draw.amounts) {
        const pair = result.taken.offer.pairs.get(resource)!;
        chosen.set(resource, pair);
        addTo(taken, pair, growth(pair, amount, held));
      }
    }

    for (const [index, demand] of gang.entries()) {
      const { name } = demand.podSet;
      const charges = [...needs.byPodSet[index]!].map(([resource, amount]) => ({
        pair: chosen.get(resource)!,
        amount,
      }));
      const huge = charges.find(({ amount }) => amount > LARGEST_RECORDABLE);
      if (huge) return { next: [], verdict: { kind: 'unrecordable', podSet: name, resource: huge.pair.resource } };
      allotments.set(demand, { name, count: counts[index]!, charges });
    }
  }

  const assignment: Assignment = {
    allotments: entry.shape.demands.map((demand) => allotments.get(demand)!),
    request: [...taken].map(([pair, amount]) => ({ pair, amount })),
    level,
    contested: [...contested],
    misfit,
  };
  return { next, assignment };
}

function chargesOf(gang: readonly Demand[], allotments: readonly Allotment[] = []): Charge[] {
  return allotments
    .filter(({ name }) => gang.some(({ podSet }) => podSet.name === name))
    .flatMap(({ charges }) => charges);
}

/** A slice that replaces another needs only what that one does not hold. */
function growth(pair: Pair, amount: bigint, held: readonly Charge[]): bigint {
  return held.reduce((rest, charge) => (charge.pair === pair ? larger(0n, rest - charge.amount) : rest), amount);
}

export function admissionOf(clusterQueue: string, { allotments, siting }: Assignment): Admission {
  const records = allotments.map(recordOf);
  if (!siting) return { clusterQueue, podSetAssignments: records };
  const tenancies = siting.merge?.(siting.taken) ?? siting.taken;
  const withPlaces = (record: PodSetAssignment): PodSetAssignment => {
    if (siting.delayed.includes(record.name)) return { ...record, delayedTopologyRequest: 'Pending' };
    const layout = tenancies.find(({ podSet }) => podSet === record.name)?.layout;
    return layout ? { ...record, topologyAssignment: writeAssignment(layout) } : record;
  };
  return { clusterQueue, podSetAssignments: records.map(withPlaces) };
}

function recordOf({ name, count, charges }: Allotment): PodSetAssignment {
  if (charges.length === 0) return { name, count };
  const flavors: Record<string, string> = {};
  const resourceUsage: Record<string, string> = {};
  for (const { pair, amount } of charges) {
    flavors[pair.resource] = pair.flavor;
    resourceUsage[pair.resource] = formatAmount(pair.resource, amount);
  }
  return { name, count, flavors, resourceUsage };
}
