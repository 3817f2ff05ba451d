import {
  groupOf,
  formatAmount,
  formatNanos,
  isEquivalent,
  kinds,
  nanosToAmount,
  parseQuantity,
  withCondition,
} from '@sluice/api';
import type { CapacityProvider, CohortStatus, DynamicQuotaOrchestrator, FlavorCapacity } from '@sluice/api';
import { NO_EFFECTS, updateStatus, type ReconcileResult } from '../../base/effects.ts';
import { setIn } from '../../base/json.ts';
import { capacityOf, failure, isFailure, type Capacity, type Failure } from './capacity.ts';
import { divide } from './shares.ts';
import { idOf, subtreesOf, type QueueOrCohort } from './subtrees.ts';

type EffectiveQuotas = NonNullable<CohortStatus['effectiveQuotas']>;

interface OrchestratorResult {
  readonly capacity: Capacity | Failure;
  /** Undefined if the orchestrator only reports capacity. */
  readonly subtree?: readonly QueueOrCohort[] | Failure;
}

const KIND = kinds.DynamicQuotaOrchestrator.kind;
const GROUP = groupOf(kinds.DynamicQuotaOrchestrator.apiVersion);

/** The controller other than Sluice that has set a ClusterQueue's or Cohort's quotas, if one has. */
export function foreignOrchestratorOf({ status }: QueueOrCohort): string | undefined {
  const ref = status?.effectiveQuotas?.orchestratorRef;
  return ref && (ref.kind !== KIND || ref.apiGroup !== GROUP) ? `${ref.kind}.${ref.apiGroup} ${ref.name}` : undefined;
}

/**
 * The quotas that all orchestrators compute. It is valid until a provider changes, or the spec of an orchestrator, or the spec or foreign
 * orchestrator of a ClusterQueue or Cohort.
 */
export class Orchestration {
  readonly #results = new Map<string, OrchestratorResult>();
  readonly #quotas = new Map<string, EffectiveQuotas>();

  constructor(orchestrators: DynamicQuotaOrchestrator[], providers: CapacityProvider[], members: QueueOrCohort[]) {
    const live = orchestrators.filter(({ metadata }) => !metadata.deletionTimestamp);
    const byName = new Map(providers.map((provider) => [provider.metadata.name, provider]));
    const subtreeOf = subtreesOf(members, live);
    for (const orchestrator of live) {
      const { name } = orchestrator.metadata;
      const capacity = capacityOf(orchestrator, byName);
      const subtree =
        orchestrator.spec.capacityDistribution && this.#distribute(name, capacity, subtreeOf(orchestrator));
      this.#results.set(name, { capacity, subtree });
    }
  }

  /** Stored quotas stay in force unless an orchestrator computes new ones, so that an outage of a provider stops no queue. */
  reconcileQuotas(member: QueueOrCohort): ReconcileResult {
    if (this.#isUpToDate(member)) return NO_EFFECTS;
    const next = setIn(member, ['status', 'effectiveQuotas'], this.#quotas.get(idOf(member)));
    return { effects: updateStatus(member, next) };
  }

  /** `stored` gives the newest version of a ClusterQueue or Cohort. `Distributed` turns True only once all show their quotas. */
  reconcileStatus(
    orchestrator: DynamicQuotaOrchestrator,
    stored: (member: QueueOrCohort) => QueueOrCohort,
    now: number,
  ): ReconcileResult {
    const { metadata } = orchestrator;
    const computed = this.#results.get(metadata.name);
    if (!computed) return NO_EFFECTS;
    const { capacity, subtree } = computed;
    let conditions = orchestrator.status?.conditions?.filter(({ type }) => subtree ?? type !== 'Distributed');
    const report = (type: string, result: object, reason: string, message: string): void => {
      const failed = isFailure(result) ? result : undefined;
      const state = { status: failed ? 'False' : 'True', reason, message, ...failed } as const;
      conditions = withCondition(conditions, { type, ...state, observedGeneration: metadata.generation }, now);
    };
    report('EffectiveCapacityComputed', capacity, 'Computed', 'All providers have reported');
    if (subtree && (isFailure(subtree) || subtree.every((member) => this.#isUpToDate(stored(member))))) {
      report('Distributed', subtree, 'QuotasDistributed', 'The quotas follow the capacity');
    }
    const effectiveCapacity = isFailure(capacity) ? undefined : { flavors: flavorsOf(capacity) };
    const effects = updateStatus(orchestrator, { ...orchestrator, status: { conditions, effectiveCapacity } });
    return { effects: effects.map((effect) => ({ ...effect, urgency: 'report' })) };
  }

  #isUpToDate(member: QueueOrCohort): boolean {
    const wanted = this.#quotas.get(idOf(member));
    return !wanted || isEquivalent(wanted, member.status?.effectiveQuotas);
  }

  #distribute(
    name: string,
    capacity: Capacity | Failure,
    subtree: QueueOrCohort[] | Failure,
  ): QueueOrCohort[] | Failure {
    if (isFailure(capacity)) {
      return failure('EffectiveCapacityNotComputed', 'The capacity is not known, so the quotas stay as they are');
    }
    if (isFailure(subtree)) return subtree;
    const taken = subtree.find(foreignOrchestratorOf);
    if (taken)
      return failure('EffectiveQuotasConflict', `${foreignOrchestratorOf(taken)} sets the quotas of ${idOf(taken)}`);
    for (const [member, resourceGroups] of divide(capacity, subtree)) {
      this.#quotas.set(idOf(member), { orchestratorRef: { apiGroup: GROUP, kind: KIND, name }, resourceGroups });
    }
    return subtree;
  }
}

function flavorsOf(capacity: Capacity): FlavorCapacity[] {
  const flavors = Array.from(capacity, ([name, totals]) => {
    const resources = Array.from(totals, ([resource, nanos]) => [resource, quantityOf(resource, nanos)] as const);
    return { name, resources: Object.fromEntries(resources) };
  });
  return flavors.sort((a, b) => (a.name < b.name ? -1 : 1));
}

function quantityOf(resource: string, nanos: bigint): string {
  const usual = formatAmount(resource, nanosToAmount(resource, nanos));
  return parseQuantity(usual) === nanos ? usual : formatNanos(nanos);
}
