import { defined, holdsQuota, isTrue, keyOf, type Admission, type Workload } from '@sluice/api';
import { sameJson } from '../../base/json.ts';
import { setOrDelete } from '../../base/maps.ts';
import { PlacementCache } from '../model/placement-cache.ts';
import type { Shape } from '../model/shapes.ts';
import type { WorkloadInfo } from '../model/workload-info.ts';
import { hasTopologyAssignment, nodeUsageOf, type SizedPodSet } from '../topology/admitted.ts';
import { NodeCapacity, type CapacityChange } from '../topology/nodes/capacity.ts';
import type { NodeRules } from '../topology/nodes/eligibility.ts';
import { sameAmounts } from '../topology/nodes/nodes.ts';
import type { BoundPod } from '../topology/nodes/pods.ts';
import { subtractUsage, type NodeUsage } from '../topology/nodes/usage.ts';
import type { TopologyOptions } from '../topology/options.ts';
import type { PlacementContext } from '../topology/placement/place.ts';
import type { PodFindings } from '../topology/repair/findings.ts';
import { SecondPass } from '../topology/repair/second-pass.ts';
import { SharedLeaves } from './shared-leaves.ts';

/** What a Workload's node usage was last computed from. */
interface UsageSource {
  readonly lineage: string;
  readonly admission: Admission;
  /** The admission of the slice that replaces this one, until that is stored. */
  readonly handedOver: Admission | undefined;
  readonly shape: Shape;
}

/** Pods end all the time in a large cluster, so their ends requeue Workloads at most this often. */
const POD_REQUEUE_INTERVAL_MS = 1000;

/** Keeps node usage in step with the quota that Workloads hold, and owns their second passes. */
export class TopologyCache {
  readonly capacity: NodeCapacity = new NodeCapacity(
    (flavor, change) => {
      this.#changes[change].add(flavor);
      this.#sharedLeaves.noteChange(change);
      this.#arePlacementsStale ||= change !== 'workloadLeft';
    },
    (usage) => this.#placementCache.noteFreed(usage),
  );
  readonly nodes: PlacementContext;
  readonly #placementCache: PlacementCache;
  readonly #sharedLeaves: SharedLeaves;
  readonly #changes: Record<CapacityChange, Set<string>> = {
    nodesChanged: new Set(),
    podLeft: new Set(),
    workloadLeft: new Set(),
  };
  #arePlacementsStale = false;
  #nextPodRequeueAt = 0;
  /** The stored admissions that have topology assignments. */
  readonly #stored = new Map<string, Admission>();
  readonly #sources = new Map<string, UsageSource>();
  readonly #secondPasses = new Map<string, SecondPass>();
  /** One for each Workload that has topology assignments, or waits for delayed ones. */
  readonly secondPasses: ReadonlyMap<string, SecondPass> = this.#secondPasses;
  /** The second passes that have a time to run. */
  readonly #due = new Map<string, SecondPass>();

  constructor(options: TopologyOptions) {
    this.nodes = { capacity: this.capacity, view: this.capacity.free, options };
    this.#placementCache = new PlacementCache(this.nodes);
    this.#sharedLeaves = new SharedLeaves(this.nodes);
  }

  get placementCache(): PlacementCache {
    if (this.#arePlacementsStale) this.#placementCache.forgetAll();
    this.#arePlacementsStale = false;
    return this.#placementCache;
  }

  get wakeAt(): number {
    const first = this.#changes.podLeft.size > 0 ? this.#nextPodRequeueAt : Infinity;
    return this.#due.values().reduce((time, { dueAt }) => Math.min(time, dueAt), first);
  }

  /** Takes the newest stored version of a Workload. Its node usage changes with the next `updateUsage`. */
  setWorkload(key: string, object: Workload | undefined, now: number): void {
    if (!this.nodes.options.enabled) return;
    const isGone = isTrue(object, 'Finished') && !holdsQuota(object);
    this.capacity.setConstraints(key, isGone ? undefined : object, this.nodes.options.spreading);
    const admission = object?.status?.admission;
    setOrDelete(this.#stored, key, hasTopologyAssignment(admission) ? admission : undefined);

    const pass = this.#secondPasses.get(key);
    if (!object || !SecondPass.appliesTo(object)) this.#secondPasses.delete(key);
    else if (pass?.hasSameAdmission(object)) pass.follow(object, now);
    else this.#secondPasses.set(key, new SecondPass(object, this.nodes.options, now));
    this.#reschedule(key);
  }

  /** Brings a Workload's node usage up to date. Undefined stands for one that is gone. */
  updateUsage(key: string, workload: WorkloadInfo | undefined): void {
    const old = this.#sources.get(key);
    const held =
      workload?.role === 'reserved' || workload?.handover
        ? (workload.unstoredAdmission ?? this.#secondPasses.get(key)?.status.newAdmission ?? this.#stored.get(key))
        : undefined;
    const source = workload && held && hasTopologyAssignment(held) ? sourceOf(workload, held) : undefined;
    if (!old && !source) return;
    setOrDelete(this.#sources, key, source);
    if (old && source && sameSource(old, source)) return;
    const all = source ? nodeUsageOf(source.admission, source.shape.podSetInfos) : [];
    if (old && old.lineage !== source?.lineage) this.capacity.pods.setAssignment(old.lineage, key);
    if (source) this.capacity.pods.setAssignment(source.lineage, key, all);
    const usage = source ? this.#usageOf(key, all, source) : [];
    this.#sharedLeaves.setUsage(key, usage, source?.lineage, source?.shape.podSetInfos);
  }

  setPod(key: string, pod: BoundPod | undefined): void {
    const old = this.capacity.pods.get(key);
    this.capacity.pods.set(key, pod);
    if (old?.node !== pod?.node) this.#sharedLeaves.notePod((pod ?? old)?.lineage);
  }

  /** Call this before the capacity is read. */
  settle(): void {
    this.#sharedLeaves.settle();
  }

  /** Returns whether the findings differ from the last ones. */
  noteFindings(object: Workload, findings: PodFindings, now: number): boolean {
    const pass = this.#secondPasses.get(keyOf(object));
    // The caller's object may also refer to Pods, which must not be retained.
    const { lostSlots, refusedSlots, unschedulable, running } = findings;
    const own = { lostSlots, refusedSlots, unschedulable, running };
    if (!pass?.hasSameAdmission(object) || !pass.noteFindings(own, now)) return false;
    this.#reschedule(keyOf(object));
    return true;
  }

  /** Runs a Workload's second pass, unless another cluster is to place it. */
  runSecondPass(
    workload: WorkloadInfo,
    isRemote: (object: Workload) => boolean,
    now: number,
    nodeRules: NodeRules | undefined,
  ): void {
    const { key } = workload.facts;
    const pass = defined(this.#secondPasses.get(key), 'A second pass is due that does not exist');
    if (isRemote(pass.workload)) pass.dueAt = Infinity;
    else pass.run(this.nodes, workload.shape.podSetInfos, now, nodeRules);
    this.#reschedule(key);
    this.updateUsage(key, workload);
  }

  nextDue(now: number): string | undefined {
    return this.#due.entries().find(([, { dueAt }]) => dueAt <= now)?.[0];
  }

  /** The flavors whose capacity may have grown since the last call: `released` by Workloads, or `changed` otherwise, as those with other `nodes` are. */
  takeChangedFlavors(now: number): Record<'released' | 'changed' | 'nodes', string[]> | undefined {
    const { nodesChanged, podLeft, workloadLeft } = this.#changes;
    const arePodsDue = podLeft.size > 0 && now >= this.#nextPodRequeueAt;
    if (nodesChanged.size + workloadLeft.size === 0 && !arePodsDue) return undefined;
    const take = (flavors: Set<string>): string[] => {
      const taken = [...flavors];
      flavors.clear();
      return taken;
    };
    if (arePodsDue) this.#nextPodRequeueAt = now + POD_REQUEUE_INTERVAL_MS;
    if (nodesChanged.size > 0) for (const pass of this.#due.values()) pass.retryNow();
    const nodes = take(nodesChanged);
    return { released: take(workloadLeft), nodes, changed: [...nodes, ...(arePodsDue ? take(podLeft) : [])] };
  }

  #usageOf(key: string, all: NodeUsage, { handedOver, shape }: UsageSource): NodeUsage {
    const usage = handedOver ? subtractUsage(all, nodeUsageOf(handedOver, shape.podSetInfos)) : all;
    return usage.map((placement) => ({
      ...placement,
      conflictSpec: this.capacity.constraintsOf(key, placement.podSet)?.conflictSpec,
    }));
  }

  #reschedule(key: string): void {
    const pass = this.#secondPasses.get(key);
    setOrDelete(this.#due, key, pass && pass.dueAt < Infinity ? pass : undefined);
  }
}

function sourceOf({ facts, handover, shape }: WorkloadInfo, admission: Admission): UsageSource {
  return { lineage: facts.lineage, admission, handedOver: handover?.admission, shape };
}

/** Each Pod that completes makes another shape, but only the last of a pod set changes node usage. */
function sameNodeRequests({ podSetInfos: before }: Shape, { podSetInfos: after }: Shape): boolean {
  const isSame = (a: SizedPodSet, b: SizedPodSet): boolean =>
    a.podSet.count > 0 === b.podSet.count > 0 && sameAmounts(a.size, b.size);
  return before.length === after.length && before.every((info, i) => isSame(info, after[i]!));
}

const sameSource = (a: UsageSource, b: UsageSource): boolean =>
  a.lineage === b.lineage &&
  sameNodeRequests(a.shape, b.shape) &&
  a.handedOver === b.handedOver &&
  sameJson(a.admission, b.admission);
