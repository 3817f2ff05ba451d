import { Keys, defined, keyOf, type Node, type Workload } from '@sluice/api';
import type { WorkloadInfo } from '../model/workload-info.ts';
import type { NodeRules } from '../topology/nodes/eligibility.ts';
import { nodeInfoOf } from '../topology/nodes/nodes.ts';
import type { NodeView, PodFindings } from '../topology/repair/findings.ts';
import type { ChangeLog } from './change-log.ts';
import { PlacementKeys } from './placement-keys.ts';
import type { QueueCache } from './queue-cache.ts';
import type { TopologyCache } from './topology-cache.ts';
import type { WorkloadIndex } from './workload-index.ts';

/** Topology's work between cycles: requeues Workloads when node capacity grows, and runs second passes. */
export class TopologySync {
  readonly placementKeys: PlacementKeys;
  readonly nodeView: NodeView;
  readonly #topology: TopologyCache;
  readonly #index: WorkloadIndex;
  readonly #queueCache: QueueCache;
  readonly #changeLog: ChangeLog;

  constructor(topology: TopologyCache, index: WorkloadIndex, queueCache: QueueCache, changeLog: ChangeLog) {
    this.placementKeys = new PlacementKeys(topology.capacity, index);
    this.nodeView = {
      options: topology.nodes.options,
      nodeAt: (hostname) => topology.capacity.nodeAt(hostname),
      tolerationsOf: (flavor) => queueCache.flavors.get(flavor)?.spec.tolerations ?? [],
    };
    this.#topology = topology;
    this.#index = index;
    this.#queueCache = queueCache;
    this.#changeLog = changeLog;
  }

  setNode(name: string, node: Node | undefined): void {
    const { capacity } = this.#topology;
    const [old, info] = [capacity.node(name), node && nodeInfoOf(node)];
    if (!capacity.setNode(name, info)) return;
    const workloads = [old, info].flatMap((side) => (side ? capacity.workloadsAt(side.hostname) : []));
    for (const key of workloads) if (this.#index.workloads.has(key)) this.#changeLog.changes.workloads.add(key);
  }

  noteFindings(object: Workload, findings: PodFindings, now: number): void {
    if (this.#topology.noteFindings(object, findings, now)) this.#changeLog.changes.workloads.add(keyOf(object));
  }

  /** Requeues the ClusterQueues whose flavors may have more capacity. */
  requeueAffected(now: number): void {
    this.placementKeys.refresh();
    this.#topology.settle();
    const changes = this.#topology.takeChangedFlavors(now);
    if (!changes) return;
    for (const queue of this.#queueCache.queues.values()) {
      const has = (flavor: string): boolean => queue.topologies.has(flavor);
      // A change of nodes can also change why a Workload that lacks quota is inadmissible.
      if (changes.changed.some(has)) queue.pending.wake();
      if (changes.nodes.some(has)) for (const claim of queue.claims) claim.isInDoubt = true;
      if (changes.changed.some(has)) queue.tree.noteRelease();
      if (changes.changed.some(has) || changes.released.some(has)) this.#changeLog.retry(queue);
    }
  }

  /** Runs one second pass if any is due. It goes ahead of all queues, since its Workload already holds quota. */
  runSecondPass(now: number, rulesFor: (workload: WorkloadInfo, now: number) => NodeRules | undefined): boolean {
    const key = this.#topology.nextDue(now);
    if (key === undefined) return false;
    const workload = defined(this.#index.workloads.get(key), 'A second pass is due for an unknown Workload');
    this.#topology.runSecondPass(workload, (object) => this.#usesMultiKueue(object), now, rulesFor(workload, now));
    this.#changeLog.noteWorkload(workload);
    return true;
  }

  #usesMultiKueue({ status }: Workload): boolean {
    const checks = status?.admissionChecks ?? [];
    return checks.some(({ name }) => this.#queueCache.checks.get(name)?.spec.controllerName === Keys.multiKueue);
  }
}
