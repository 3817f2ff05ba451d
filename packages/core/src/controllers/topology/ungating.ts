import { Keys, type Pod, type PodSet } from '@sluice/api';
import { leafOf, type AssignedDomains, type DomainAssignment } from '../../scheduler/topology/assignment.ts';
import { parseIndex } from '../../scheduler/topology/request.ts';
import { Slots, rankOf } from './ranks.ts';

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
 * The leaf that each gated Pod was last sent to, by `versionOf`. That write may be stored at any time until the Pod is
 * seen at another version, so until then the slot is taken.
 */
export type PendingUngates = ReadonlyMap<string, string>;

export const versionOf = ({ metadata }: Pod): string => `${metadata.uid} ${metadata.resourceVersion}`;

const hasGate = ({ spec }: Pod, gate: string): boolean =>
  spec.schedulingGates?.some(({ name }) => name === gate) ?? false;

export const isGated = (pod: Pod): boolean => hasGate(pod, Keys.topologyGate);

/** A Pod of an elastic job may be surplus, so it takes no slot before it has been granted quota. */
export const isWaiting = (pod: Pod): boolean =>
  isGated(pod) && !pod.metadata.deletionTimestamp && !hasGate(pod, Keys.elasticJob);

/** The leaf that a Pod's node selector pins it to, spelled as `leafOf` spells a stop. */
export const targetOf = ({ spec }: Pod, { levels }: AssignedDomains): string =>
  levels.map((level) => spec.nodeSelector?.[level] ?? '').join('/');

export function hasBadOffset({ metadata }: Pod): boolean {
  const offset = metadata.annotations?.[Keys.podIndexOffset];
  return offset !== undefined && parseIndex(offset) === undefined;
}

/**
 * Seats the waiting Pods: each on the slot of its rank if the ranks of all agree, else on the free slots in stored
 * order. No new seat is on a leaf that is closed. A Pod that is left out has to wait.
 */
export function assignPods(
  state: PodSetState,
  pendingUngates: PendingUngates,
  isClosed: (leaf: string) => boolean,
): Map<Pod, DomainAssignment> {
  const { assigned, pods } = state;
  const domains = new Map(assigned.domains.map((domain) => [leafOf(domain), domain]));
  const free = new Map<string, number>();
  for (const domain of assigned.domains) free.set(leafOf(domain), (free.get(leafOf(domain)) ?? 0) + domain.count);
  const take = (leaf: string): boolean => {
    const left = free.get(leaf) ?? 0;
    free.set(leaf, left - 1);
    return left > 0;
  };
  for (const pod of pods) if (!isGated(pod)) take(targetOf(pod, assigned));

  const targets = new Map<Pod, DomainAssignment>();
  const line: Pod[] = [];
  for (const pod of pods.filter(isWaiting)) {
    const pending = pendingUngates.get(versionOf(pod));
    if (pending !== undefined && take(pending)) targets.set(pod, domains.get(pending)!);
    else line.push(pod);
  }
  if (line.length === 0 || pods.some(hasBadOffset)) return targets;

  const offers = (domain: DomainAssignment): boolean => !isClosed(leafOf(domain)) && take(leafOf(domain));
  const ranked = domainsByRank(state, targets);
  if (ranked) {
    for (const pod of line) if (offers(ranked.get(pod)!)) targets.set(pod, ranked.get(pod)!);
    return targets;
  }
  line.sort(youngestFirst);
  for (const domain of assigned.domains) while (line.length > 0 && offers(domain)) targets.set(line.pop()!, domain);
  return targets;
}

function domainsByRank(
  state: PodSetState,
  targets: ReadonlyMap<Pod, DomainAssignment>,
): Map<Pod, DomainAssignment> | undefined {
  const { podSet, assigned, pods, offset, since } = state;
  const slots = new Slots(assigned);
  const taken = new Set<number>();
  const domains = new Map<Pod, DomainAssignment>();
  for (const pod of pods) {
    const { deletionTimestamp, creationTimestamp = '' } = pod.metadata;
    // A leftover of an earlier admission still fills the slot that it is on, but its rank belongs to its successor.
    const isLeftover = deletionTimestamp && Date.parse(creationTimestamp) < since;
    if (isLeftover || (isGated(pod) && !isWaiting(pod))) continue;
    const rank = rankOf(pod, podSet, slots.length, offset);
    if (rank === undefined || taken.has(rank)) return undefined;
    const domain = slots.at(rank)!;
    const sentTo = isGated(pod) ? leafOf(targets.get(pod) ?? domain) : targetOf(pod, assigned);
    if (sentTo !== leafOf(domain)) return undefined;
    taken.add(rank);
    domains.set(pod, domain);
  }
  return domains;
}

function youngestFirst({ metadata: a }: Pod, { metadata: b }: Pod): number {
  return `${a.creationTimestamp} ${a.name}` < `${b.creationTimestamp} ${b.name}` ? 1 : -1;
}
