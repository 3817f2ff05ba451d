// One provisioning check of one Workload that holds quota: the objects that it needs, and its result.
import { isTrue, kinds, type AdmissionCheckState, type KubeObject } from '@sluice/api';
import type { ProvisioningRequest, StoredPodTemplate, Workload } from '@sluice/api';
import { create, firstEffects, normal, withEvent, remove, update, type Effect } from '../../base/effects.ts';
import { setIn } from '../../base/json.ts';
import type { Lookup } from '../../base/lookup.ts';
import { controllerOf, withLabels } from '../../base/metadata.ts';
import type { CheckResult } from '../workloads/check-results.ts';
import { checkResultOf, pending } from './check-result.ts';
import { needSameNodes, requestPodSetsOf, type Settings } from './pod-sets.ts';
import { followsSettings, isForThisReservation, requestFor, requestNameOf, templateFor } from './objects.ts';

export interface Attempt {
  readonly effects?: readonly Effect[];
  /** If undefined, the check stays as it is. */
  readonly result?: CheckResult;
  /** The names of the request and the templates that are in use. The Workload's others are deleted. */
  readonly keeps?: readonly string[];
}

export const controls = (owner: KubeObject, object: KubeObject): boolean =>
  controllerOf(object)?.uid === owner.metadata.uid;

/** If `settings` is a string, it says why the check has none. */
export function reconcileAttempt(
  workload: Workload,
  check: AdmissionCheckState,
  settings: Settings | string,
  cluster: Lookup,
): Attempt {
  const name = requestNameOf(workload, check);
  const stored = cluster.get(kinds.ProvisioningRequest, name, workload.metadata.namespace);
  const isAdmitted = isTrue(workload, 'Admitted');
  const isReady = check.state === 'Ready';
  if (!isReady && check.state !== 'Pending') return { keeps: [name] };
  if (typeof settings === 'string') return { keeps: [name], result: isAdmitted ? undefined : pending(settings) };

  const entries = requestPodSetsOf(workload, settings, cluster);
  if (entries.length === 0) {
    // An empty list replaces the updates of an earlier reservation.
    const result: CheckResult = { state: 'Ready', message: 'No pod set needs provisioning', podSetUpdates: [] };
    return isReady ? { keeps: [name] } : { result };
  }
  const templates = entries.map((entry) => templateFor(name, entry, stored ?? workload));
  const keeps = [name, ...templates.map(({ metadata }) => metadata.name)];
  const syncTemplates = (): Effect[] => templates.flatMap((template) => syncTemplate(template, isReady, cluster));

  if (!stored) {
    const made = normal(workload, 'ProvisioningRequestCreated', `Created ProvisioningRequest ${name}`);
    const request = (): Effect[] => withEvent(create(requestFor(workload, name, settings, entries)), made);
    return isReady ? {} : { keeps, effects: firstEffects(syncTemplates, request) };
  }
  if (!controls(workload, stored)) {
    return isReady ? {} : { result: pending(`ProvisioningRequest ${name} exists, and belongs to something else`) };
  }
  if (!isCurrent(stored, workload, settings)) return { keeps, effects: remove(stored) };
  return { keeps, effects: syncTemplates(), result: checkResultOf(stored, { check, settings, entries, isAdmitted }) };
}

const isCurrent = (request: ProvisioningRequest, workload: Workload, settings: Settings): boolean =>
  !request.metadata.deletionTimestamp &&
  isForThisReservation(request, workload) &&
  followsSettings(request, workload, settings);

/** Creates the PodTemplate, or adopts and overwrites one of that name, so that it matches the Workload's quota. */
function syncTemplate(wanted: StoredPodTemplate, isProvisioned: boolean, cluster: Lookup): Effect[] {
  const { name, namespace, labels = {}, ownerReferences = [] } = wanted.metadata;
  const stored = cluster.get(kinds.PodTemplate, name, namespace);
  if (!stored) return isProvisioned ? [] : create(wanted);
  let next = withLabels(stored, labels);
  if (controllerOf(stored)?.uid !== ownerReferences[0]?.uid) {
    next = setIn(next, ['metadata', 'ownerReferences'], ownerReferences);
  }
  // The API server fills in defaults, so the whole templates always differ.
  if (!isProvisioned && !needSameNodes(stored.template, wanted.template)) next = { ...next, template: wanted.template };
  return update(stored, next);
}
