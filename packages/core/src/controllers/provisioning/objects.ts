// The ProvisioningRequest of one attempt at one check, and its PodTemplates.
import { hash } from 'node:crypto';
import { Keys, kinds } from '@sluice/api';
import type { AdmissionCheckState, KubeObject, ObjectMeta, ProvisioningRequest } from '@sluice/api';
import type { ResourceType, StoredPodTemplate, Workload } from '@sluice/api';
import { unlessEmpty } from '../../base/json.ts';
import { referenceTo } from '../../base/metadata.ts';
import type { RequestPodSet, Settings } from './pod-sets.ts';

/** A preempted Workload starts at attempt 1 again, so the name alone cannot tell its next request from its last. */
const EVICTIONS = 'sluice.dev/after-evictions';
const LONGEST_UNCUT = 247;

function truncated(name: string): string {
  if (name.length <= LONGEST_UNCUT) return name;
  const digest = hash('sha1', name).slice(0, 5);
  return `${name.slice(0, LONGEST_UNCUT).replace(/\.$/, '')}-${digest}`;
}

export const attemptOf = ({ retryCount = 0 }: AdmissionCheckState): number => retryCount + 1;

export const requestNameOf = ({ metadata }: Workload, check: AdmissionCheckState): string =>
  truncated(`${metadata.name}-${check.name}-${attemptOf(check)}`);

const templateNameOf = (request: string, { podSets: [first] }: RequestPodSet): string =>
  truncated(`ppt-${request}-${first}`);

const evictionsOf = ({ status }: Workload): string =>
  String(status?.schedulingStats?.evictions?.reduce((total, { count }) => total + count, 0) ?? 0);

/** Whether the request was made for the quota that the Workload holds now. Kueue's requests lack the annotation, and are adopted. */
export const isForThisReservation = ({ metadata }: ProvisioningRequest, workload: Workload): boolean =>
  (metadata.annotations?.[EVICTIONS] ?? evictionsOf(workload)) === evictionsOf(workload);

function headerOf<Name extends string>(
  { apiVersion, kind }: ResourceType & { kind: Name },
  name: string,
  owner: KubeObject,
  annotations?: ObjectMeta['annotations'],
): KubeObject & { kind: Name } {
  const { namespace } = owner.metadata;
  const ownerReferences = [{ ...referenceTo(owner), controller: true }];
  const labels = { [Keys.managed]: 'true' };
  return { apiVersion, kind, metadata: { name, namespace, labels, annotations, ownerReferences } };
}

function parametersOf({ metadata }: Workload, { parameters }: Settings): Record<string, string> {
  const prefix = Keys.provisioningParameterPrefix;
  const overrides = Object.entries(metadata.annotations ?? {})
    .filter(([key]) => key.startsWith(prefix))
    .map(([key, value]) => [key.slice(prefix.length), value] as const);
  return { ...parameters, ...Object.fromEntries(overrides) };
}

export function requestFor(
  workload: Workload,
  name: string,
  settings: Settings,
  entries: RequestPodSet[],
): ProvisioningRequest {
  return {
    ...headerOf(kinds.ProvisioningRequest, name, workload, { [EVICTIONS]: evictionsOf(workload) }),
    spec: {
      provisioningClassName: settings.provisioningClassName,
      parameters: unlessEmpty(parametersOf(workload, settings)),
      podSets: entries.map((entry) => ({ count: entry.count, podTemplateRef: { name: templateNameOf(name, entry) } })),
    },
  };
}

export function templateFor(request: string, entry: RequestPodSet, owner: KubeObject): StoredPodTemplate {
  return { ...headerOf(kinds.PodTemplate, templateNameOf(request, entry), owner), template: entry.template };
}

/** Only the configured parameters count: the autoscaler's side may have added others. */
export function followsSettings({ spec }: ProvisioningRequest, workload: Workload, settings: Settings): boolean {
  const wanted = parametersOf(workload, settings);
  return (
    spec.provisioningClassName === settings.provisioningClassName &&
    Object.keys(settings.parameters ?? {}).every((key) => spec.parameters?.[key] === wanted[key])
  );
}
