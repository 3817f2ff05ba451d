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
import { capacityOf, Setback, type Capacity } from './capacity.ts';
import { divide } from './shares.ts';
import { idOf, Subtrees, type QuotaHolder } from './subtrees.ts';

type EffectiveQuotas = NonNullable<CohortStatus['effectiveQuotas']>;

interface Outcome {
  readonly capacity: Capacity | Setback;
  /** Undefined if it only reports. */
  readonly subtree?: readonly QuotaHolder[] | Setback;
}

const KIND = kinds.DynamicQuotaOrchestrator.kind;
const GROUP = groupOf(kinds.DynamicQuotaOrchestrator.apiVersion);

/** The controller other than Sluice that has set a holder's quotas, if one has. */
export function foreignOrchestratorOf({ status }: QuotaHolder): string | undefined {
  const ref = status?.effectiveQuotas?.orchestratorRef;
  return ref && (ref.kind !== KIND || ref.apiGroup !== GROUP) ? `${ref.kind}.${ref.apiGroup} ${ref.name}` : undefined;
}

/**
 * What all orchestrators want. It holds until a provider changes, or the spec of an orchestrator, or the spec or foreign
 * orchestrator of a holder.
 */
export class Orchestration {
  readonly #outcomes = new Map<string, Outcome>();
  readonly #quotas = new Map<string, EffectiveQuotas>();

  constructor(orchestrators: DynamicQuotaOrchestrator[], providers: CapacityProvider[], holders: QuotaHolder[]) {
    const live = orchestrators.filter(({ metadata }) => !metadata.deletionTimestamp);
    const byName = new Map(providers.map((provider) => [provider.metadata.name, provider]));
    const subtrees = new Subtrees(holders, live);
    for (const orchestrator of live) {
      const { name } = orchestrator.metadata;
      const capacity = capacityOf(orchestrator, byName);
      const subtree =
        orchestrator.spec.capacityDistribution && this.#distribute(name, capacity, subtrees.of(orchestrator));
      this.#outcomes.set(name, { capacity, subtree });
    }
  }

  /** Quotas that no orchestrator wants otherwise stay in force, so that an outage of a provider stops no queue. */
  planQuotas(holder: QuotaHolder): ReconcileResult {
    if (this.#isUpToDate(holder)) return NO_EFFECTS;
    return {
      effects: updateStatus(holder, setIn(holder, ['status', 'effectiveQuotas'], this.#quotas.get(idOf(holder)))),
    };
  }

  /** `stored` gives the newest version of a holder. `Distributed` turns True only once all show their quotas. */
  planStatus(
    orchestrator: DynamicQuotaOrchestrator,
    stored: (holder: QuotaHolder) => QuotaHolder,
    now: number,
  ): ReconcileResult {
    const outcome = this.#outcomes.get(orchestrator.metadata.name);
    if (!outcome) return NO_EFFECTS;
    const { capacity, subtree } = outcome;
    let conditions = orchestrator.status?.conditions?.filter(({ type }) => subtree ?? type !== 'Distributed');
    const report = (type: string, result: unknown, reason: string, message: string): void => {
      const state =
        result instanceof Setback
          ? { status: 'False' as const, reason: result.reason, message: result.message }
          : { status: 'True' as const, reason, message };
      conditions = withCondition(
        conditions,
        { type, ...state, observedGeneration: orchestrator.metadata.generation },
        now,
      );
    };
    report('EffectiveCapacityComputed', capacity, 'Computed', 'All providers have reported');
    if (subtree instanceof Setback || subtree?.every((holder) => this.#isUpToDate(stored(holder)))) {
      report('Distributed', subtree, 'QuotasDistributed', 'The quotas follow the capacity');
    }
    const effectiveCapacity = capacity instanceof Setback ? undefined : { flavors: flavorsOf(capacity) };
    const effects = updateStatus(orchestrator, { ...orchestrator, status: { conditions, effectiveCapacity } });
    return { effects: effects.map((effect) => ({ ...effect, urgency: 'report' })) };
  }

  #isUpToDate(holder: QuotaHolder): boolean {
    const wanted = this.#quotas.get(idOf(holder));
    return !wanted || isEquivalent(wanted, holder.status?.effectiveQuotas);
  }

  #distribute(name: string, capacity: Capacity | Setback, subtree: QuotaHolder[] | Setback): QuotaHolder[] | Setback {
    if (capacity instanceof Setback) {
      return new Setback('EffectiveCapacityNotComputed', 'The capacity is not known, so the quotas stay as they are');
    }
    if (subtree instanceof Setback) return subtree;
    const taken = subtree.find(foreignOrchestratorOf);
    if (taken)
      return new Setback(
        'EffectiveQuotasConflict',
        `${foreignOrchestratorOf(taken)} sets the quotas of ${idOf(taken)}`,
      );
    for (const [holder, resourceGroups] of divide(capacity, subtree)) {
      this.#quotas.set(idOf(holder), { orchestratorRef: { apiGroup: GROUP, kind: KIND, name }, resourceGroups });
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
