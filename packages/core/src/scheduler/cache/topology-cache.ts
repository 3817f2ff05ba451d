import { holdsQuota, isTrue, keyOf, type Admission, type Workload } from '@sluice/api';
import { sameJson } from '../../base/json.ts';
import { PlacementCache } from '../admission/placement.ts';
import type { Shape } from '../model/shapes.ts';
import type { WorkloadInfo } from '../model/workload-info.ts';
import { hasTopologyAssignment, nodeUsageOf } from '../topology/admitted.ts';
import { NodeCapacity, type CapacityChange } from '../topology/nodes/capacity.ts';
import { sameAmounts } from '../topology/nodes/nodes.ts';
import { subtractUsage, type NodeUsage } from '../topology/nodes/usage.ts';
import type { TopologyOptions } from '../topology/options.ts';
import type { PlacementContext } from '../topology/placement/place.ts';
import type { PodFindings } from '../topology/repair/findings.ts';
import { SecondPass } from '../topology/repair/second-pass.ts';

/** What a Workload's room was last worked out from. */
interface UsageSource {
  readonly lineage: string;
  readonly admission: Admission;
  /** Its successor's places, while they are not stored. */
  readonly handedOver: Admission | undefined;
  readonly shape: Shape;
}

/** Pods end all the time in a large cluster, so the room that they leave is offered at most this often. */
const POD_REQUEUE_INTERVAL_MS = 1000;

/** Keeps the room on nodes in step with the quota that Workloads hold. */
export class TopologyCache {
  readonly capacity: NodeCapacity = new NodeCapacity((flavor, change) => {
    this.#changes[change].add(flavor);
    this.#staleBy.add(change);
  });
  readonly nodes: PlacementContext;
  readonly #placementCache = new PlacementCache();
  readonly #changes: Record<CapacityChange, Set<string>> = {
    nodesChanged: new Set(),
    podLeft: new Set(),
    workloadLeft: new Set(),
  };
  readonly #staleBy = new Set<CapacityChange>();
  #nextPodRequeueAt = 0;
  /** The stored admissions that have places. */
  readonly #stored = new Map<string, Admission>();
  readonly #sources = new Map<string, UsageSource>();
  readonly #secondPasses = new Map<string, SecondPass>();
  readonly #due = new Set<string>();

  constructor(options: TopologyOptions) {
    this.nodes = { capacity: this.capacity, view: this.capacity.free, options };
  }

  get placementCache(): PlacementCache {
    for (const change of this.#staleBy) this.#placementCache.forget(change);
    this.#staleBy.clear();
    return this.#placementCache;
  }

  /** The Workloads that have places, or wait for a second pass to get them. */
  get secondPasses(): ReadonlyMap<string, SecondPass> {
    return this.#secondPasses;
  }

  get wakeAt(): number {
    const first = this.#changes.podLeft.size > 0 ? this.#nextPodRequeueAt : Infinity;
    return this.#due.values().reduce((time, key) => Math.min(time, this.#secondPasses.get(key)!.dueAt!), first);
  }

  /** Takes the newest stored version of a Workload. Its room changes with the next `file`. */
  setWorkload(key: string, object: Workload | undefined, now: number): void {
    if (!this.nodes.options.enabled) return;
    const isGone = isTrue(object, 'Finished') && !holdsQuota(object);
    this.capacity.setConstraints(key, isGone ? undefined : object);
    const admission = object?.status?.admission;
    if (admission && hasTopologyAssignment(admission)) this.#stored.set(key, admission);
    else this.#stored.delete(key);

    const pass = this.#secondPasses.get(key);
    if (!object || !SecondPass.appliesTo(object)) this.#secondPasses.delete(key);
    else if (pass?.hasSameAdmission(object)) pass.follow(object, now);
    else this.#secondPasses.set(key, new SecondPass(object, this.nodes.options, now));
    this.#reschedule(key);
  }

  /** Brings a Workload's room up to date with its entry, if it has one. */
  updateUsage(key: string, workload: WorkloadInfo | undefined): void {
    const old = this.#sources.get(key);
    const held =
      workload?.role === 'holder' || workload?.handover
        ? (workload.unstoredAdmission ?? this.#secondPasses.get(key)?.status.newAdmission ?? this.#stored.get(key))
        : undefined;
    const admission = hasTopologyAssignment(held) ? held : undefined;
    const source =
      workload && admission
        ? {
            lineage: workload.facts.lineage,
            admission,
            handedOver: workload.handover?.admission,
            shape: workload.shape,
          }
        : undefined;
    if (!old && !source) return;
    if (source) this.capacity.pods.countWorkload(source.lineage, 1);
    if (old) this.capacity.pods.countWorkload(old.lineage, -1);
    if (source) this.#sources.set(key, source);
    else this.#sources.delete(key);
    if (!old || !source || !sameSource(old, source))
      this.capacity.setUsage(key, source ? this.#withConflictSpecs(key, usageOf(source)) : []);
  }

  /** Says whether that was news. */
  noteFindings(
    object: Workload,
    { lostSlots, refusedSlots, unschedulable, running }: PodFindings,
    now: number,
  ): boolean {
    const pass = this.#secondPasses.get(keyOf(object));
    if (!pass?.hasSameAdmission(object) || !pass.noteFindings({ lostSlots, refusedSlots, unschedulable, running }, now))
      return false;
    this.#reschedule(keyOf(object));
    return true;
  }

  /** Runs a Workload's second pass, unless another cluster is to place it. */
  runSecondPass(workload: WorkloadInfo, isRemote: (object: Workload) => boolean, now: number): void {
    const { key } = workload.facts;
    const pass = this.#secondPasses.get(key)!;
    if (isRemote(pass.workload)) pass.dueAt = undefined;
    else pass.run(this.nodes, workload.shape.podSetInfos, now);
    this.#reschedule(key);
    this.updateUsage(key, workload);
  }

  nextDue(now: number): string | undefined {
    return this.#due.values().find((key) => this.#secondPasses.get(key)!.dueAt! <= now);
  }

  /** The flavors that have gained room since the last call: from Workloads, and in any other way. */
  takeChangedFlavors(now: number): { readonly released: string[]; readonly changed: string[] } | undefined {
    const { nodesChanged, podLeft, workloadLeft } = this.#changes;
    const arePodsDue = podLeft.size > 0 && now >= this.#nextPodRequeueAt;
    if (nodesChanged.size + workloadLeft.size === 0 && !arePodsDue) return undefined;
    const take = (change: CapacityChange): string[] => {
      const flavors = [...this.#changes[change]];
      this.#changes[change].clear();
      return flavors;
    };
    const eased = arePodsDue ? take('podLeft') : [];
    if (arePodsDue) this.#nextPodRequeueAt = now + POD_REQUEUE_INTERVAL_MS;
    const changed = take('nodesChanged');
    if (changed.length > 0) for (const key of this.#due) this.#secondPasses.get(key)!.retryNow();
    return { released: take('workloadLeft'), changed: [...changed, ...eased] };
  }

  #withConflictSpecs(key: string, usage: NodeUsage): NodeUsage {
    return usage.map((placement) => ({
      ...placement,
      conflictSpec: this.capacity.constraintsOf(key, placement.podSet)?.conflictSpec,
    }));
  }

  #reschedule(key: string): void {
    if (this.#secondPasses.get(key)?.dueAt === undefined) this.#due.delete(key);
    else this.#due.add(key);
  }
}

/** Each Pod that completes makes another shape, but only the last of a pod set changes the room. */
function sameNodeRequests({ podSetInfos: before }: Shape, { podSetInfos: after }: Shape): boolean {
  return (
    before.length === after.length &&
    before.every(
      ({ podSet, size }, i) => podSet.count > 0 === after[i]!.podSet.count > 0 && sameAmounts(size, after[i]!.size),
    )
  );
}

const sameSource = (a: UsageSource, b: UsageSource): boolean =>
  sameNodeRequests(a.shape, b.shape) && a.handedOver === b.handedOver && sameJson(a.admission, b.admission);

function usageOf({ admission, handedOver, shape }: UsageSource): NodeUsage {
  const usage = nodeUsageOf(admission, shape.podSetInfos);
  return handedOver ? subtractUsage(usage, nodeUsageOf(handedOver, shape.podSetInfos)) : usage;
}
