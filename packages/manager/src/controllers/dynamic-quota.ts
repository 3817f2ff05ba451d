import { defined, keyOf, kinds, type KubeObject } from '@sluice/api';
import { NO_EFFECTS, Orchestration, foreignOrchestratorOf, sameJson, type QueueOrCohort } from '@sluice/core/internal';
import type { Module } from '../runtime.ts';

/** The part of a queue or cohort that the division of capacity depends on. Its counts change far more often. */
const inputsOf = (owner: QueueOrCohort | undefined): unknown =>
  owner && [owner.metadata.uid, owner.spec, foreignOrchestratorOf(owner)];

/** The feature gate DynamicQuotaOrchestration. */
export const dynamicQuota: Module = ({ cache, reconcilers, configuration }) => {
  if (!configuration.featureGates.DynamicQuotaOrchestration) return;
  const orchestrators = cache.watch(kinds.DynamicQuotaOrchestrator);
  const providers = cache.watch(kinds.CapacityProvider);
  const [queues, cohorts] = [cache.watch<QueueOrCohort>(kinds.ClusterQueue), cache.watch<QueueOrCohort>(kinds.Cohort)];
  const allOwners = (): QueueOrCohort[] => [...queues.values(), ...cohorts.values()];
  const find = (kind: string, name: string): QueueOrCohort | undefined =>
    (kind === 'Cohort' ? cohorts : queues).get(name);
  const stored = ({ kind, metadata }: KubeObject): QueueOrCohort =>
    defined(find(kind, metadata.name), 'an orchestration has a queue or Cohort that is not cached');

  let latest: Orchestration | undefined;
  /** Worked out once for any number of changes, and every queue and Cohort is then compared with it. */
  function current(): Orchestration {
    if (latest) return latest;
    latest = new Orchestration([...orchestrators.values()], [...providers.values()], allOwners());
    for (const { kind, metadata } of allOwners()) enqueueOwner(`${kind} ${metadata.name}`);
    return latest;
  }

  const enqueueOwner = reconcilers.add('effective-quotas', {
    reconcile(key) {
      const [kind = '', name = ''] = key.split(' ');
      const owner = find(kind, name);
      return owner ? current().reconcileQuotas(owner) : NO_EFFECTS;
    },
  });
  const enqueue = reconcilers.add('orchestrator', {
    reconcile(name, { now }) {
      const [orchestration, orchestrator] = [current(), orchestrators.get(name)];
      return orchestrator ? orchestration.reconcileStatus(orchestrator, stored, now) : NO_EFFECTS;
    },
  });

  function invalidate(): void {
    latest = undefined;
    for (const orchestrator of orchestrators.values()) enqueue(keyOf(orchestrator));
  }

  providers.listen(invalidate);
  orchestrators.listen((orchestrator, old, key) => {
    const [now, before] = [orchestrator, old].map((side) => side && [side.metadata.uid, side.metadata.generation]);
    if (sameJson(now, before)) enqueue(key);
    else invalidate();
  });
  for (const store of [queues, cohorts]) {
    store.listen((owner, old) => {
      if (!owner || !sameJson(inputsOf(owner), inputsOf(old))) return invalidate();
      const quotas = [owner, old].map((side) => side?.status?.effectiveQuotas);
      if (sameJson(quotas[0], quotas[1])) return;
      enqueueOwner(`${owner.kind} ${owner.metadata.name}`);
      for (const each of quotas) if (each) enqueue(each.orchestratorRef.name);
    });
  }
};
