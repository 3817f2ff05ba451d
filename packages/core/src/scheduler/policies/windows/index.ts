// Reservations: quota or nodes that are set aside in windows of time. The code says "window" and "set aside" throughout,
// since elsewhere in the scheduler a reservation is the quota that one Workload has been given.
import { timestamp, type Reservation, type ReservationStatus } from '@sluice/api';
import { ascending } from '../../../base/compare.ts';
import { sameJson } from '../../../base/json.ts';
import { setOrDelete } from '../../../base/maps.ts';
import type { AdmissionAttempt, Assignment, Nomination, Victim } from '../../model/attempt.ts';
import type { ClusterQueueState } from '../../model/cluster-queue.ts';
import type { EquivalenceClass } from '../../model/equivalence-class.ts';
import type {
  CycleHooks,
  ExtensionLimit,
  Policy,
  PolicyEviction,
  PolicyHooks,
  PolicyHost,
} from '../../model/policy.ts';
import { FOR_RESERVATION } from '../../model/standing.ts';
import { endOf, grantedTo, timeLeftOf } from '../../model/time-limit.ts';
import type { Verdict } from '../../model/waiting-reasons.ts';
import type { ReservedWorkload, WorkloadInfo } from '../../model/workload-info.ts';
import { amountIn, totalOf } from '../../quota/flavor-resources.ts';
import type { QuotaNode, Tree } from '../../quota/tree.ts';
import { free, plannedUsage } from '../../quota/usage.ts';
import { Calendar } from './calendar.ts';
import { Evictor } from './evictions.ts';
import { nominalOf } from './limits.ts';
import { nameOf } from './openings.ts';
import { regrant } from './present.ts';
import { stopTimeOf } from './runs.ts';
import { titleOf } from './set-aside.ts';
import { statusOf } from './status.ts';
import { TreeWindows } from './tree-windows.ts';
import { blameWindow, runOf, verdictAbout, WINDOW_REASONS, windowThatFits, type WindowVerdict } from './verdicts.ts';

export const windows: Policy<WindowVerdict> = { reasons: WINDOW_REASONS, create: (host) => new Windows(host) };

interface InTree {
  readonly windows: TreeWindows;
  readonly evictor: Evictor;
  /** How often a Workload has begun to stop, which frees its part of later windows before it frees any quota. */
  stops: number;
  /** How far the tree had been eased when a class was last held. Unset until one is. */
  heldAt?: WeakMap<EquivalenceClass, number>;
}

class Windows implements PolicyHooks {
  readonly #host: PolicyHost;
  /** The newest stored objects. A Calendar is replaced only when the spec changes. */
  readonly #objects = new Map<string, Reservation>();
  readonly #calendars = new Map<string, Calendar>();
  /** For every ClusterQueue and Cohort of the trees that have a Reservation. */
  readonly #byNode = new WeakMap<QuotaNode, InTree>();
  readonly #byCalendar = new WeakMap<Calendar, TreeWindows>();
  readonly #trees = new Set<InTree>();
  #byTarget: Map<string, Calendar[]> | undefined;
  #now = 0;
  #nextEdge = Infinity;
  #nextLook = Infinity;
  #nodesVersion = -1;
  #serial = 0;

  constructor(host: PolicyHost) {
    this.#host = host;
  }

  onReservation(name: string, object: Reservation | undefined, now: number): void {
    const old = this.#objects.get(name);
    setOrDelete(this.#objects, name, object);
    if (old?.metadata.uid === object?.metadata.uid && sameJson(old?.spec, object?.spec)) return;
    const calendar = object && new Calendar(object, now);
    setOrDelete(this.#calendars, name, calendar);
    this.#byTarget = undefined;
    this.#nextEdge = Math.min(...this.#calendars.values().map(({ nextEdge }) => nextEdge));
    for (const each of [old, object]) if (each) this.#host.rebuild(each.spec.targetRef);
  }

  onTime(now: number): void {
    this.#now = Math.max(this.#now, now);
    if (now < this.#nextEdge) return;
    this.#nextEdge = Infinity;
    for (const calendar of this.#calendars.values()) {
      if (calendar.advance(now)) this.#host.rebuild(calendar.object.spec.targetRef);
      this.#nextEdge = Math.min(this.#nextEdge, calendar.nextEdge);
    }
  }

  beforeCycle(): boolean {
    const { rowsVersion } = this.#host.capacity;
    if (rowsVersion === this.#nodesVersion) return false;
    this.#nodesVersion = rowsVersion;
    for (const { object, spans } of this.#calendars.values())
      if (object.spec.nodeSelector && spans.length > 0) this.#host.rebuild(object.spec.targetRef);
    return false;
  }

  wakeAt(): number {
    return Math.min(this.#nextEdge, this.#nextLook);
  }

  onTreeRebuilt(tree: Tree): void {
    if (this.#calendars.size + this.#trees.size === 0) return;
    const targets = this.#targetsIn(tree);
    const windows =
      targets.size > 0 ? new TreeWindows(tree, targets, this.#host, this.#now, this.#serial++) : undefined;
    const next = windows && { windows, evictor: new Evictor(windows, this.#host.capacity), stops: 0 };
    for (const node of tree.nodes) {
      const old = this.#byNode.get(node);
      if (old) this.#trees.delete(old);
      if (next) this.#byNode.set(node, next);
      else this.#byNode.delete(node);
      const queue = node.kind === 'ClusterQueue' ? this.#host.queues.get(node.name) : undefined;
      if (queue && !old !== !next) this.#host.reclassify(queue);
    }
    if (windows) for (const calendar of targets.keys()) this.#byCalendar.set(calendar, windows);
    if (next?.windows.queues.length) this.#trees.add(next);
    this.#nextLook = Math.min(...this.#trees.values().map(({ evictor }) => evictor.lookAt));
  }

  /** Whether a window bears on a run depends on how long it is, and how long it takes to stop. */
  classKey(workload: WorkloadInfo, queue: ClusterQueueState): string | undefined {
    return this.#of(queue) && `${timeLeftOf(workload)}+${workload.facts.gracePeriod}`;
  }

  readonly nodeRules: PolicyHooks['nodeRules'] = (attempt) => {
    const windows = this.#of(attempt.queue)?.windows;
    return windows?.hasNodes ? windows.nodeRulesFor(runOf(attempt)) : undefined;
  };

  vetoAssignment(attempt: AdmissionAttempt, assignment: Assignment, victims: readonly Victim[]): Verdict | undefined {
    const { queue, predecessor } = attempt;
    const windows = this.#of(queue)?.windows;
    if (!windows) return undefined;
    const stopping = victims.map(({ allocation }) => allocation.workload);
    const leaving = stopping.filter((victim) => victim.queue?.tree === queue.tree);
    // Victims would have stopped for nothing if the run no longer ended in time once they have.
    const delay = stopping.reduce((most, victim) => Math.max(most, stopTimeOf(victim)), 0);
    const run = runOf(attempt, delay);
    let charges = assignment.request;
    if (predecessor) {
      // A slice takes over all that its predecessor holds, and is judged only where it asks for more.
      const all = totalOf(assignment.podSets.map((podSet) => podSet.charges));
      charges = all.filter(({ flavorResource }) => amountIn(assignment.request, flavorResource) > 0n);
      leaving.push(predecessor);
    }
    const bar =
      (windows.ahead.length > 0 ? windows.outlook.barOf(run, queue, charges, leaving) : undefined) ??
      (assignment.topology && windows.closedAmong(assignment.topology.taken, run));
    return bar && verdictAbout('heldForWindow', bar);
  }

  /** More time must not carry a run into a window that it would not have been let into. */
  limitsOfExtension(workload: ReservedWorkload, now: number): ExtensionLimit[] {
    const { queue, charges } = workload.quota;
    const windows = this.#of(queue)?.windows;
    if (!windows) return [];
    const run = { workload, queue: queue.node, start: now, length: Number.MAX_SAFE_INTEGER };
    const nodes = this.#host.capacity.usageOf(workload.facts.key);
    const bars = [windows.outlook.barOf(run, queue, charges, [workload]), windows.closedAmong(nodes, run)];
    const end = endOf(workload) - grantedTo(workload);
    return bars
      .filter((bar) => bar !== undefined)
      .map((bar) => ({
        most: bar.start - end,
        reason: FOR_RESERVATION,
        message: `it would be in the way of Reservation ${nameOf(bar)} from ${timestamp(bar.start)}`,
      }));
  }

  explain(attempt: AdmissionAttempt, { verdict }: Nomination): Verdict | undefined {
    const windows = this.#of(attempt.queue)?.windows;
    return windows && verdict?.kind === 'doesNotFit' ? blameWindow(attempt, verdict.fitFailure, windows) : undefined;
  }

  fitsLater(attempt: AdmissionAttempt): boolean {
    const windows = this.#of(attempt.queue)?.windows;
    return windows !== undefined && windowThatFits(attempt, windows) !== undefined;
  }

  /** A drain stops nothing, so what it sets aside gives a named queue no right to preempt those that are still in its way. */
  readonly protects = (candidate: ReservedWorkload, { workload, queue }: AdmissionAttempt): boolean => {
    const open = this.#of(queue)?.windows.present.windows;
    if (!open || candidate.quota.queue === queue || candidate.isEvicted || candidate.facts.hasEnded) return false;
    return open.some(
      ({ start, setAside: { calendar, named, charges } }) =>
        !calendar.evicts &&
        named.has(queue.node) &&
        candidate.quota.since <= Math.max(start, calendar.createdAt) &&
        charges.some(({ flavorResource }) => {
          const { resource } = flavorResource;
          const demand = workload.shape.podSetInfos.reduce(
            (sum, { podSet, perPod }) => sum + BigInt(podSet.count) * (perPod.get(resource) ?? 0n),
            queue.node.cell(flavorResource).planned,
          );
          const isOverdrawn = free(plannedUsage, candidate.quota.queue.node.cell(flavorResource)) < 0n;
          return isOverdrawn && demand > nominalOf(queue.node, flavorResource);
        }),
    );
  };

  onRejected({ workload: { eqClass }, queue }: AdmissionAttempt, verdict: Verdict): undefined {
    const tree = eqClass && waitsForEdge(verdict) ? this.#of(queue) : undefined;
    if (eqClass && tree) (tree.heldAt ??= new WeakMap()).set(eqClass, easingOf(queue, tree));
  }

  /** Only the end of another Workload can let in a class that was held. Those of other trees free nodes unnoticed. */
  startCycle(queues: readonly ClusterQueueState[]): CycleHooks | undefined {
    // With `blockAdmission` a cycle has the queues of all trees.
    const [first] = queues;
    const hasHeld = this.#host.options.blockAdmission ? this.#trees.size > 0 : first && this.#of(first)?.heldAt;
    return hasHeld ? this.#cycleHooks : undefined;
  }

  readonly #cycleHooks: CycleHooks = {
    keepsInadmissible: (queue) => {
      const tree = this.#of(queue);
      if (!tree || queue.topologies.size > 0) return undefined;
      return (eqClass) => waitsForEdge(eqClass.verdict) && tree.heldAt?.get(eqClass) === easingOf(queue, tree);
    },
  };

  onUsage(workload: ReservedWorkload, sign: 1 | -1): void {
    const tree = this.#of(workload.quota.queue);
    if (!tree) return;
    tree.windows.knownOutlook?.count(workload, sign);
    if (sign < 0) return;
    if (workload.isEvicted) tree.stops++;
    tree.evictor.note(workload);
    this.#nextLook = Math.min(this.#nextLook, tree.evictor.lookAt);
  }

  onPlannedUsage(queue: ClusterQueueState): void {
    const windows = this.#of(queue)?.windows;
    if (!windows?.hasSharedPool) return;
    const { pools } = windows;
    for (const [flavorResource, all] of pools) {
      const isShared = all.some(({ queues }) => queues.has(queue.node));
      for (const { name } of isShared ? regrant(pools, flavorResource) : []) {
        const other = this.#host.queues.get(name);
        if (other) this.#host.refresh(other);
      }
    }
  }

  evictions(now: number): PolicyEviction[] | undefined {
    if (now < this.#nextLook) return undefined;
    const evictors = Array.from(this.#trees, ({ evictor }) => evictor);
    const due = evictors.flatMap((evictor) => (evictor.lookAt <= now ? evictor.due(now) : []));
    this.#nextLook = Math.min(...evictors.map(({ lookAt }) => lookAt));
    return due;
  }

  reportReservation(name: string, now: number): ReservationStatus | undefined {
    const [object, calendar] = [this.#objects.get(name), this.#calendars.get(name)];
    if (!object || !calendar) return undefined;
    const tree = this.#host.has(object.spec.targetRef) ? this.#byCalendar.get(calendar) : undefined;
    return statusOf(object, calendar, tree, this.#host.capacity, now);
  }

  causeOfWake(queue: ClusterQueueState, now: number): string | undefined {
    const calendars = this.#of(queue)?.windows.outcomes.keys();
    const { name, spans } = calendars?.find(({ lastEdge }) => lastEdge === now) ?? {};
    return name && `the window of Reservation ${name} ${spans?.[0]?.start === now ? 'opens' : 'closes'}`;
  }

  #of({ node }: ClusterQueueState): InTree | undefined {
    return this.#trees.size > 0 ? this.#byNode.get(node) : undefined;
  }

  /** The oldest first. One that has no window left is of no concern to the tree. */
  #targetsIn({ nodes }: Tree): Map<Calendar, QuotaNode> {
    const byTarget = (this.#byTarget ??= Map.groupBy(this.#calendars.values(), ({ object }) =>
      titleOf(object.spec.targetRef),
    ));
    const found = nodes.flatMap((node) => (byTarget.get(titleOf(node)) ?? []).map((each) => [each, node] as const));
    const current = found.filter(
      ([{ spans, lastEdge }, node]) => (spans.length > 0 || lastEdge === this.#now) && this.#host.has(node),
    );
    return new Map(current.sort(([a], [b]) => a.createdAt - b.createdAt || ascending(a.name, b.name)));
  }
}

const easingOf = ({ tree }: ClusterQueueState, { stops }: InTree): number => tree.releases.quota + stops;

const waitsForEdge = (verdict: Verdict | undefined): boolean =>
  verdict?.kind === 'heldForWindow' || verdict?.kind === 'awaitingWindow';
