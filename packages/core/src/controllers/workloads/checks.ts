import { timestamp, type Admission, type AdmissionCheckState, type ClusterQueue } from '@sluice/api';
import { unlessEmpty } from '../../base/json.ts';
import { deactivate } from './deactivation.ts';
import type { Rule } from './draft.ts';
import { evict, resetChecks } from './eviction.ts';

/** With quota, the checks that apply to any assigned flavor. Without, those that apply to every flavor. */
function requiredChecks({ spec }: ClusterQueue, admission: Admission | undefined): string[] {
  const applies = (onFlavors: readonly string[]): boolean =>
    admission
      ? (admission.podSetAssignments ?? []).some(({ flavors }) =>
          Object.values(flavors ?? {}).some((flavor) => onFlavors.includes(flavor)),
        )
      : (spec.resourceGroups ?? []).every(({ flavors }) => flavors.every(({ name }) => onFlavors.includes(name)));
  return (spec.admissionChecksStrategy?.admissionChecks ?? [])
    .filter(({ onFlavors = [] }) => onFlavors.length === 0 || applies(onFlavors))
    .map(({ name }) => name)
    .sort();
}

export const syncChecks: Rule = ({ status, now }, { standing }) => {
  const { clusterQueue } = standing.queue;
  if (standing.hasVariants && (standing.reservation || !status.admission))
    status.admissionChecks = unlessEmpty(standing.inheritedChecks);
  if (!clusterQueue || standing.hasVariants) return;
  const present = new Map(status.admissionChecks?.map((check) => [check.name, check]));
  const required = requiredChecks(clusterQueue, status.admission);
  if (required.length === present.size && required.every((name) => present.has(name))) return;
  const entryOf = (name: string): AdmissionCheckState =>
    present.get(name) ?? { name, state: 'Pending', message: '', lastTransitionTime: timestamp(now) };
  status.admissionChecks = unlessEmpty(required.map(entryOf));
};

const describe = (checks: readonly AdmissionCheckState[]): string =>
  checks.map(({ name, message }) => (message ? `${name} (${message})` : name)).join(', ');

/** Acts on Rejected and Retry, also during an eviction. Otherwise such a check would block the Workload for ever. */
export const applyCheckStates: Rule = (draft) => {
  if (!draft.is('QuotaReserved') && !draft.is('Evicted')) return;
  const inState = (state: string): AdmissionCheckState[] =>
    draft.status.admissionChecks?.filter((check) => check.state === state) ?? [];

  const rejected = inState('Rejected');
  if (rejected.length > 0) {
    const message = `Rejected by the admission check ${describe(rejected)}`;
    draft.addWarningEvent('AdmissionCheckRejected', message);
    return deactivate(draft, 'AdmissionCheck', message);
  }

  const retrying = inState('Retry');
  if (retrying.length === 0) return;
  for (const { lastTransitionTime, requeueAfterSeconds } of retrying) {
    if (requeueAfterSeconds === undefined) continue;
    const asked = Date.parse(lastTransitionTime) + requeueAfterSeconds * 1000;
    const planned = Date.parse(draft.status.requeueState?.requeueAt ?? timestamp(0));
    draft.status.requeueState = { ...draft.status.requeueState, requeueAt: timestamp(Math.max(asked, planned)) };
  }
  evict(draft, { reason: 'AdmissionCheck', message: `The admission check ${describe(retrying)} asked for a retry` });
  resetChecks(draft);
};
