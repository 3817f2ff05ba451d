import { getOrCreate } from '../../../base/maps.ts';
import { byPreemptionOrder } from '../../model/allocation.ts';
import type { ClusterQueueState } from '../../model/cluster-queue.ts';
import type { PolicyHost } from '../../model/policy.ts';
import type { ReservedWorkload } from '../../model/workload-info.ts';
import type { QuotaNode, Tree } from '../../quota/tree.ts';
import type { NodeRules } from '../../topology/nodes/eligibility.ts';
import { forEachDomain, type NodeUsage } from '../../topology/nodes/usage.ts';
import type { Calendar } from './calendar.ts';
import { limitsAt, poolsOf, type Limit, type Pools } from './limits.ts';
import { beginningAt, layOut, nameOf, type Opening, type Window } from './openings.ts';
import { Outlook, type Ahead } from './outlook.ts';
import { impose } from './present.ts';
import { binds, type Run } from './runs.ts';
import { isUnder, setAsideBy, SubtreeQuotas, type SetAside, type Unmet } from './set-aside.ts';

/** The windows of one cohort tree. A new one is made whenever the tree is rebuilt, which a window's opening or closing asks for. */
export class TreeWindows {
  readonly queues: readonly ClusterQueueState[];
  readonly quotas: SubtreeQuotas;
  /** For each Reservation whose target is in the tree. */
  readonly outcomes = new Map<Calendar, Unmet | { readonly setAside: SetAside; readonly windows: readonly Window[] }>();
  readonly present: Opening;
  readonly limits: readonly Limit[];
  readonly pools: Pools;
  /** Whether some pool has several queues. That of one queue is all its own, however much of it is used. */
  readonly hasSharedPool: boolean;
  readonly ahead: readonly Ahead[];
  /** Made when the first Workload is tried, and kept up to date from then on. */
  knownOutlook: Outlook | undefined;
  readonly #hoarders: readonly QuotaNode[];
  /** Of each Reservation of nodes, the window that is open and the next. */
  readonly #ofNodes: readonly Window[];
  readonly #nodeRules = new Map<string, NodeRules>();
  readonly #serial: number;
  #holders: { readonly version: number; readonly all: readonly ReservedWorkload[] } | undefined;

  /** `targets` has the oldest Reservation first. `serial` tells this from every earlier one. */
  constructor(tree: Tree, targets: ReadonlyMap<Calendar, QuotaNode>, host: PolicyHost, now: number, serial: number) {
    const leaves = tree.nodes.filter(({ kind }) => kind === 'ClusterQueue');
    this.queues = leaves.flatMap(({ name }) => host.queues.get(name) ?? []);
    this.quotas = new SubtreeQuotas(tree);
    this.#serial = serial;
    this.#hoarders = leaves.filter(({ quotas }) => quotas.values().some((each) => each.lendingLimit !== undefined));
    const byReservation: (readonly Window[])[] = [];
    for (const [calendar, target] of targets) {
      const setAside = setAsideBy(calendar, target, this.quotas, host);
      const windows = 'reason' in setAside ? [] : calendar.spans.map(({ start, end }) => ({ start, end, setAside }));
      this.outcomes.set(calendar, 'reason' in setAside ? setAside : { setAside, windows });
      byReservation.push(windows);
    }
    const [present, ...later] = layOut(byReservation.flat(), this.quotas, now);
    this.present = present;
    this.limits = this.limitsAt(present);
    this.pools = poolsOf(present.windows);
    this.hasSharedPool = present.windows.some(({ setAside }) => setAside.named.size > 1);
    this.ahead = later.map((opening) => ({
      time: opening.time,
      windows: opening.windows,
      beginning: beginningAt(opening),
      limits: this.limitsAt(opening),
      pools: poolsOf(opening.windows),
    }));
    this.#ofNodes = byReservation.flatMap((windows) =>
      windows.filter(({ unmet, setAside }) => !unmet && setAside.nodes.size > 0).slice(0, 2),
    );
    impose(leaves, { windows: present.windows, limits: this.limits, pools: this.pools }, this.quotas);
  }

  get outlook(): Outlook {
    return (this.knownOutlook ??= new Outlook(this.ahead, this.queues));
  }

  get hasNodes(): boolean {
    return this.#ofNodes.length > 0;
  }

  /** All that hold quota, in the order in which they are preempted. */
  get holders(): readonly ReservedWorkload[] {
    const version = this.queues[0]?.tree.version ?? 0;
    if (this.#holders?.version === version) return this.#holders.all;
    const all = this.queues.flatMap(({ reserved }) => [...reserved]);
    all.sort((a, b) => (a.allocation && b.allocation ? byPreemptionOrder(a.allocation, b.allocation) : 0));
    return (this.#holders = { version, all }).all;
  }

  limitsAt(opening: Opening): Limit[] {
    return limitsAt(opening, this.quotas, this.#hoarders);
  }

  isOpen({ start }: Window): boolean {
    return start <= this.present.time;
  }

  /** The windows off whose nodes the run must stay. A drain leaves one that has begun its choice, or a failed node would stop it. */
  closedTo(run: Run, hasBegun = run.workload.facts.isAdmitted): Window[] {
    return this.#ofNodes.filter((window) => {
      const { target, named, calendar } = window.setAside;
      if (!isUnder(run.queue, target) || named.has(run.queue)) return false;
      return this.isOpen(window) ? run.start < window.end : (!hasBegun || calendar.evicts) && binds(window, run);
    });
  }

  /** The first of those that has any of these nodes. */
  closedAmong(nodes: NodeUsage, run: Run): Window | undefined {
    if (nodes.length === 0 || !this.hasNodes) return undefined;
    const leaves = new Set<string>();
    forEachDomain(nodes, (leaf) => leaves.add(leaf));
    const closed = this.closedTo(run, false).filter(({ setAside }) => !leaves.isDisjointFrom(setAside.leaves));
    return closed.sort((a, b) => a.start - b.start)[0];
  }

  nodeRulesFor(run: Run): NodeRules | undefined {
    const closed = this.closedTo(run);
    // A named queue fills its own nodes first, which leaves the rest to the others.
    const own = this.#ofNodes.filter((window) => this.isOpen(window) && window.setAside.named.has(run.queue));
    if (closed.length + own.length === 0) return undefined;
    const id = [this.#serial, closed.map(nameOf), own.map(nameOf)].join(' ');
    const nodesOf = (windows: readonly Window[]): Set<string> =>
      new Set(windows.flatMap(({ setAside }) => [...setAside.nodes]));
    return getOrCreate(this.#nodeRules, id, () => ({
      id,
      closed: nodesOf(closed),
      closedBy: 'a Reservation',
      preferred: nodesOf(own),
    }));
  }
}
