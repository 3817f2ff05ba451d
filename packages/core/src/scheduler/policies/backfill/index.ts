import type { Assignment } from '../../admission/flavors/assign.ts';
import type { Batch } from '../../model/pending-queue.ts';
import { bySeniority } from '../../model/order.ts';
import { isBlockedAgain, type Blocker, type LiftTest } from '../../admission/blockers.ts';
import { actualUsage, fitsAll } from '../../quota/usage.ts';
import { goesFirst, type Head } from '../../cycle/book.ts';
import type { Entry } from '../../model/workload-info.ts';
import { judgeThoroughly, type Hearing } from '../../admission/nominate.ts';
import type { Queue } from '../../model/cluster-queue.ts';
import { earliestStart, isTemporary, reserveStart, type ReservedStart } from './reserved-start.ts';
import { timeLeftOf } from '../../model/time-limit.ts';

/** A head that would delay a reserved start, and when it would have to end so as not to. */
export interface Delay {
  readonly deadline: number;
}

/** The reserved starts of some queues for one cycle. Each is worked out only once a Workload could pass it. */
export class Backfill {
  readonly #queues: readonly Queue[];
  readonly #hear: (entry: Entry, queue: Queue) => Hearing;
  readonly #starts = new Map<Queue, ReservedStart | undefined>();
  /** The starts that each vetted head would still be running at. */
  readonly #outlasted = new Map<Entry, ReservedStart[]>();

  constructor(queues: readonly Queue[], hear: (entry: Entry, queue: Queue) => Hearing) {
    this.#queues = queues;
    this.#hear = hear;
  }

  /** The head as it may compete: as it is, or on other flavors or nodes. */
  vet(head: Head): Head | Delay {
    const { hearing, judgement } = head;
    if (judgement.verdict) return head;
    const end = hearing.now + timeLeftOf(hearing.entry);
    const outlasted = this.#binding(head).filter(({ time }) => end > time || end === Infinity);
    this.#outlasted.set(hearing.entry, outlasted);
    const delayed = outlasted.filter((start) => !start.leavesRoomFor(hearing.queue, judgement.assignment));
    if (delayed.length === 0) return head;
    return elsewhere(head, outlasted) ?? { deadline: Math.min(...delayed.map(({ time }) => time)) };
  }

  /** Heads are vetted one by one, so each that wins must still leave room beside those that won before it. */
  book({ entry, queue }: Hearing, assignment: Assignment): boolean {
    const outlasted = this.#outlasted.get(entry) ?? [];
    if (!outlasted.every((start) => start.leavesRoomFor(queue, assignment))) return false;
    for (const start of outlasted) start.book(queue, assignment);
    return true;
  }

  /**
   * Tells which batches would only be kept back again if they woke. In a long line there are many, in every cycle.
   * It can tell only while the first in line sleeps on, since whose start is reserved is then known before any is judged.
   */
  stillKept(queue: Queue, isLifted: LiftTest, now: number): ((batch: Batch) => boolean) | undefined {
    const { line, node } = queue;
    const first = line.firstParked((batch) => isTemporary(batch.verdict) || !isBlockedAgain(batch, isLifted));
    if (!first || !isBlockedAgain(first, isLifted)) return undefined;
    if (line.head && line.compare(line.head, first.first) < 0) return undefined;
    let start: ReservedStart | undefined | null = null;
    return ({ request, shortest }) => {
      if (!request) return false;
      if (!request.every(isLifted)) return true;
      if (start === null) {
        start = earliestStart(this.#hear(first.first, queue), first);
        if (start) this.#starts.set(queue, start);
      }
      if (!start || now + shortest <= start.time) return false;
      return fitsAll(actualUsage, node, request) && !start.leavesRoomFor(queue, { request });
    };
  }

  /** A start binds those behind it in its own queue, and those borrowers of other queues that it would beat. */
  #binding(head: Head): ReservedStart[] {
    const { entry, queue } = head.hearing;
    const borrows = head.judgement.assignment.level > 0;
    return this.#queues.flatMap((other) => {
      const start = other === queue || (borrows && other.peers === queue.peers) ? this.#startIn(other) : undefined;
      if (!start) return [];
      if (other === queue) return queue.line.compare(start.head.hearing.entry, entry) < 0 ? start : [];
      // One that is itself held back only by another's start binds no stranger, or two could wait for each other.
      return start.time > -Infinity && goesFirst(start.head, head) ? start : [];
    });
  }

  #startIn(queue: Queue): ReservedStart | undefined {
    if (!this.#starts.has(queue)) this.#starts.set(queue, reserveStart(queue, this.#hear));
    return this.#starts.get(queue);
  }
}

function hasChoice({ hearing: { queue, entry }, judgement }: Head): boolean {
  return (
    judgement.assignment.siting !== undefined ||
    queue.groups.some(({ offers }) => offers.length > 1) ||
    entry.shape.demands.some(({ podSet }) => podSet.minCount !== undefined)
  );
}

/** What a head asks for, if that is the same whatever is in use. */
export function fixedRequestOf(head: Head): Blocker[] | undefined {
  const { priority, replaces } = head.hearing.entry.facts;
  if (replaces || hasChoice(head)) return undefined;
  return head.judgement.assignment.request
    .filter(({ amount }) => amount > 0n)
    .map(({ pair, amount }) => ({ pair, amount, priority }));
}

function elsewhere(head: Head, starts: readonly ReservedStart[]): Head | undefined {
  const { hearing } = head;
  if (!hasChoice(head)) return undefined;
  const narrowed = starts.reduce((wider, start) => start.narrow(wider), hearing);
  const { assignment, verdict, victims } = judgeThoroughly(narrowed);
  if (!assignment || verdict || victims.length > 0) return undefined;
  return { hearing, judgement: { assignment, victims, next: [] } };
}

/** The oldest Workload of the entry's batch that would end by the deadline. */
export function shortEnough({ batch }: Entry, { deadline }: Delay, now: number): Entry | undefined {
  const endsInTime = (timeLeft: number): boolean => timeLeft < Infinity && now + timeLeft <= deadline;
  if (!batch || !endsInTime(batch.shortest)) return undefined;
  let oldest: Entry | undefined;
  batch.shortest = Infinity;
  for (const member of batch.members.items) {
    const timeLeft = timeLeftOf(member);
    batch.shortest = Math.min(batch.shortest, timeLeft);
    if (endsInTime(timeLeft) && (!oldest || bySeniority(member, oldest) < 0)) oldest = member;
  }
  return oldest;
}
