// Kueue stops a running job unless its Workload has the very containers that Kueue would have written.
import { isEquivalent, isTrue, type KubeObject, type PodSet, type Workload } from '@sluice/api';
import type { Context } from '../../base/lookup.ts';
import type { Adapter } from '../../sdk/contract.ts';
import { podSetOf } from './compose.ts';
import { pairWithWorkload } from './pairing.ts';

const OUTDATED = "Kueue may restart it, since its Workload's containers are not those that are worked out today";

const containersOf = ({ template: { spec } }: PodSet): unknown => [spec?.containers, spec?.initContainers];

/** What would go wrong with a job under Kueue, provided that Sluice has written its Workload. */
export function rollbackHazardOf(
  adapter: Adapter,
  job: KubeObject,
  context: Context,
): { workload: Workload; cause: string } | undefined {
  if (adapter.heldBy !== 'suspend') return undefined;
  const [unit] = adapter.units([job], context);
  const workload = unit && !unit.outcome && pairWithWorkload(unit, context.cluster).workload;
  if (!workload) return undefined;
  const isOutdated =
    unit.derivesTemplates &&
    isTrue(workload, 'QuotaReserved') &&
    !isEquivalent(unit.podSets?.map(podSetOf).map(containersOf), workload.spec.podSets.map(containersOf));
  const cause = adapter.hazardUnderKueue?.(job, context) ?? (isOutdated ? OUTDATED : undefined);
  return cause === undefined ? undefined : { workload, cause };
}
