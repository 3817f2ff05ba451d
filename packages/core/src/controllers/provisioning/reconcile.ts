import { groupOf, Keys, isTrue, kinds, type AdmissionCheck, type KubeObject, type Workload } from '@sluice/api';
import { NO_EFFECTS, normal, remove, warning } from '../../base/effects.ts';
import type { Effect, KubeEvent, ReconcileResult } from '../../base/effects.ts';
import { byOwnerUid, type Context, type Lookup } from '../../base/lookup.ts';
import { writeCheckResults, setActiveCondition, type CheckResult } from '../workloads/check-results.ts';
import { pending } from './check-result.ts';
import { controls, reconcileAttempt, type Attempt } from './attempt.ts';
import { growthOf } from './growth.ts';
import type { Settings } from './pod-sets.ts';

/** The API server's last error for a write, if it has refused the write. */
export type WriteErrorOf = (effect: Effect) => string | undefined;

const isOurs = (check: AdmissionCheck | undefined): check is AdmissionCheck =>
  check?.spec.controllerName === Keys.provisioningRequest;

/** The check's settings, or why it has none. */
function settingsOf({ metadata, spec: { parameters } }: AdmissionCheck, cluster: Lookup): Settings | string {
  const { apiVersion, kind } = kinds.ProvisioningRequestConfig;
  if (parameters?.apiGroup !== groupOf(apiVersion) || parameters.kind !== kind) {
    return `spec.parameters of AdmissionCheck ${metadata.name} must name a ${kind} of ${groupOf(apiVersion)}`;
  }
  return (
    cluster.get(kinds.ProvisioningRequestConfig, parameters.name)?.spec ?? `${kind} ${parameters.name} does not exist`
  );
}

/** Sets the `Active` condition of a provisioning check. */
export function reconcileProvisioningCheck(check: AdmissionCheck, { cluster, now }: Context): ReconcileResult {
  if (!isOurs(check)) return NO_EFFECTS;
  const settings = settingsOf(check, cluster);
  const state =
    typeof settings === 'string'
      ? ({ status: 'False', reason: 'BadParametersRef', message: settings } as const)
      : ({ status: 'True', reason: 'Active', message: 'The check is active' } as const);
  return { effects: setActiveCondition(check, state, now) };
}

/** Asks the autoscaler for a Workload's nodes, stores the checks' results, and deletes what is no longer in use. */
export function reconcileProvisioning(
  workload: Workload,
  writeErrorOf: WriteErrorOf,
  { cluster, configuration, now }: Context,
): ReconcileResult {
  const asksForGrowth = configuration.featureGates.ElasticJobsViaWorkloadSlicesForProvisioningRequests;
  const attempts = new Map<string, Attempt>();
  for (const entry of wantsNodes(workload) ? (workload.status?.admissionChecks ?? []) : []) {
    const check = cluster.get(kinds.AdmissionCheck, entry.name);
    if (!isOurs(check)) continue;
    const asking = asksForGrowth ? growthOf(workload, cluster) : workload;
    attempts.set(entry.name, reconcileAttempt(asking, entry, settingsOf(check, cluster), cluster));
  }

  const warnings: KubeEvent[] = [];
  const results = new Map<string, CheckResult | undefined>();
  for (const [name, { effects = [], result }] of attempts) {
    const problem = effects.map((effect) => problemWith(effect, writeErrorOf)).find(Boolean);
    if (problem) warnings.push(warning(workload, 'FailedCreate', problem));
    const isWaiting = (result?.state ?? stateOf(workload, name)) === 'Pending';
    results.set(name, problem && isWaiting ? pending(problem) : result);
  }
  const events = [...results].flatMap(([name, result]) => eventsOf(workload, name, result));
  const kept = new Set(attempts.values().flatMap(({ keeps = [] }) => keeps));
  const effects = [
    ...attempts.values().flatMap((attempt) => attempt.effects ?? []),
    ...writeCheckResults(workload, Keys.provisioningRequest, results, now).map((effect) => ({ ...effect, events })),
    ...ownedObjects(workload, cluster).flatMap((object) => (kept.has(object.metadata.name) ? [] : remove(object))),
  ];
  return { effects, warnings };
}

const wantsNodes = (workload: Workload): boolean =>
  isTrue(workload, 'QuotaReserved') && !isTrue(workload, 'Evicted') && !isTrue(workload, 'Finished');

const stateOf = ({ status }: Workload, check: string): string | undefined =>
  status?.admissionChecks?.find(({ name }) => name === check)?.state;

function problemWith(effect: Effect, writeErrorOf: WriteErrorOf): string | undefined {
  const problem = writeErrorOf(effect);
  return problem && `Cannot ${effect.verb} ${effect.object.kind} ${effect.object.metadata.name}: ${problem}`;
}

function eventsOf(workload: Workload, check: string, result: CheckResult | undefined): KubeEvent[] {
  const before = stateOf(workload, check);
  if (!result || result.state === before) return [];
  const change = `Admission check ${check} went from ${before} to ${result.state}`;
  return [normal(workload, 'AdmissionCheckUpdated', result.message ? `${change}: ${result.message}` : change)];
}

/** Leaves out the templates that a request owns, since those are garbage collected with it. */
function ownedObjects(workload: Workload, cluster: Lookup): KubeObject[] {
  const { uid = '' } = workload.metadata;
  return [
    ...cluster.list<KubeObject>(kinds.ProvisioningRequest, byOwnerUid, uid),
    ...cluster.list<KubeObject>(kinds.PodTemplate, byOwnerUid, uid),
  ].filter((object) => controls(workload, object) && object.metadata.labels?.[Keys.managed] === 'true');
}
