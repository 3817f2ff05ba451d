// What the scheduler can say about one Workload when it is asked. Asking changes nothing.
import { larger, mapAmounts, sum, type Amounts } from '../../base/amounts.ts';
import { flavorOptionsOf } from '../admission/flavors/combinations.ts';
import { explainedVerdict, nominate } from '../admission/nominate.ts';
import { onIdleCluster } from '../admission/idle.ts';
import { nominateExhaustively } from '../admission/search.ts';
import { heldAgainst } from '../cycle/held-for-pods.ts';
import { isTooLarge } from '../cycle/verdicts.ts';
import { usageWithout } from '../model/allocation.ts';
import type { AdmissionAttempt, AttemptFor } from '../model/attempt.ts';
import type { ClusterQueueState } from '../model/cluster-queue.ts';
import { remedyFor, type FitFailure, type Obstacle } from '../model/fit-failure.ts';
import { NO_POLICIES } from '../model/policies.ts';
import { STEPS_PER_WORKLOAD } from '../model/steps.ts';
import { timeLimitOf } from '../model/time-limit.ts';
import { amountsOf } from '../model/totals.ts';
import type { HeldForPods, Verdict } from '../model/waiting-reasons.ts';
import type { WorkloadInfo } from '../model/workload-info.ts';
import { StartFinder } from '../policies/backfill/reserved-start.ts';
import { pathOf } from '../quota/tree.ts';
import { actualUsage, free, isBorrowing, plannedUsage } from '../quota/usage.ts';
import type { OutOfUse } from '../topology/nodes/nodes.ts';
import type { Domain } from '../topology/nodes/tree.ts';
import { domainIdOf } from '../topology/nodes/usage.ts';

/** One resource in one flavor, as a ClusterQueue sees it. */
export interface FlavorQuota {
  readonly flavor: string;
  readonly resource: string;
  readonly nominal: bigint;
  readonly used: bigint;
  /** With what it may borrow. */
  readonly free: bigint;
}

/** A Workload that holds quota in the same tree. */
export interface Occupant {
  readonly key: string;
  readonly user: string;
  readonly amounts: Amounts;
  readonly clusterQueue: string;
  readonly priority: number;
  /** Whether its ClusterQueue borrows any of what it holds. */
  readonly borrows: boolean;
  /** Its run is over, so it yields to a preemptor of any priority. */
  readonly isOver: boolean;
}

export interface Inquiry {
  /** Why it could not have quota now even if no other Workload waited. */
  readonly alone?: Verdict;
  /** Why it could not have quota even if no other Workload ran. */
  readonly ever?: Verdict;
  /** What it lacks now, even if it could preempt for that. */
  readonly fitFailure?: FitFailure;
  /** The keys of the Workloads that hold some of that: quota, or nodes. The latter may be of any tree. */
  readonly inTheWay: ReadonlySet<string>;
  readonly heldForPods?: HeldForPods;
  /** With its boost. */
  readonly priority: number;
  /** Those of the Workloads that wait in its ClusterQueue. */
  readonly pendingPriorities: readonly number[];
  /** For each flavor with a topology, the state of every node that takes no Pods. */
  readonly outOfUse: ReadonlyMap<string, readonly OutOfUse[]>;
  /** In milliseconds: its own, or that of its queue. */
  readonly timeLimit?: number;
  readonly accounts: readonly FlavorQuota[];
  readonly occupants: readonly Occupant[];
  /** What fair sharing remembers of the borrowing of its queue and the Cohorts above, in thousandths of what could be lent. */
  readonly pastShares: readonly { readonly kind: string; readonly name: string; readonly share: number }[];
  /** The start that backfill has reserved in its queue. */
  readonly reservedStart?: { readonly workload: string; readonly time: number };
}

export function inquire(attempt: AdmissionAttempt, attemptFor: AttemptFor): Inquiry {
  const { workload, queue, options } = attempt;
  const start = queue.settings.backfillBy ? new StartFinder().startIn(queue, attemptFor) : undefined;
  const nomination = nominateExhaustively(attempt);
  const first =
    nomination.verdict?.kind === 'doesNotFit' ? nomination.verdict.fitFailure : nomination.assignment?.fitFailure;
  const fitFailure = first && inEveryFlavor(first, attempt);
  const held = fitFailure && heldAgainst(fitFailure, queue);
  return {
    alone: explainedVerdict(attempt, nomination),
    fitFailure,
    inTheWay: new Set(fitFailure?.obstacles.flatMap((obstacle) => holdersOf(obstacle, attempt))),
    priority: workload.facts.priority,
    pendingPriorities: Array.from(queue.pending.eqClasses.values(), (eqClass) => eqClass.first.facts.priority),
    outOfUse: new Map(queue.topologies.keys().map((flavor) => [flavor, attempt.nodes.capacity.outOfUseIn(flavor)])),
    heldForPods: held && held.stopping.length + held.leftOver.length > 0 ? held : undefined,
    ever: lastingObstacle(attempt),
    timeLimit: timeLimitOf(workload),
    accounts: queue.flavorResources.map((flavorResource) => {
      const cell = queue.node.cell(flavorResource);
      return {
        ...flavorResource,
        nominal: cell.quota.nominal,
        used: cell.used,
        free: larger(0n, free(plannedUsage, cell)),
      };
    }),
    occupants: queue.reservedInTree.map((other) => ({
      key: other.facts.key,
      user: other.facts.user,
      amounts: amountsOf(other.quota),
      clusterQueue: other.quota.queue.name,
      priority: other.facts.priority,
      borrows: other.quota.charges.some(({ flavorResource }) =>
        isBorrowing(actualUsage, other.quota.queue.node, flavorResource),
      ),
      isOver: other.facts.hasEnded,
    })),
    pastShares: pathOf(queue.node)
      .filter(({ pastShare }) => pastShare > 0 && options.fairSharing)
      .map(({ kind, name, pastShare }) => ({ kind, name, share: pastShare })),
    reservedStart: start && { workload: start.head.attempt.workload.facts.key, time: start.time },
  };
}

/** Why the Workload would not fit on a cluster where nothing runs. Of the policies, only limits on its size count. */
export function lastingObstacle(present: AdmissionAttempt): Verdict | undefined {
  const { workload, queue, policies } = present;
  const attempt = { ...onIdleCluster(present), predecessor: undefined };
  const { verdict, assignment } = nominateExhaustively(attempt);
  const fitFailure = verdict?.kind === 'doesNotFit' ? verdict.fitFailure : assignment?.fitFailure;
  if (fitFailure && policies.fitsLater.some((policy) => policy.fitsLater(present))) return undefined;
  if (fitFailure) return { kind: 'doesNotFit', fitFailure: inEveryFlavor(fitFailure, attempt) };
  if (verdict && verdict.kind !== 'searchLimit') return verdict;
  return policies.filter.flatMap((policy) => policy.filter(workload, queue) ?? []).find(isTooLarge);
}

export function presentObstacle(attempt: AdmissionAttempt, roomOnly: boolean): Verdict | undefined {
  const policies = roomOnly ? { ...attempt.policies, veto: [] } : attempt.policies;
  return nominateExhaustively({ ...attempt, policies }).verdict;
}

export function rivalsForNodes(queues: IteratorObject<ClusterQueueState>, attemptFor: AttemptFor): string[] {
  const waiting = queues.filter(
    ({ isActive, topologies, pending }) => isActive && topologies.size > 0 && pending.eqClasses.size > 0,
  );
  const trees = Map.groupBy(waiting, ({ tree }) => tree);
  const rivalsIn = (queue: ClusterQueueState): IteratorObject<string> => {
    const { pending, isStrict } = queue;
    const eqClasses = isStrict ? [pending.first(() => true) ?? []].flat().values() : pending.eqClasses.values();
    return eqClasses.flatMap(({ first }) => {
      const { assignment, verdict } = nominateExhaustively(attemptFor(first, queue));
      return assignment?.topology && !verdict ? [first.facts.key] : [];
    });
  };
  return trees.size > 1
    ? trees
        .values()
        .flatMap((tree) => tree.values().flatMap(rivalsIn).take(1))
        .toArray()
    : [];
}

const isOnNodes = ({ kind }: Obstacle): boolean => kind === 'crowded' || kind === 'unplaceable';

/** A failure to find nodes names only one flavor. This adds what stands in the way in each other. */
function inEveryFlavor(failure: FitFailure, attempt: AdmissionAttempt): FitFailure {
  if (!failure.obstacles.some(isOnNodes)) return failure;
  const scans = flavorOptionsOf(attempt);
  const firsts = scans.flatMap(([option]) => option?.flavor ?? []);
  if (firsts.length < scans.length) return failure;
  const isOf = (name: string) => (obstacle: Obstacle) => 'flavor' in obstacle && obstacle.flavor === name;
  const groups = attempt.queue.groups.filter(({ flavors }) => firsts.some((first) => flavors.includes(first)));
  const others = attempt.steps.within(STEPS_PER_WORKLOAD, () =>
    groups.flatMap(({ flavors }) =>
      flavors.flatMap((flavor) => {
        const isOwn = isOf(flavor.object.metadata.name);
        if (failure.obstacles.some(isOwn)) return [];
        const chosenFlavors = firsts.map((first) => (flavors.includes(first) ? flavor : first));
        const { verdict } = nominate({ ...attempt, chosenFlavors, withoutPreemption: true, policies: NO_POLICIES });
        return verdict?.kind === 'doesNotFit' ? verdict.fitFailure.obstacles.filter(isOwn) : [];
      }),
    ),
  );
  return { ...failure, obstacles: [...failure.obstacles, ...(others ?? [])] };
}

/** The keys of the Workloads whose end would ease the obstacle. */
function holdersOf(obstacle: Obstacle, { queue, nodes: { capacity } }: AdmissionAttempt): readonly string[] {
  if (remedyFor(obstacle) !== 'releaseQuota') return [];
  if (obstacle.kind === 'crowded') {
    const tree = capacity.tree(obstacle.flavor);
    const levels = tree?.spec.levels ?? [];
    const inside = ({ children, path, hosts }: Domain): readonly string[] => {
      const ids = new Set([domainIdOf(obstacle.flavor, levels, path), ...hosts.map(({ info }) => info.hostname)]);
      return children.length > 0 ? children.flatMap(inside) : [...ids].flatMap((id) => capacity.workloadsAt(id));
    };
    return tree ? tree.root.children.flatMap(inside) : [];
  }
  const lacking = queue.flavorResources.find(
    ({ flavor, resource }) =>
      obstacle.kind === 'shortfall' && flavor === obstacle.flavor && resource === obstacle.resource,
  );
  if (!lacking) return [];
  const cell = queue.node.cell(lacking);
  return queue.peers.flatMap(({ reserved }) => {
    const holders = [...reserved].filter(({ quota }) =>
      quota.charges.some(({ flavorResource, amount }) => flavorResource === lacking && amount > 0n),
    );
    const eased = usageWithout(
      actualUsage,
      holders.map(({ quota }) => quota),
    );
    return free(eased, cell) > free(actualUsage, cell) ? holders.map(({ facts }) => facts.key) : [];
  });
}

/** What all its Pods are charged, by resource. */
export function demandOf({ shape }: WorkloadInfo): Amounts {
  const totals = shape.podSetInfos.map(({ perPod, podSet }) =>
    mapAmounts(new Map([...perPod, ['pods', 1n]]), (amount) => amount * BigInt(podSet.count)),
  );
  return sum(...totals);
}
