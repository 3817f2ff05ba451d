import { Keys, isTrue, kinds, type AdmissionCheck, type KubeObject, type Workload } from '@sluice/api';
import {
  NO_EFFECTS,
  normal,
  remove,
  warning,
  type Effect,
  type KubeEvent,
  type ReconcileResult,
} from '../../base/effects.ts';
import { groupOf } from '../../sdk/naming.ts';
import { byOwnerUid, type Context, type Lookup } from '../../base/lookup.ts';
import { answerChecks, reportHealth, type Answer } from '../workloads/answers.ts';
import { pending } from './answer.ts';
import { controls, stepOf, type Step } from './attempt.ts';
import type { Settings } from './needs.ts';

/** What the API server last said against a write, if it has refused it. */
export type Refused = (effect: Effect) => string | undefined;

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

/** Says on a provisioning check whether it can be used. */
export function reconcileProvisioningCheck(check: AdmissionCheck, { cluster, now }: Context): ReconcileResult {
  if (!isOurs(check)) return NO_EFFECTS;
  const settings = settingsOf(check, cluster);
  const activity =
    typeof settings === 'string'
      ? ({ status: 'False', reason: 'BadParametersRef', message: settings } as const)
      : ({ status: 'True', reason: 'Active', message: 'The check is active' } as const);
  return { effects: reportHealth(check, activity, now) };
}

/** Asks the autoscaler for a Workload's nodes, passes its answers on, and deletes what is no longer in use. */
export function reconcileProvisioning(
  workload: Workload,
  refused: Refused,
  { cluster, now }: Context,
): ReconcileResult {
  const steps = new Map<string, Step>();
  for (const entry of wantsNodes(workload) ? (workload.status?.admissionChecks ?? []) : []) {
    const check = cluster.get(kinds.AdmissionCheck, entry.name);
    if (isOurs(check)) steps.set(entry.name, stepOf(workload, entry, settingsOf(check, cluster), cluster));
  }

  const warnings: KubeEvent[] = [];
  const answers = new Map<string, Answer | undefined>();
  for (const [name, { effects = [], answer }] of steps) {
    const problem = effects.map((effect) => problemWith(effect, refused)).find(Boolean);
    if (problem) warnings.push(warning(workload, 'FailedCreate', problem));
    const isWaiting = (answer?.state ?? stateOf(workload, name)) === 'Pending';
    answers.set(name, problem && isWaiting ? pending(problem) : answer);
  }
  const notices = [...answers].flatMap(([name, answer]) => noticesOf(workload, name, answer));
  const kept = new Set(steps.values().flatMap(({ keeps = [] }) => keeps));
  const effects = [
    ...steps.values().flatMap((step) => step.effects ?? []),
    ...answerChecks(workload, Keys.provisioningRequest, answers, now).map((effect) => ({ ...effect, notices })),
    ...madeFor(workload, cluster).flatMap((object) => (kept.has(object.metadata.name) ? [] : remove(object))),
  ];
  return { effects, warnings };
}

const wantsNodes = (workload: Workload): boolean =>
  isTrue(workload, 'QuotaReserved') && !isTrue(workload, 'Evicted') && !isTrue(workload, 'Finished');

const stateOf = ({ status }: Workload, check: string): string | undefined =>
  status?.admissionChecks?.find(({ name }) => name === check)?.state;

function problemWith(effect: Effect, refused: Refused): string | undefined {
  const problem = refused(effect);
  return problem && `Cannot ${effect.verb} ${effect.object.kind} ${effect.object.metadata.name}: ${problem}`;
}

function noticesOf(workload: Workload, check: string, answer: Answer | undefined): KubeEvent[] {
  const before = stateOf(workload, check);
  if (!answer || answer.state === before) return [];
  const change = `Admission check ${check} went from ${before} to ${answer.state}`;
  return [normal(workload, 'AdmissionCheckUpdated', answer.message ? `${change}: ${answer.message}` : change)];
}

/** The templates that a request has taken over go with it. */
function madeFor(workload: Workload, cluster: Lookup): KubeObject[] {
  const { uid = '' } = workload.metadata;
  return [
    ...cluster.list<KubeObject>(kinds.ProvisioningRequest, byOwnerUid, uid),
    ...cluster.list<KubeObject>(kinds.PodTemplate, byOwnerUid, uid),
  ].filter((object) => controls(workload, object) && object.metadata.labels?.[Keys.managed] === 'true');
}
