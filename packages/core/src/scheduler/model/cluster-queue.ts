import {
  ClusterQueueSpec,
  type ClusterQueue,
  type PreemptionConfig,
  type ResourceFlavor,
  type ResourceGroup,
} from '@sluice/api';
import type { FlavorResource } from '../quota/flavor-resources.ts';
import { QuotaNode, type Tree } from '../quota/tree.ts';
import { newAllocations, type Claim } from './allocation.ts';
import type { LocalQueueState } from './local-queue.ts';
import { PendingQueue } from './pending-queue.ts';
import type { QueueSettings } from './policy.ts';
import type { ActiveCondition } from './standing.ts';
import { StatusCounts } from './status-counts.ts';
import { TreeState } from './tree-state.ts';
import type { HeldForPods } from './waiting-reasons.ts';
import type { ReservedWorkload, WorkloadInfo } from './workload-info.ts';

/** One flavor of a resource group, with its FlavorResource for each resource. */
export interface QueueFlavor {
  readonly object: ResourceFlavor;
  readonly flavorResources: ReadonlyMap<string, FlavorResource>;
}

/** How a flavor that has a topology serves one queue. */
export interface FlavorTopology {
  /** Undefined if its Topology is missing, which only a MultiKueue hub can do without. */
  readonly levels: readonly string[] | undefined;
  /** Whether Pods are placed only after an admission check has found nodes for them. */
  readonly isDelayed: boolean;
}

/** How a queue's heads have fared against others that wanted the same victims or quota. */
export interface Contention {
  /** Whether its last head had victims, and still could not preempt. */
  wasSkipped: boolean;
  /** How often a head was nominated again because an earlier one had taken its victims, by the result. */
  readonly retries: Record<RetryResult, number>;
}

export type RetryResult = 'newVictims' | 'fitsOnceTheyLeave' | 'skipped';

const NO_SPEC = ClusterQueueSpec.parse({});

/** A ClusterQueue. It exists here as soon as something names it, so that quota held in it is never lost. */
export class ClusterQueueState {
  readonly node: QuotaNode;
  object: ClusterQueue | undefined = undefined;
  /** The quotas in force. */
  resourceGroups: readonly ResourceGroup[] = [];

  // These are worked out when its tree is rebuilt.
  activeCondition: ActiveCondition | undefined = undefined;
  treeFault: Tree['fault'] = undefined;
  groups: readonly { readonly resources: readonly string[]; readonly flavors: readonly QueueFlavor[] }[] = [];
  covered: ReadonlySet<string> = new Set();
  /** By flavor. */
  topologies: ReadonlyMap<string, FlavorTopology> = new Map();
  /** Where every flavor has a topology, so does every pod set, whether it asks or not. */
  impliesTopology = false;
  preemptionConfig: PreemptionConfig | undefined = undefined;
  /** Whether its Workloads have variants. */
  admitsConcurrently = false;
  settings: QueueSettings = {};
  readonly localQueues = new Set<LocalQueueState>();
  readonly pending = new PendingQueue();
  /** The Workloads that hold its quota. */
  readonly reserved = new Set<ReservedWorkload>();
  /** Those of them whose run is over. */
  readonly ended = new Set<ReservedWorkload>();
  /** Its part of the planned usage, as far as a preemptor could take that. */
  readonly allocations = newAllocations();
  readonly claims = new Set<Claim>();
  /** The few pending Workloads whose waiting reason names the Pods in their way. */
  readonly heldForPods = new Map<WorkloadInfo, HeldForPods>();
  tree: TreeState = new TreeState([this], false);
  readonly counts = new StatusCounts();
  readonly contention: Contention = {
    wasSkipped: false,
    retries: { newVictims: 0, fitsOnceTheyLeave: 0, skipped: 0 },
  };

  constructor(name: string) {
    this.node = new QuotaNode('ClusterQueue', name);
  }

  get name(): string {
    return this.node.name;
  }

  get spec(): ClusterQueueSpec {
    return this.object?.spec ?? NO_SPEC;
  }

  /** All that it has quota for, while it is active. */
  get flavorResources(): FlavorResource[] {
    return this.groups.flatMap(({ flavors }) => flavors.flatMap((flavor) => [...flavor.flavorResources.values()]));
  }

  /** Every queue of its tree, itself too. */
  get peers(): readonly ClusterQueueState[] {
    return this.tree.queues;
  }

  /** The Workloads that hold quota anywhere in its tree. */
  get reservedInTree(): ReservedWorkload[] {
    return this.peers.flatMap(({ reserved }) => [...reserved]);
  }

  /** Whether a head that does not fit holds up all behind it. */
  get isStrict(): boolean {
    return this.spec.queueingStrategy === 'StrictFIFO' && !this.settings.ignoresStrictFifo;
  }

  get mayPreempt(): boolean {
    const { withinClusterQueue, reclaimWithinCohort } = this.spec.preemption;
    return withinClusterQueue !== 'Never' || reclaimWithinCohort !== 'Never' || this.preemptionConfig !== undefined;
  }

  /** Whether a rule of its PreemptionConfig may take the nodes of Workloads in other cohort trees. */
  get preemptsAnywhere(): boolean {
    const rules = this.topologies.size > 0 ? this.preemptionConfig?.spec.rules : undefined;
    return rules?.some((rule) => rule.candidateSelectors?.some(({ scope }) => scope === 'AnyClusterQueue')) ?? false;
  }

  /** Of all queues, those whose Workloads one of its own could preempt. Another tree's free nodes, and no quota. */
  reachAmong(all: ReadonlyMap<string, ClusterQueueState>): readonly ClusterQueueState[] {
    if (!this.preemptsAnywhere) return this.peers;
    return [...all.values()].filter(({ tree, topologies }) => tree === this.tree || topologies.size > 0);
  }

  get isActive(): boolean {
    return this.activeCondition?.status === 'True';
  }
}
