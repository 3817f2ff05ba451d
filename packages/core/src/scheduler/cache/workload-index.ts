import { policyBarrierOf } from '../model/time-limit.ts';
import { surplusOver, type Charge } from '../quota/flavor-resources.ts';
import { actualUsage } from '../quota/usage.ts';
import { isInLine, isSelected } from './eligibility.ts';
import { isHolder, type Entry, type Holder } from '../model/workload-info.ts';
import { victimPriorityOf } from '../model/facts.ts';
import type { Journal } from './change-log.ts';
import type { Lodging } from './topology-cache.ts';
import type { Queue } from '../model/cluster-queue.ts';

/**
 * The one way in which usage, room, counts and lines change: a Workload is taken out of all of them, edited, and filed
 * again by what it then is. So no transition needs a rule of its own.
 */
export class Filing {
  readonly entries = new Map<string, Entry>();
  readonly namespaces = new Map<string, Readonly<Record<string, string>>>();
  /** Workloads that hold quota and whose Pods are not ready. */
  unready = 0;
  /** Told as a Workload is filed among its queue's holders, and as it is taken out. */
  onHolder: ((holder: Holder, sign: 1 | -1) => void) | undefined;
  readonly #journal: Journal;
  readonly #lodging: Lodging;
  /** The slices that name each key as the one that they replace. */
  readonly #successors = new Map<string, Set<Entry>>();

  constructor(journal: Journal, lodging: Lodging) {
    this.#journal = journal;
    this.#lodging = lodging;
  }

  /** `edit` may change the entries, what their places depend on, and whether they are in `entries`. */
  refile(affected: Iterable<Entry>, edit?: () => void): void {
    const batch = [...affected];
    const before = batch.map((entry) => ({ line: entry.localQueue.queue?.line, replaces: entry.facts.replaces }));
    for (const entry of batch) this.#unfile(entry);
    edit?.();
    for (const entry of batch) if (this.entries.get(entry.facts.key) === entry) this.#file(entry);
    for (const [index, entry] of batch.entries()) {
      const { line, replaces } = before[index]!;
      this.#lodging.file(entry.facts.key, this.entries.get(entry.facts.key));
      if (!entry.batch || entry.localQueue.queue?.line !== line) line?.forget(entry);
      if (replaces) this.#recheck(replaces);
      if (entry.facts.replaces) this.#recheck(entry.facts.replaces);
    }
  }

  /** The slice whose quota the entry would take over in that queue. */
  predecessorOf(entry: Entry, queue: Queue): Holder | undefined {
    const predecessor = entry.facts.replaces ? this.entries.get(entry.facts.replaces) : undefined;
    const counts = isHolder(predecessor) && predecessor.role === 'holder' && predecessor.holding.queue === queue;
    return counts && !predecessor.isEvicted ? predecessor : undefined;
  }

  #file(entry: Entry): void {
    const { facts, localQueue } = entry;
    localQueue.members.add(entry);
    if (facts.replaces)
      this.#successors.set(facts.replaces, (this.#successors.get(facts.replaces) ?? new Set()).add(entry));
    const heir = isHolder(entry) ? this.#heirOf(entry) : undefined;
    if (isHolder(entry)) entry.role = heir ? 'replaced' : 'holder';
    else entry.role = isInLine(entry) ? 'pending' : 'none';
    entry.handover = heir?.reservation && { admission: heir.reservation, charges: heir.holding.charges };
    this.#count(entry, 1);
    const { queue } = localQueue;
    if (entry.role !== 'pending' || facts.isResting) return;
    if (isSelected(entry, queue!, this.namespaces) && !policyBarrierOf(entry, queue!.rules)) queue!.line.add(entry);
  }

  #unfile(entry: Entry): void {
    const { facts, localQueue } = entry;
    if (entry.batch) localQueue.queue!.line.delete(entry);
    this.#count(entry, -1);
    entry.role = 'none';
    localQueue.members.delete(entry);
    const siblings = facts.replaces ? this.#successors.get(facts.replaces) : undefined;
    if (siblings?.delete(entry) && siblings.size === 0) this.#successors.delete(facts.replaces!);
  }

  #count(entry: Entry, sign: 1 | -1): void {
    const { facts, localQueue, role } = entry;
    this.#journal.noteWorkload(entry);
    if (role === 'none') return;
    const queue = entry.queue!;
    this.#journal.noteQueue(queue);
    this.#journal.noteFeeder(localQueue);
    if (!isHolder(entry)) {
      queue.tally.pending += sign;
      localQueue.tally.pending += sign;
      return;
    }
    const charges = chargesOf(entry);
    queue.tally.countHolder(charges, facts.isAdmitted, sign);
    localQueue.tally.countHolder(charges, facts.isAdmitted, sign);
    actualUsage[sign > 0 ? 'add' : 'remove'](queue.node, charges);
    if (role === 'replaced') return;
    this.onHolder?.(entry, sign);
    if (facts.isOver) queue.over[sign > 0 ? 'add' : 'delete'](entry);
    if (!facts.arePodsReady) this.unready += sign;
    const priority = victimPriorityOf(facts);
    const equals = queue.holders.get(priority) ?? new Set();
    if (sign > 0) queue.holders.set(priority, equals.add(entry));
    else if (equals.delete(entry) && equals.size === 0) queue.holders.delete(priority);
  }

  /** The slice that is charged in this one's place, so that no decision sees both or neither. */
  #heirOf(holder: Holder): Holder | undefined {
    // An evicted one has handed nothing over, and its Pods are still stopping.
    if (holder.facts.isEvicted) return undefined;
    const successors = this.#successors.get(holder.facts.key)?.values().filter(isHolder);
    const heir = successors?.find(({ holding }) => holding.queue === holder.holding.queue);
    if (!heir) return undefined;
    // Slices that replace each other in a ring would all go uncharged.
    const earlier = new Set<Entry>();
    for (let slice: Entry | undefined = holder; slice; slice = this.entries.get(slice.facts.replaces ?? '')) {
      if (earlier.has(slice)) return undefined;
      earlier.add(slice);
    }
    return heir;
  }

  #recheck(key: string): void {
    const entry = this.entries.get(key);
    if (!isHolder(entry)) return;
    const heir = this.#heirOf(entry);
    const isCurrent = entry.role === (heir ? 'replaced' : 'holder') && entry.handover?.admission === heir?.reservation;
    if (!isCurrent) this.refile([entry]);
  }
}

function chargesOf({ role, holding, handover }: Holder): readonly Charge[] {
  if (role === 'holder') return holding.charges;
  return handover ? surplusOver(holding.charges, handover.charges) : [];
}
