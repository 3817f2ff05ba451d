import { holdsQuota, isTrue, keyOf, type Admission, type Workload } from '@sluice/api';
import { PlacementCache } from '../admission/placement.ts';
import { sameJson } from '../../base/json.ts';
import type { Shape } from '../model/shapes.ts';
import type { TopologyOptions } from '../topology/options.ts';
import { footprintOf, hasPlaces } from '../topology/placed.ts';
import type { PlacementContext } from '../topology/placement/place.ts';
import { SecondPass, type Findings } from '../topology/repair/second-pass.ts';
import { leftBy, type Footprint } from '../topology/nodes/footprint.ts';
import { sameAmounts } from '../topology/nodes/nodes.ts';
import { NodeCapacity, type Gain } from '../topology/nodes/capacity.ts';
import type { WorkloadInfo } from '../model/workload-info.ts';

/** What a Workload's room was last worked out from. */
interface Lodger {
  readonly lineage: string;
  readonly admission: Admission;
  /** Its successor's places, while they are not stored. */
  readonly handedOver: Admission | undefined;
  readonly shape: Shape;
}

/** Pods end all the time in a large cluster, so the room that they leave is offered at most this often. */
const POD_GAINS_EVERY_MS = 1000;

/** Keeps the room on nodes in step with the quota that Workloads hold. */
export class TopologyCache {
  readonly room: NodeCapacity = new NodeCapacity((flavor, gain) => {
    this.#gains[gain].add(flavor);
    this.#staleBy.add(gain);
  });
  readonly nodes: PlacementContext;
  readonly #placementCache = new PlacementCache();
  readonly #gains: Record<Gain, Set<string>> = { nodesChanged: new Set(), podLeft: new Set(), workloadLeft: new Set() };
  readonly #staleBy = new Set<Gain>();
  #podGainsAt = 0;
  /** The stored admissions that have places. */
  readonly #stored = new Map<string, Admission>();
  readonly #lodgers = new Map<string, Lodger>();
  readonly #passes = new Map<string, SecondPass>();
  readonly #due = new Set<string>();

  constructor(options: TopologyOptions) {
    this.nodes = { capacity: this.room, view: this.room.free, options };
  }

  get placementCache(): PlacementCache {
    for (const gain of this.#staleBy) this.#placementCache.forget(gain);
    this.#staleBy.clear();
    return this.#placementCache;
  }

  /** The Workloads that have places, or wait for a second pass to get them. */
  get passes(): ReadonlyMap<string, SecondPass> {
    return this.#passes;
  }

  get wakeAt(): number {
    const first = this.#gains.podLeft.size > 0 ? this.#podGainsAt : Infinity;
    return this.#due.values().reduce((time, key) => Math.min(time, this.#passes.get(key)!.dueAt!), first);
  }

  /** Takes the newest stored version of a Workload. Its room changes with the next `file`. */
  note(key: string, object: Workload | undefined, now: number): void {
    if (!this.nodes.options.enabled) return;
    const isGone = isTrue(object, 'Finished') && !holdsQuota(object);
    this.room.setProfile(key, isGone ? undefined : object);
    const admission = object?.status?.admission;
    if (admission && hasPlaces(admission)) this.#stored.set(key, admission);
    else this.#stored.delete(key);

    const pass = this.#passes.get(key);
    if (!object || !SecondPass.appliesTo(object)) this.#passes.delete(key);
    else if (pass?.isAbout(object)) pass.follow(object, now);
    else this.#passes.set(key, new SecondPass(object, this.nodes.options, now));
    this.#reschedule(key);
  }

  /** Brings a Workload's room up to date with its entry, if it has one. */
  file(key: string, workload: WorkloadInfo | undefined): void {
    const old = this.#lodgers.get(key);
    const held =
      workload?.role === 'holder' || workload?.handover
        ? (workload.unstoredAdmission ?? this.#passes.get(key)?.replanning.revision ?? this.#stored.get(key))
        : undefined;
    const admission = hasPlaces(held) ? held : undefined;
    const lodger =
      workload && admission
        ? {
            lineage: workload.facts.lineage,
            admission,
            handedOver: workload.handover?.admission,
            shape: workload.shape,
          }
        : undefined;
    if (!old && !lodger) return;
    if (lodger) this.room.pods.countWorkload(lodger.lineage, 1);
    if (old) this.room.pods.countWorkload(old.lineage, -1);
    if (lodger) this.#lodgers.set(key, lodger);
    else this.#lodgers.delete(key);
    if (!old || !lodger || !lodgeAlike(old, lodger))
      this.room.hold(key, lodger ? this.#withTraits(key, roomOf(lodger)) : []);
  }

  /** Says whether that was news. */
  noteFindings(object: Workload, { losses, refusals, atWork }: Findings, now: number): boolean {
    const pass = this.#passes.get(keyOf(object));
    if (!pass?.isAbout(object) || !pass.noteFindings({ losses, refusals, atWork }, now)) return false;
    this.#reschedule(keyOf(object));
    return true;
  }

  /** Runs a Workload's second pass, unless another cluster is to place it. */
  replan(workload: WorkloadInfo, isRemote: (object: Workload) => boolean, now: number): void {
    const { key } = workload.facts;
    const pass = this.#passes.get(key)!;
    if (isRemote(pass.workload)) pass.dueAt = undefined;
    else pass.run(this.nodes, workload.shape.podSetInfos, now);
    this.#reschedule(key);
    this.file(key, workload);
  }

  nextDue(now: number): string | undefined {
    return this.#due.values().find((key) => this.#passes.get(key)!.dueAt! <= now);
  }

  /** The flavors that have gained room since the last call: from Workloads, and in any other way. */
  takeGains(now: number): { readonly released: string[]; readonly changed: string[] } | undefined {
    const { nodesChanged, podLeft, workloadLeft } = this.#gains;
    const arePodsDue = podLeft.size > 0 && now >= this.#podGainsAt;
    if (nodesChanged.size + workloadLeft.size === 0 && !arePodsDue) return undefined;
    const take = (gain: Gain): string[] => {
      const flavors = [...this.#gains[gain]];
      this.#gains[gain].clear();
      return flavors;
    };
    const eased = arePodsDue ? take('podLeft') : [];
    if (arePodsDue) this.#podGainsAt = now + POD_GAINS_EVERY_MS;
    const changed = take('nodesChanged');
    if (changed.length > 0) for (const key of this.#due) this.#passes.get(key)!.hasten();
    return { released: take('workloadLeft'), changed: [...changed, ...eased] };
  }

  #withTraits(key: string, footprint: Footprint): Footprint {
    return footprint.map((placement) => ({ ...placement, traits: this.room.profileOf(key, placement.podSet)?.traits }));
  }

  #reschedule(key: string): void {
    if (this.#passes.get(key)?.dueAt === undefined) this.#due.delete(key);
    else this.#due.add(key);
  }
}

/** Each Pod that completes makes another shape, but only the last of a pod set changes the room. */
function takeTheSame({ podSetInfos: before }: Shape, { podSetInfos: after }: Shape): boolean {
  return (
    before.length === after.length &&
    before.every(
      ({ podSet, size }, i) => podSet.count > 0 === after[i]!.podSet.count > 0 && sameAmounts(size, after[i]!.size),
    )
  );
}

const lodgeAlike = (a: Lodger, b: Lodger): boolean =>
  takeTheSame(a.shape, b.shape) && a.handedOver === b.handedOver && sameJson(a.admission, b.admission);

function roomOf({ admission, handedOver, shape }: Lodger): Footprint {
  const footprint = footprintOf(admission, shape.podSetInfos);
  return handedOver ? leftBy(footprint, footprintOf(handedOver, shape.podSetInfos)) : footprint;
}
