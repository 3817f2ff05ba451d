import type { Amounts } from '../../../base/amounts.ts';
import { sameJson } from '../../../base/json.ts';
import { setOrDelete } from '../../../base/maps.ts';
import { endsAtHost, hostnameOf } from '../assignment.ts';
import { conflictsBetween, hasPortsOrAntiAffinity, type ConflictSpec, type Namespaces } from '../conflicts.ts';
import type { AntiAffinities } from './anti-affinities.ts';
import { sameAmounts } from './nodes.ts';
import type { Conflict } from './placed-pod-sets.ts';
import type { BoundPod } from './pods.ts';
import type { CapacityTable } from './table.ts';
import type { NodeUsage, PodSetPlacement } from './usage.ts';

type SpecLookup = (pod: BoundPod) => ConflictSpec | undefined;

/** Stands for the hosts of an assignment that names none, such as one to racks. */
const ANY_HOST = '*';

const hostsOf = ({ assigned: { levels, domains } }: PodSetPlacement): string[] =>
  endsAtHost(levels) ? domains.flatMap(({ values, count }) => (count > 0 ? hostnameOf(values) : [])) : [ANY_HOST];

interface Assignment {
  readonly hosts: ReadonlySet<string>;
  readonly sizes: readonly Amounts[];
}

const assignmentOf = (usage: NodeUsage): Assignment => ({
  hosts: new Set(usage.flatMap(hostsOf)),
  sizes: usage.map(({ size }) => size),
});

/** Charges each foreign Pod to its node. A Pod is foreign unless a Workload of its job is assigned to its host. */
export class BoundPods {
  readonly #table: CapacityTable;
  readonly #antiAffinities: AntiAffinities;
  readonly #onFreed: (pod: BoundPod) => void;
  readonly #pods = new Map<string, BoundPod>();
  /** By Pod, which need not be bound yet. */
  readonly #devices = new Map<string, Amounts>();
  readonly #byLineage = new Map<string, Set<BoundPod>>();
  /** By job, and then by Workload. */
  readonly #assignments = new Map<string, Map<string, Assignment>>();
  /** The foreign Pods that have anti-affinity. */
  readonly #withAntiAffinity = new Set<BoundPod>();
  /** Cached, since a preemption search asks many times for the same Pod. */
  #conflicts: WeakMap<ConflictSpec, readonly Conflict[]> | undefined;

  constructor(table: CapacityTable, antiAffinities: AntiAffinities, onFreed: (pod: BoundPod) => void) {
    this.#table = table;
    this.#antiAffinities = antiAffinities;
    this.#onFreed = onFreed;
  }

  get(key: string): BoundPod | undefined {
    return this.#pods.get(key);
  }

  /** The Pods of a job that have topology annotations. */
  of(lineage: string): Iterable<BoundPod> {
    return this.#byLineage.get(lineage) ?? [];
  }

  set(key: string, given: BoundPod | undefined): void {
    const devices = this.#devices.get(key);
    const pod = given && given.devices !== devices ? { ...given, devices } : given;
    const old = this.#pods.get(key);
    if (old) this.#index(old, -1);
    if (pod) this.#index(pod, 1);
    setOrDelete(this.#pods, key, pod);
    if (!old || !(this.#isForeign(old) || this.#extraDevicesOf(old))) return;
    const isSame = pod && this.#isForeign(pod) && pod.node === old.node && sameAmounts(pod.size, old.size);
    if (!isSame || old.devices !== pod.devices || !sameJson(old.conflictSpec, pod.conflictSpec)) this.#onFreed(old);
  }

  setDevices(key: string, devices: Amounts | undefined): void {
    const old = this.#devices.get(key);
    if (old && devices ? sameAmounts(old, devices) : old === devices) return;
    setOrDelete(this.#devices, key, devices);
    this.set(key, this.#pods.get(key));
  }

  /** The foreign Pods that a Pod conflicts with. */
  conflictingPods(spec: ConflictSpec, namespaces: Namespaces, specOf: SpecLookup): readonly Conflict[] {
    if (!hasPortsOrAntiAffinity(spec) && this.#withAntiAffinity.size === 0) return [];
    const known = this.#conflicts?.get(spec);
    if (known) return known;
    const conflicts: Conflict[] = [];
    for (const pod of hasPortsOrAntiAffinity(spec) ? this.#pods.values() : this.#withAntiAffinity) {
      const other = pod.conflictSpec && this.#isForeign(pod) ? specOf(pod) : undefined;
      const keys = other ? conflictsBetween(spec, other, namespaces) : [];
      if (keys.length > 0) conflicts.push({ keys, node: pod.node });
    }
    (this.#conflicts ??= new WeakMap()).set(spec, conflicts);
    return conflicts;
  }

  /** Call this when the labels of a namespace have changed. */
  forgetConflicts(): void {
    this.#conflicts = undefined;
  }

  /** Says where a Workload of a job is assigned. Without `usage`, it has no topology assignment. */
  setAssignment(lineage: string, workload: string, usage: NodeUsage = []): void {
    const pods = [...(this.#byLineage.get(lineage) ?? [])];
    const wereForeign = pods.map((pod) => this.#isForeign(pod));
    const oldDevices = pods.map((pod) => this.#extraDevicesOf(pod));
    const byWorkload = this.#assignments.get(lineage) ?? new Map<string, Assignment>();
    setOrDelete(byWorkload, workload, usage.length > 0 ? assignmentOf(usage) : undefined);
    setOrDelete(this.#assignments, lineage, byWorkload.size > 0 ? byWorkload : undefined);
    for (const [i, pod] of pods.entries()) {
      const devices = this.#extraDevicesOf(pod);
      if (pod.devices && devices !== oldDevices[i]) {
        this.#table.chargeNode(pod.node, pod.devices, devices ? 1 : -1);
        if (!devices) this.#onFreed(pod);
      }
      if (this.#isForeign(pod) === wereForeign[i]) continue;
      this.#charge(pod, wereForeign[i] ? -1 : 1);
      if (wereForeign[i]) this.#onFreed(pod);
    }
  }

  #charge(pod: BoundPod, sign: 1 | -1): void {
    this.#table.chargeNode(pod.node, pod.size, sign);
    this.#antiAffinities.count(pod.conflictSpec, sign);
    if (pod.conflictSpec?.terms.length) this.#withAntiAffinity[sign > 0 ? 'add' : 'delete'](pod);
    this.forgetConflicts();
  }

  #index(pod: BoundPod, sign: 1 | -1): void {
    if (this.#isForeign(pod)) this.#charge(pod, sign);
    const devices = this.#extraDevicesOf(pod);
    if (devices) this.#table.chargeNode(pod.node, devices, sign);
    if (!pod.lineage) return;
    const peers = this.#byLineage.get(pod.lineage) ?? new Set();
    peers[sign > 0 ? 'add' : 'delete'](pod);
    setOrDelete(this.#byLineage, pod.lineage, peers.size > 0 ? peers : undefined);
  }

  #isForeign({ lineage = '', host }: BoundPod): boolean {
    const assignments = this.#assignments.get(lineage);
    return !assignments?.values().some(({ hosts }) => hosts.has(host) || hosts.has(ANY_HOST));
  }

  /** The Pod's devices, unless its Workload is charged for them. It is not once its ResourceClaimTemplate has gone. */
  #extraDevicesOf(pod: BoundPod): Amounts | undefined {
    const { devices, lineage = '' } = pod;
    if (!devices || this.#isForeign(pod)) return devices;
    const hasDevices = (size: Amounts): boolean => devices.keys().some((resource) => size.has(resource));
    const assignments = this.#assignments.get(lineage);
    return assignments?.values().some(({ sizes }) => sizes.some(hasDevices)) ? undefined : devices;
  }
}
