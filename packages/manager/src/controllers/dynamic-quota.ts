import { keyOf, kinds, type KubeObject } from '@sluice/api';
import {
  foreignOrchestratorOf,
  NO_EFFECTS,
  Orchestration,
  sameJson,
  type Kind,
  type QueueOrCohort,
} from '@sluice/core/internal';
import type { Module } from '../runtime.ts';

/** The part of a queue or cohort that the division of capacity rests on. Its counts change far more often. */
const stakeOf = (holder: QueueOrCohort | undefined): unknown =>
  holder && [holder.metadata.uid, holder.spec, foreignOrchestratorOf(holder)];

/** The feature gate DynamicQuotaOrchestration. */
export const dynamicQuota: Module = ({ cache, reconcilers, configuration }) => {
  if (!configuration.featureGates.DynamicQuotaOrchestration) return;
  const orchestrators = cache.watch(kinds.DynamicQuotaOrchestrator);
  const providers = cache.watch(kinds.CapacityProvider);
  const holderKinds: Kind<QueueOrCohort>[] = [kinds.ClusterQueue, kinds.Cohort];
  const holders = new Map(holderKinds.map((kind) => [kind.kind, cache.watch(kind)]));
  const allHolders = (): QueueOrCohort[] => Array.from(holders.values().flatMap((table) => table.values()));
  const stored = ({ kind, metadata }: KubeObject): QueueOrCohort => holders.get(kind)!.get(metadata.name)!;

  let latest: Orchestration | undefined;
  /** Worked out once for any number of changes, and every holder is then compared with it. */
  function current(): Orchestration {
    if (latest) return latest;
    latest = new Orchestration([...orchestrators.values()], [...providers.values()], allHolders());
    for (const { kind, metadata } of allHolders()) enqueueHolder(`${kind} ${metadata.name}`);
    return latest;
  }

  const enqueueHolder = reconcilers.add('effective-quotas', {
    reconcile(key) {
      const [kind = '', name = ''] = key.split(' ');
      const holder = holders.get(kind)!.get(name);
      return holder ? current().reconcileQuotas(holder) : NO_EFFECTS;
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
  orchestrators.listen((orchestrator, old) => {
    const [now, before] = [orchestrator, old].map((side) => side && [side.metadata.uid, side.metadata.generation]);
    if (sameJson(now, before)) enqueue(keyOf(orchestrator!));
    else invalidate();
  });
  for (const table of holders.values()) {
    table.listen((holder, old) => {
      if (!holder || !sameJson(stakeOf(holder), stakeOf(old))) return invalidate();
      const quotas = [holder, old].map((side) => side?.status?.effectiveQuotas);
      if (sameJson(quotas[0], quotas[1])) return;
      enqueueHolder(`${holder.kind} ${holder.metadata.name}`);
      for (const each of quotas) if (each) enqueue(each.orchestratorRef.name);
    });
  }
};
