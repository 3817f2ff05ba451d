// Each check looks only at what the write changes, so that an old fault never blocks an eviction or a release.
import { checkAmount, checkAnnotations, checkLabels, type FieldErrors } from '../input/checks.ts';
import { errorIf, entryPath } from '../input/field-error.ts';
import { isTrue } from '../kubernetes/conditions.ts';
import { withoutTopology } from '../kueue/admission.ts';
import { Keys } from '../kueue/keys.ts';
import { isEquivalent } from '../values/equivalence.ts';
import { toAmount } from '../values/quantity.ts';
import { asInvalid } from './refusal.ts';
import { checkTolerations } from './resource-flavor.ts';
import { isElastic, type WorkloadOutline } from './workload-spec.ts';

type Old = WorkloadOutline | undefined;

const UNKNOWN_POD_SET = 'must be the name of one of spec.podSets';

function named<Entry extends { name: string }>(entries: readonly Entry[] | undefined, name: string): Entry | undefined {
  return entries?.find((entry) => entry.name === name);
}

export function* checkStatus(workload: WorkloadOutline, old: Old, byManager: boolean): FieldErrors {
  yield* checkAdmission(workload, old);
  yield* checkReclaimablePods(workload, old);
  if (old && !byManager) yield* checkReclaimablePodsStay(workload, old);
  yield* checkPodSetUpdates(workload, old);
  yield* checkClusterName(workload, old);
}

const lacksAdmission = (workload: Old): boolean => isTrue(workload, 'QuotaReserved') && !workload?.status?.admission;

function* checkAdmission(workload: WorkloadOutline, old: Old): FieldErrors {
  const path = 'status.admission';
  yield* errorIf(lacksAdmission(workload) && !lacksAdmission(old), path, 'must be set while QuotaReserved is True');
  const admission = workload.status?.admission;
  const before = old?.status?.admission;
  if (!admission) return;
  const isMiscounted = admission.podSetAssignments.length !== workload.spec.podSets.length;
  if (before) {
    const changes = !isEquivalent(withoutTopology(admission), withoutTopology(before));
    const errors = errorIf(changes, path, 'is immutable until it is removed, except for its topology fields');
    return yield* isMiscounted ? asInvalid(errors) : errors;
  }

  yield* asInvalid(errorIf(isMiscounted, `${path}.podSetAssignments`, 'must have one entry for each of spec.podSets'));
  for (const [index, { name, count, resourceUsage = {} }] of admission.podSetAssignments.entries()) {
    const at = `${path}.podSetAssignments[${index}]`;
    if (!named(workload.spec.podSets, name)) yield { path: `${at}.name`, message: UNKNOWN_POD_SET };
    for (const [resource, quantity] of Object.entries(resourceUsage)) {
      const usagePath = entryPath(`${at}.resourceUsage`, resource);
      yield* checkAmount(quantity, usagePath);
      if (count && toAmount(resource, quantity) % BigInt(count) !== 0n) {
        yield { path: usagePath, message: `must be a multiple of the count, ${count}` };
      }
    }
  }
}

function* checkReclaimablePods({ spec, status }: WorkloadOutline, old: Old): FieldErrors {
  for (const { name, count } of status?.reclaimablePods ?? []) {
    const before = named(old?.status?.reclaimablePods, name);
    if (before && count <= before.count) continue;
    const path = `status.reclaimablePods[${name}]`;
    const podSet = named(spec.podSets, name);
    if (!podSet) yield { path: `${path}.name`, message: UNKNOWN_POD_SET };
    else if (count > podSet.count) {
      yield { path: `${path}.count`, message: `must not exceed the count of the pod set, ${podSet.count}` };
    }
  }
}

/** Taking back reclaimed Pods would take quota without waiting for it. */
function* checkReclaimablePodsStay(workload: WorkloadOutline, old: WorkloadOutline): FieldErrors {
  const stillHoldsQuota = isTrue(old, 'QuotaReserved') && isTrue(workload, 'QuotaReserved');
  if (!stillHoldsQuota || isTrue(workload, 'Finished')) return;
  for (const { name, count } of old.status?.reclaimablePods ?? []) {
    const now = named(workload.status?.reclaimablePods, name)?.count ?? 0;
    const message = `cannot fall below ${count} while quota is reserved`;
    yield* errorIf(now < count && !hasShrunk(workload, name), `status.reclaimablePods[${name}].count`, message);
  }
}

function hasShrunk(workload: WorkloadOutline, podSet: string): boolean {
  const admitted = named(workload.status?.admission?.podSetAssignments, podSet)?.count ?? 0;
  return isElastic(workload) && (named(workload.spec.podSets, podSet)?.count ?? 0) < admitted;
}

function* checkPodSetUpdates({ spec, status }: WorkloadOutline, old: Old): FieldErrors {
  for (const [index, { name, state, podSetUpdates = [] }] of (status?.admissionChecks ?? []).entries()) {
    const before = named(old?.status?.admissionChecks, name);
    if (isEquivalent(podSetUpdates, before?.podSetUpdates)) continue;
    const path = `status.admissionChecks[${index}].podSetUpdates`;
    yield* errorIf(state === 'Ready' && before?.state === 'Ready', path, 'is immutable while the check is Ready');

    for (const [position, update] of podSetUpdates.entries()) {
      const at = `${path}[${position}]`;
      if (!named(spec.podSets, update.name)) yield { path: `${at}.name`, message: UNKNOWN_POD_SET };
      yield* checkLabels(update.labels, `${at}.labels`);
      yield* checkAnnotations(update.annotations, `${at}.annotations`);
      yield* checkLabels(update.nodeSelector, `${at}.nodeSelector`);
      yield* checkTolerations(update.tolerations, `${at}.tolerations`);
    }
  }
}

function* checkClusterName({ metadata, status }: WorkloadOutline, old: Old): FieldErrors {
  const cluster = status?.clusterName;
  if (cluster === undefined || !old || old.status?.clusterName !== undefined) return;
  // A slice that replaces another stays on the same cluster, with no nomination.
  if (metadata.annotations?.[Keys.workloadSliceReplacementFor]) return;
  if (!old.status?.nominatedClusterNames?.includes(cluster)) {
    yield { path: 'status.clusterName', message: 'must be one of nominatedClusterNames' };
  }
}
