import type { Assignment } from '../../admission/flavors/assign.ts';
import { remedyFor } from '../../model/fit-failure.ts';
import type { Batch } from '../../model/pending-queue.ts';
import { ascending } from '../../model/order.ts';
import { fits, fitsAll, Overlay, type Usage } from '../../quota/usage.ts';
import { larger } from '../../../base/amounts.ts';
import type { Head } from '../../cycle/book.ts';
import type { Entry, Holder } from '../../model/workload-info.ts';
import { judgeThoroughly, type Hearing } from '../../admission/nominate.ts';
import type { Queue } from '../../model/cluster-queue.ts';
import type { Verdict } from '../../model/waiting-reasons.ts';
import { hasRoomFor, type Ground } from '../../topology/placement/place.ts';
import type { RoomView } from '../../topology/nodes/ledger.ts';
import { Trial } from '../../topology/nodes/overlay.ts';
import { endOf } from '../../model/time-limit.ts';

/** When a waiting Workload fits at the latest, and what it leaves for others then. It holds until usage changes. */
export class ReservedStart {
  readonly head: Head;
  /** Infinity if it waits for Workloads that have no time limit, and -Infinity if it fits already. */
  readonly time: number;
  readonly #usage: Overlay;
  readonly #ground: Ground & { readonly view: Trial };

  constructor(head: Head, time: number, usage: Overlay, view: Trial) {
    this.head = head;
    this.time = time;
    this.#usage = usage;
    this.#ground = { ...head.hearing.ground, view };
    this.book(head.hearing.queue, head.judgement.assignment);
  }

  /** Whether a Workload that still runs at the reserved time leaves it all that it needs. */
  leavesRoomFor({ node }: Queue, { request, siting }: Pick<Assignment, 'request' | 'siting'>): boolean {
    const { hearing, judgement } = this.head;
    const reserved = judgement.assignment.request;
    const keepsReserved = (): boolean => {
      const without = new Overlay(this.#usage).add(node, request).remove(hearing.queue.node, reserved);
      const shared = reserved.filter(({ pair }) => request.some((charge) => charge.pair === pair));
      return fitsAll(without, hearing.queue.node, shared);
    };
    const hasQuota = node === hearing.queue.node ? fitsAll(this.#usage, node, request) : keepsReserved();
    return hasQuota && (!siting || hasRoomFor(siting.taken, this.#ground));
  }

  book({ node }: Queue, { request, siting }: Assignment): void {
    this.#usage.add(node, request);
    if (siting) this.#ground.view.add(siting.taken);
  }

  /** A hearing in which only that is free which is also left at the reserved time. */
  narrow(hearing: Hearing): Hearing {
    const usage: Usage = { used: (cell) => larger(hearing.usage.used(cell), this.#usage.used(cell)) };
    const view = lesserOf(hearing.ground.view, this.#ground.view);
    return { ...hearing, usage, ground: { ...hearing.ground, view }, precedents: undefined };
  }
}

function lesserOf(a: RoomView, b: RoomView): RoomView {
  return {
    accountsAt: (site) => a.accountsAt(site),
    rivalsOf: (traits, namespaces) => [...a.rivalsOf(traits, namespaces), ...b.rivalsOf(traits, namespaces)],
    column(resource) {
      const other = b.column(resource);
      return a.column(resource).map((room, row) => Math.min(room, other[row]!));
    },
  };
}

/** Whether the end of other Workloads could lift the verdict. */
export function isTemporary(verdict: Verdict | undefined): boolean {
  if (verdict?.kind !== 'doesNotFit')
    return verdict?.kind === 'keptForReservedStart' || verdict?.kind === 'awaitingMinRuntime';
  return verdict.misfit.obstacles.some((obstacle) => remedyFor(obstacle) === 'releaseQuota');
}

/** The start of the first Workload in line that did not fit, passing over those that never will. */
export function reserveStart(queue: Queue, hear: (entry: Entry, queue: Queue) => Hearing): ReservedStart | undefined {
  const hopeless = new Set<Batch>();
  for (;;) {
    const first = queue.line.firstParked((batch) => isTemporary(batch.verdict) && !hopeless.has(batch));
    const start = first && earliestStart(hear(first.first, queue), first);
    if (!first || start) return start;
    hopeless.add(first);
  }
}

/** Lets the Workloads of the tree end, each at its time limit, until this one fits. */
export function earliestStart(present: Hearing, { blockers }: Batch): ReservedStart | undefined {
  const { queue, ground } = present;
  const [usage, view, gone] = [new Overlay(present.usage), new Trial(ground.view), new Set<Holder>()];
  const hearing: Hearing = { ...present, usage, ground: { ...ground, view }, precedents: undefined, gone };
  const move = ({ holding, facts }: Holder, way: 'add' | 'remove'): void => {
    usage[way](holding.queue.node, holding.charges);
    view[way](ground.room.footprintOf(facts.key));
  };
  const tryNow = (): Head | undefined => {
    if (blockers && !blockers.some(({ pair, amount }) => fits(usage, queue.node.cell(pair), amount))) return undefined;
    const { assignment, verdict, ...rest } = judgeThoroughly(hearing);
    return assignment && !verdict ? { hearing: present, judgement: { ...rest, assignment } } : undefined;
  };

  const endings = queue.holdersInTree
    .filter((holder) => holder !== present.predecessor)
    .map((holder) => ({ holder, end: endOf(holder) }))
    .sort((a, b) => ascending(a.end, b.end));
  let [head, time] = [tryNow(), -Infinity];
  for (const [index, { holder, end }] of endings.entries()) {
    if (head) break;
    move(holder, 'remove');
    gone.add(holder);
    if (endings[index + 1]?.end !== end) [head, time] = [tryNow(), end];
  }
  // If new Workloads without a limit could take the place of the old ones, the start would never come.
  if (time === Infinity) for (const { holder, end } of endings) if (end === Infinity) move(holder, 'add');
  return head && new ReservedStart(head, time, usage, view);
}
