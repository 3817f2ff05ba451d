import {
  formatAmount,
  formatNanos,
  isEquivalent,
  kinds,
  nanosToAmount,
  parseQuantity,
  withCondition,
} from '@sluice/api';
import type { CapacityProvider, CohortStatus, DynamicQuotaOrchestrator, FlavorCapacity } from '@sluice/api';
import { groupOf } from '../../sdk/naming.ts';
import { NO_EFFECTS, updateStatus, type ReconcileResult } from '../../base/effects.ts';
import { setIn } from '../../base/json.ts';
import { capacityOf, FalseCondition, type Capacity } from './capacity.ts';
import { divide } from './shares.ts';
import { idOf, Subtrees, type QueueOrCohort } from './subtrees.ts';

type EffectiveQuotas = NonNullable<CohortStatus['effectiveQuotas']>;

interface OrchestratorResult {
  readonly capacity: Capacity | FalseCondition;
  /** Undefined if it only reports. */
  readonly subtree?: readonly QueueOrCohort[] | FalseCondition;
}

const KIND = kinds.DynamicQuotaOrchestrator.kind;
const GROUP = groupOf(kinds.DynamicQuotaOrchestrator.apiVersion);

/** The controller other than Sluice that has set a holder's quotas, if one has. */
export function foreignOrchestratorOf({ status }: QueueOrCohort): string | undefined {
  const ref = status?.effectiveQuotas?.orchestratorRef;
  return ref && (ref.kind !== KIND || ref.apiGroup !== GROUP) ? `${ref.kind}.${ref.apiGroup} ${ref.name}` : undefined;
}

/**
 * What all orchestrators want. It holds until a provider changes, or the spec of an orchestrator, or the spec or foreign
 * orchestrator of a holder.
 */
export class Orchestration {
  readonly #results = new Map<string, OrchestratorResult>();
  readonly #quotas = new Map<string, EffectiveQuotas>();

  constructor(orchestrators: DynamicQuotaOrchestrator[], providers: CapacityProvider[], members: QueueOrCohort[]) {
    const live = orchestrators.filter(({ metadata }) => !metadata.deletionTimestamp);
    const byName = new Map(providers.map((provider) => [provider.metadata.name, provider]));
    const subtrees = new Subtrees(members, live);
    for (const orchestrator of live) {
      const { name } = orchestrator.metadata;
      const capacity = capacityOf(orchestrator, byName);
      const subtree =
        orchestrator.spec.capacityDistribution && this.#distribute(name, capacity, subtrees.of(orchestrator));
      this.#results.set(name, { capacity, subtree });
    }
  }

  /** Quotas that no orchestrator wants otherwise stay in force, so that an outage of a provider stops no queue. */
  reconcileQuotas(member: QueueOrCohort): ReconcileResult {
    if (this.#isUpToDate(member)) return NO_EFFECTS;
    return {
      effects: updateStatus(member, setIn(member, ['status', 'effectiveQuotas'], this.#quotas.get(idOf(member)))),
    };
  }

  /** `stored` gives the newest version of a holder. `Distributed` turns True only once all show their quotas. */
  reconcileStatus(
    orchestrator: DynamicQuotaOrchestrator,
    stored: (member: QueueOrCohort) => QueueOrCohort,
    now: number,
  ): ReconcileResult {
    const computed = this.#results.get(orchestrator.metadata.name);
    if (!computed) return NO_EFFECTS;
    const { capacity, subtree } = computed;
    let conditions = orchestrator.status?.conditions?.filter(({ type }) => subtree ?? type !== 'Distributed');
    const report = (type: string, result: unknown, reason: string, message: string): void => {
      const state =
        result instanceof FalseCondition
          ? { status: 'False' as const, reason: result.reason, message: result.message }
          : { status: 'True' as const, reason, message };
      conditions = withCondition(
        conditions,
        { type, ...state, observedGeneration: orchestrator.metadata.generation },
        now,
      );
    };
    report('EffectiveCapacityComputed', capacity, 'Computed', 'All providers have reported');
    if (subtree instanceof FalseCondition || subtree?.every((member) => this.#isUpToDate(stored(member)))) {
      report('Distributed', subtree, 'QuotasDistributed', 'The quotas follow the capacity');
    }
    const effectiveCapacity = capacity instanceof FalseCondition ? undefined : { flavors: flavorsOf(capacity) };
    const effects = updateStatus(orchestrator, { ...orchestrator, status: { conditions, effectiveCapacity } });
    return { effects: effects.map((effect) => ({ ...effect, urgency: 'report' })) };
  }

  #isUpToDate(member: QueueOrCohort): boolean {
    const wanted = this.#quotas.get(idOf(member));
    return !wanted || isEquivalent(wanted, member.status?.effectiveQuotas);
  }

  #distribute(
    name: string,
    capacity: Capacity | FalseCondition,
    subtree: QueueOrCohort[] | FalseCondition,
  ): QueueOrCohort[] | FalseCondition {
    if (capacity instanceof FalseCondition) {
      return new FalseCondition(
        'EffectiveCapacityNotComputed',
        'The capacity is not known, so the quotas stay as they are',
      );
    }
    if (subtree instanceof FalseCondition) return subtree;
    const taken = subtree.find(foreignOrchestratorOf);
    if (taken)
      return new FalseCondition(
        'EffectiveQuotasConflict',
        `${foreignOrchestratorOf(taken)} sets the quotas of ${idOf(taken)}`,
      );
    for (const [member, resourceGroups] of divide(capacity, subtree)) {
      this.#quotas.set(idOf(member), { orchestratorRef: { apiGroup: GROUP, kind: KIND, name }, resourceGroups });
    }
    return subtree;
  }
}

function flavorsOf(capacity: Capacity): FlavorCapacity[] {
  return [...capacity.keys()].sort().map((name) => {
    const resources = Array.from(
      capacity.get(name)!,
      ([resource, nanos]) => [resource, quantityOf(resource, nanos)] as const,
    );
    return { name, resources: Object.fromEntries(resources) };
  });
}

function quantityOf(resource: string, nanos: bigint): string {
  const usual = formatAmount(resource, nanosToAmount(resource, nanos));
  return parseQuantity(usual) === nanos ? usual : formatNanos(nanos);
}
