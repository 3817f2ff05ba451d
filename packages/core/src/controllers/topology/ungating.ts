import { Keys, timestamp, type Pod, type PodSet } from '@sluice/api';
import type { Effect } from '../../base/effects.ts';
import { unlessEmpty } from '../../base/json.ts';
import { withAnnotations } from '../../base/metadata.ts';
import { leafOf, type AssignedDomains, type DomainAssignment } from '../../scheduler/topology/assignment.ts';
import { parseIndex } from '../../scheduler/topology/request.ts';
import { hasGate } from '../../sdk/templates.ts';
import { rankOf, slotsOf } from './ranks.ts';

/** One pod set of an admitted Workload, and its Pods that have not ended. */
export interface PodSetState {
  readonly podSet: PodSet;
  readonly assigned: AssignedDomains;
  readonly pods: readonly Pod[];
  /** The index offset of Pods that state none. */
  readonly offset: number;
  /** When the Workload was admitted. */
  readonly since: number;
}

/**
 * The leaf that each gated Pod is being ungated onto, by `versionOf`. The write may be stored at any time until the Pod
 * is seen at another version, so until then the slot counts as taken.
 */
export type PendingUngates = ReadonlyMap<string, string>;

/** A Pod that is ungated more than this long after its creation and admission gets `PINNED_AT`. */
const LATE_UNGATE_MS = 5000;
/** When a Pod was ungated, if late. Its `PodScheduled` condition cannot tell, having been False since its creation. */
export const PINNED_AT = 'sluice.dev/pinned-at';

type Targets = Map<Pod, DomainAssignment>;

export const versionOf = ({ metadata }: Pod): string => `${metadata.uid} ${metadata.resourceVersion}`;

export const isGated = (pod: Pod): boolean => hasGate(pod, Keys.topologyGate);

/** A Pod of an elastic job may be surplus, so it takes no slot before it has been granted quota. */
export const isWaiting = (pod: Pod): boolean =>
  isGated(pod) && !pod.metadata.deletionTimestamp && !hasGate(pod, Keys.elasticJob);

/** The leaf that a Pod's node selector pins it to, in the format of `leafOf`. */
export const targetOf = ({ spec }: Pod, { levels }: AssignedDomains): string =>
  levels.map((level) => spec.nodeSelector?.[level] ?? '').join('/');

export const isUnbound = (pod: Pod): boolean => !isGated(pod) && !pod.spec.nodeName && !pod.metadata.deletionTimestamp;

export function slotsByLeaf({ domains }: AssignedDomains): Map<string, number> {
  const slots = new Map<string, number>();
  for (const domain of domains) slots.set(leafOf(domain), (slots.get(leafOf(domain)) ?? 0) + domain.count);
  return slots;
}

export function hasBadOffset({ metadata }: Pod): boolean {
  const offset = metadata.annotations?.[Keys.podIndexOffset];
  return offset !== undefined && parseIndex(offset) === undefined;
}

/**
 * Chooses a domain for each waiting Pod: that of its rank if all Pods have consistent ranks, else the first free slot.
 * No Pod is newly assigned to a closed leaf. A Pod that is left out stays gated.
 */
export function assignPods(state: PodSetState, pending: PendingUngates, isClosed: (leaf: string) => boolean): Targets {
  const { assigned, pods } = state;
  const domains = new Map(assigned.domains.map((domain) => [leafOf(domain), domain]));
  const free = slotsByLeaf(assigned);
  const take = (leaf: string): boolean => {
    const left = free.get(leaf) ?? 0;
    free.set(leaf, left - 1);
    return left > 0;
  };
  for (const pod of pods) if (!isGated(pod)) take(targetOf(pod, assigned));

  const targets: Targets = new Map();
  const queue: Pod[] = [];
  for (const pod of pods.filter(isWaiting)) {
    const leaf = pending.get(versionOf(pod));
    const domain = leaf !== undefined && take(leaf) ? domains.get(leaf) : undefined;
    if (domain) targets.set(pod, domain);
    else queue.push(pod);
  }
  if (queue.length === 0 || pods.some(hasBadOffset)) return targets;

  const takeNew = (domain: DomainAssignment): boolean => !isClosed(leafOf(domain)) && take(leafOf(domain));
  const ranked = targetsByRank(state, targets);
  if (ranked) {
    for (const [pod, domain] of ranked) if (!targets.has(pod) && takeNew(domain)) targets.set(pod, domain);
    return targets;
  }
  queue.sort(youngestFirst);
  let left = queue.length;
  for (const domain of assigned.domains) while (left > 0 && takeNew(domain)) targets.set(queue[--left]!, domain);
  return targets;
}

/** The domain of each waiting Pod's rank. Undefined if a rank is missing or repeated, or a Pod is already elsewhere. */
function targetsByRank(state: PodSetState, pending: Targets): Targets | undefined {
  const { podSet, assigned, pods, offset, since } = state;
  const slots = slotsOf(assigned);
  const taken = new Set<number>();
  const targets: Targets = new Map();
  for (const pod of pods) {
    const { deletionTimestamp, creationTimestamp = '' } = pod.metadata;
    // A leftover of an earlier admission still fills the slot that it is on, but its rank belongs to its successor.
    const isLeftover = deletionTimestamp && Date.parse(creationTimestamp) < since;
    if (isLeftover || (isGated(pod) && !isWaiting(pod))) continue;
    const rank = rankOf(pod, podSet, slots.length, offset);
    if (rank === undefined || taken.has(rank)) return undefined;
    const domain = slots.at(rank);
    const sentTo = isGated(pod) ? leafOf(pending.get(pod) ?? domain) : targetOf(pod, assigned);
    if (sentTo !== leafOf(domain)) return undefined;
    taken.add(rank);
    if (isGated(pod)) targets.set(pod, domain);
  }
  return targets;
}

function youngestFirst({ metadata: a }: Pod, { metadata: b }: Pod): number {
  return `${a.creationTimestamp} ${a.name}` < `${b.creationTimestamp} ${b.name}` ? 1 : -1;
}

export function ungate(pod: Pod, { assigned, since }: PodSetState, { values }: DomainAssignment, now: number): Effect {
  const isLate = now > Math.max(since, Date.parse(pod.metadata.creationTimestamp ?? '')) + LATE_UNGATE_MS;
  const pins = Object.fromEntries(assigned.levels.map((level, i) => [level, values[i]!]));
  const schedulingGates = unlessEmpty(pod.spec.schedulingGates?.filter(({ name }) => name !== Keys.topologyGate));
  const next: Pod = {
    ...(isLate ? withAnnotations(pod, { [PINNED_AT]: timestamp(now) }) : pod),
    spec: { ...pod.spec, schedulingGates, nodeSelector: { ...pod.spec.nodeSelector, ...pins } },
  };
  return { verb: 'update', object: pod, next };
}
