import type { Starts } from '../flavors/assign.ts';
import type { Victim } from '../preemption/clearing.ts';
import { blockersOf, wakeUnblocked } from '../queueing/sleep.ts';
import { actualUsage } from '../quota/usage.ts';
import { runCycle, type Head } from './cycle.ts';
import type { Entry } from './entry.ts';
import type { Filing } from './filing.ts';
import { judgeThoroughly, type Hearing } from './hearing.ts';
import type { Journal } from './journal.ts';
import type { Lodging } from './lodging.ts';
import type { SchedulerOptions } from './options.ts';
import type { Queue } from './queue.ts';
import type { Roster } from './roster.ts';
import type { Decision } from './standing.ts';
import { isSameVerdict, type Verdict } from './verdict.ts';

export interface Workbench {
  readonly options: SchedulerOptions;
  readonly filing: Filing;
  readonly roster: Roster;
  readonly journal: Journal;
  readonly lodging: Lodging;
}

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
    const heads = this.#queues.map((queue) => this.#headOf(queue)).filter((head) => head !== undefined);
    const decisions: Decision[] = [];
    const resumedBefore = this.#resumed.size;
    this.#starts = new Map();

    for (const [{ hearing, judgement }, outcome] of runCycle(heads, options, filing.unready)) {
      const { entry, queue } = hearing;
      queue.contention.wasSkipped = outcome.kind === 'wait' && judgement.victims.length > 0;
      if (outcome.retrial) queue.contention.retrials[outcome.retrial]++;
      if (outcome.kind === 'reserve') {
        roster.reserve(entry, queue, outcome.assignment, now);
        decisions.push({ kind: 'reserve', workload: entry.facts.key, admission: entry.reservation! });
      } else if (outcome.kind === 'preempt') {
        decisions.push(...this.#preempt(hearing, outcome.victims));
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

  /** The first Workload that can compete. Those before it are parked now, so that they cost their queue no turn. */
  #headOf(queue: Queue): Head | undefined {
    const {
      options,
      filing,
      lodging: { ground, precedents },
    } = this.#bench;
    queue.contention.wasSkipped = false;
    if (!queue.isActive) return undefined;
    wakeUnblocked(queue);
    for (let entry = queue.line.head; entry; entry = queue.line.head) {
      const hearing = {
        entry,
        queue,
        usage: actualUsage,
        ground,
        precedents,
        options,
        predecessor: filing.predecessorOf(entry, queue),
      };
      this.#bench.journal.hearings++;
      const judgement = judgeThoroughly(hearing, this.#starts.get(entry));
      const { assignment, verdict } = judgement;
      const isStrict = queue.spec.queueingStrategy === 'StrictFIFO';
      if (assignment && (isStrict || !verdict)) return { hearing, judgement: { ...judgement, assignment } };
      this.#tell(entry, verdict!);
      if (isStrict) return undefined;
      const batch = entry.batch!;
      if (!isSameVerdict(batch.verdict, verdict!))
        for (const member of batch.members.items) this.#tell(member, verdict!);
      batch.verdict = verdict;
      queue.line.park(batch, blockersOf(entry, queue, options));
    }
    return undefined;
  }

  #preempt({ entry, queue }: Hearing, victims: readonly Victim[]): Decision[] {
    if (queue.spec.queueingStrategy === 'BestEffortFIFO') queue.line.favor(entry);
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
    return undefined;
  }

  #tell(entry: Entry, verdict: Verdict): void {
    if (!isSameVerdict(entry.verdict, verdict)) this.#bench.journal.noteWorkload(entry);
    entry.verdict = verdict;
    entry.localQueue.queue!.line.unexplained.delete(entry);
  }
}
