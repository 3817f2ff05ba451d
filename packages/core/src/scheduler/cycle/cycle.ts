import type { Starts } from '../admission/flavors/assign.ts';
import { Backfill, fixedRequestOf, shortEnough } from '../policies/backfill/index.ts';
import type { OverBudget } from '../policies/budgets/commitments.ts';
import { namingProtected, nextExposure } from '../policies/min-runtime/index.ts';
import { isTemporary } from '../policies/backfill/reserved-start.ts';
import type { Victim } from '../admission/preemption/trial.ts';
import type { Batch } from '../model/pending-queue.ts';
import { blockersOf, isBlockedAgain, liftedIn, type Blockers, type LiftTest } from '../admission/blockers.ts';
import { hearingOf, type Workbench } from '../cache/cache.ts';
import { runCycle, type Head } from './book.ts';
import type { Entry } from '../model/workload-info.ts';
import { judgeThoroughly, type Hearing } from '../admission/nominate.ts';
import { tellOfPods } from './held-for-pods.ts';
import type { Queue } from '../model/cluster-queue.ts';
import type { Decision } from '../model/standing.ts';
import { isSameVerdict, type Verdict } from '../model/waiting-reasons.ts';

const KEPT: Verdict = { kind: 'keptForReservedStart' };

const countsOf = ({ assignment }: Head['judgement']): number[] => assignment.allotments.map(({ count }) => count);

/** Runs cycles on queues that compete with each other, and commits their outcomes, until one changes nothing. */
export class Pass {
  readonly #queues: readonly Queue[];
  readonly #bench: Workbench;
  /** Where the heads that lost the last cycle resume their flavor scans. */
  #starts = new Map<Entry, Starts>();
  /** The resumptions since the last decision. When they repeat, there is nothing left to try. */
  readonly #resumed = new Set<string>();

  constructor(queues: readonly Queue[], bench: Workbench) {
    this.#queues = queues;
    this.#bench = bench;
  }

  /** Returns nothing once the queues have come to rest. */
  cycle(now: number): Decision[] | undefined {
    const { options, filing, roster } = this.#bench;
    const backfill = this.#backfill(now);
    const fitting = this.#queues
      .map((queue) => this.#headOf(queue, backfill, now))
      .filter((head) => head !== undefined);
    const heads = backfill ? fitting.flatMap((head) => this.#vetted(head, backfill) ?? []) : fitting;
    if (heads.length === 0) return this.#rest();
    const decisions: Decision[] = [];
    const resumedBefore = this.#resumed.size;
    this.#starts = new Map();

    for (const [{ hearing, judgement }, outcome] of runCycle(heads, options, filing.unready, backfill)) {
      const { entry, queue } = hearing;
      queue.contention.wasSkipped = outcome.kind === 'wait' && judgement.victims.length > 0;
      if (outcome.retrial) queue.contention.retrials[outcome.retrial]++;
      // Heads are judged alone, so one that came earlier in this cycle may have taken the budget. It is then judged again.
      if (outcome.kind !== 'wait' && hearing.overBudget?.(countsOf(judgement), judgement.victims)) {
        this.#bench.journal.stirred.add(queue);
      } else if (outcome.kind === 'reserve') {
        roster.reserve(entry, queue, outcome.assignment, now);
        decisions.push({ kind: 'reserve', workload: entry.facts.key, admission: entry.reservation! });
      } else if (outcome.kind === 'preempt') {
        decisions.push(...this.#preempt(hearing, outcome.victims));
        this.#bench.policies.commitments.claim(hearing, countsOf(judgement));
      } else {
        this.#tell(entry, outcome.verdict);
        if (outcome.verdict.kind !== 'quotaBooked' || judgement.next.length === 0) continue;
        this.#starts.set(entry, judgement.next);
        this.#resumed.add(`${entry.facts.key} ${judgement.next.join()}`);
      }
    }
    if (decisions.length > 0) this.#resumed.clear();
    else if (this.#resumed.size === resumedBefore) return this.#rest();
    return decisions;
  }

  #headOf(queue: Queue, backfill: Backfill | undefined, now: number): Head | undefined {
    queue.contention.wasSkipped = false;
    if (!queue.isActive) return undefined;
    const isLifted = liftedIn(queue);
    const { line, rules } = queue;
    line.reattach();
    if (line.parked.size > 0) {
      const isKept = rules.backfillBy ? backfill?.stillKept(queue, isLifted, now) : undefined;
      line.wake(isLifted, rules.budgets.length > 0 ? this.#orOverBudget(queue, now, isKept) : isKept);
    }
    const head = this.#firstAwake(queue, isLifted, now);
    if (head && rules.backfillBy && queue.peers.length > 1) this.#lookBehind(queue, now);
    return head;
  }

  #orOverBudget(queue: Queue, now: number, isKept: ((batch: Batch) => boolean) | undefined): (batch: Batch) => boolean {
    const { policies } = this.#bench;
    const fitsAt = policies.commitments.stillOver(queue, now);
    return (batch) => {
      if (batch.verdict?.kind !== 'overBudget') return isKept?.(batch) ?? false;
      const time = fitsAt(batch.first, batch.verdict);
      if (time !== undefined) policies.remind(queue, time);
      return time !== undefined;
    };
  }

  /** A reserved start binds other queues, so it must be known while those ahead of it in its own are still being admitted. */
  #lookBehind(queue: Queue, now: number): void {
    const { batches, parked } = queue.line;
    for (const batch of batches.values())
      if (!batch.isJudged && !parked.has(batch)) this.#judge(batch.first, queue, now);
  }

  /** The first Workload that can compete. Those before it are parked now, so that they cost their queue no turn. */
  #firstAwake(queue: Queue, isLifted: LiftTest, now: number): Head | undefined {
    for (let entry = queue.line.head; entry; entry = queue.line.head) {
      const batch = entry.batch!;
      if (batch.verdict?.kind !== 'awaitingMinRuntime' && isBlockedAgain(batch, isLifted)) {
        this.#park(entry, batch.verdict!, batch.blockers);
        continue;
      }
      const head = this.#judge(entry, queue, now);
      if (head || (queue.isStrict && !queue.line.parked.has(batch))) return head;
    }
    return undefined;
  }

  /** Returns the Workload as a head if it can compete. If not, it is parked, unless it holds up its queue. */
  #judge(entry: Entry, queue: Queue, now: number): Head | undefined {
    const { options, journal, policies } = this.#bench;
    const batch = entry.batch!;
    const hearing = hearingOf(entry, queue, this.#bench, now);
    journal.hearings++;
    batch.isJudged = true;
    const judgement = namingProtected(hearing, judgeThoroughly(hearing, this.#starts.get(entry)), judgeThoroughly);
    const { assignment, verdict } = judgement;
    if (verdict?.kind === 'awaitingMinRuntime') policies.remind(queue, nextExposure(queue, now));
    if (verdict && policies.commitments.dropClaim(entry)) journal.stirred.add(queue);
    if (verdict?.kind === 'overBudget') return this.#awaitBudget(entry, verdict);
    if (assignment && (queue.isStrict || !verdict)) return { hearing, judgement: { ...judgement, assignment } };
    if (queue.isStrict) return this.#halt(entry, verdict!);
    // Quota comes and goes all the time, and each new verdict is a write to every member of the batch.
    const staysKept =
      batch.verdict === KEPT && queue.rules.backfillBy && verdict!.kind === 'doesNotFit' && isTemporary(verdict);
    this.#park(entry, staysKept ? KEPT : verdict!, blockersOf(entry, queue, options));
    return undefined;
  }

  #backfill(now: number): Backfill | undefined {
    const queues = this.#queues.filter(({ rules, isActive }) => rules.backfillBy && isActive);
    if (queues.length === 0) return undefined;
    return new Backfill(queues, (entry, queue) => hearingOf(entry, queue, this.#bench, now));
  }

  /** The first Workload, from this one on, that can compete and would delay no reserved start. */
  #vetted(first: Head, backfill: Backfill): Head | undefined {
    const { queue, now } = first.hearing;
    const isLifted = liftedIn(queue);
    for (let head: Head | undefined = first; head; head = this.#firstAwake(queue, isLifted, now)) {
      const result = backfill.vet(head);
      if ('hearing' in result) return result;
      const { entry } = head.hearing;
      if (queue.isStrict) return this.#halt(entry, KEPT);
      this.#park(entry, KEPT, undefined);
      entry.batch!.request = fixedRequestOf(head);
      const shorter = shortEnough(entry, result, now);
      if (shorter) queue.line.detach(shorter);
    }
    return undefined;
  }

  /** Under StrictFIFO, a head that cannot compete leaves its queue without one. */
  #halt(entry: Entry, verdict: Verdict): undefined {
    this.#tell(entry, verdict);
  }

  /** It holds nobody up, even under StrictFIFO. Near the end of the period it may spend less in it, and then fits. */
  #awaitBudget(entry: Entry, verdict: OverBudget): undefined {
    this.#bench.policies.remind(entry.queue!, verdict.until - verdict.affordable);
    this.#park(entry, verdict, undefined);
  }

  #park(entry: Entry, verdict: Verdict, blockers: Blockers): void {
    const batch = entry.batch!;
    this.#tell(entry, verdict);
    if (!isSameVerdict(batch.verdict, verdict)) for (const member of batch.members.items) this.#tell(member, verdict);
    batch.verdict = verdict;
    entry.queue!.line.park(batch, blockers);
  }

  #preempt({ entry, queue }: Hearing, victims: readonly Victim[]): Decision[] {
    if (!queue.isStrict) queue.line.favor(entry);
    this.#tell(entry, { kind: 'awaitingVictims' });
    for (const { holder } of victims) (entry.displaced ??= new Set<string>()).add(holder.facts.key);
    const preemptor = { key: entry.facts.key, uid: entry.facts.uid, clusterQueue: queue.name };
    return victims
      .filter(({ holder }) => !holder.isEvicted)
      .map(({ holder, reason }) => {
        holder.preemption = { reason, preemptor };
        queue.repeats.note(entry, holder);
        this.#bench.journal.noteWorkload(holder);
        return { kind: 'preempt', workload: holder.facts.key, reason, preemptor };
      });
  }

  /** Gives a reason to every Workload that was not judged itself. */
  #rest(): undefined {
    for (const { line, name, isActive } of this.#queues) {
      if (!isActive || line.unexplained.size === 0) continue;
      const ofHead = line.head?.verdict;
      const behind: Verdict =
        ofHead?.kind === 'waitingForPodsReady' ? ofHead : { kind: 'behindHead', clusterQueue: name };
      for (const entry of line.unexplained) {
        const batch = entry.batch!;
        if (!line.parked.has(batch)) batch.verdict = undefined;
        this.#tell(entry, batch.verdict ?? behind);
      }
    }
    for (const queue of this.#queues) if (queue === queue.peers[0]) tellOfPods(queue.peers, this.#bench.journal);
    return undefined;
  }

  #tell(entry: Entry, verdict: Verdict): void {
    if (!isSameVerdict(entry.verdict, verdict)) this.#bench.journal.noteWorkload(entry);
    entry.verdict = verdict;
    entry.localQueue.queue!.line.unexplained.delete(entry);
  }
}
