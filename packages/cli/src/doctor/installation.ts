// What can be wrong with the installation itself.
import { findCondition, firstFew, isTrue, keyOf, kinds, type KubeObject } from '@sluice/api';

import type { Deployment } from '../cluster/managers.ts';
import { formatAge } from '../terminal/age.ts';
import { error, type Finding, warning } from './finding.ts';

interface WithConditions extends KubeObject {
  status?: { conditions?: { type: string; status: string; message?: string }[] };
}

export interface Definition extends WithConditions {
  spec: { versions: { name: string; served: boolean }[] };
  status?: WithConditions['status'] & { storedVersions?: string[] };
}

export interface Lease extends KubeObject {
  spec?: { holderIdentity?: string; renewTime?: string; leaseDurationSeconds?: number };
}

export const DEFINITION_NAMES = Object.values(kinds)
  .filter(({ apiVersion }) => apiVersion === kinds.Workload.apiVersion)
  .map(({ plural }) => `${plural}.kueue.x-k8s.io`);

const INSTALL = 'Install Sluice: sluice manifests | kubectl apply --server-side -f -';
/** This machine's clock may differ from the manager's. */
const SKEW_SECONDS = 60;

export function* checkDefinitions(definitions: readonly Definition[]): Iterable<Finding> {
  const namesOf = (test: (definition: Definition) => unknown): string[] =>
    definitions.filter(test).map(({ metadata }) => metadata.name);
  const missing = [...new Set(DEFINITION_NAMES).difference(new Set(namesOf(() => true)))];
  if (missing.length > 0) yield error(`CRDs are missing: ${firstFew(missing)}.`, INSTALL);
  const old = namesOf(({ spec }) => !spec.versions.some(({ name, served }) => served && name === 'v1beta2'));
  if (old.length > 0)
    yield error(
      `CRDs do not serve v1beta2: ${firstFew(old)}.`,
      'Upgrade Kueue to v0.20 first, and then move to Sluice.',
    );
  const unready = namesOf((definition) => definition.metadata.deletionTimestamp ?? !isTrue(definition, 'Established'));
  if (unready.length > 0)
    yield error(
      `CRDs are being deleted, or are not established: ${firstFew(unready)}.`,
      `Read their conditions: kubectl describe crd ${unready[0]}`,
    );
  const unmigrated = namesOf(({ status }) => status?.storedVersions?.some((version) => version !== 'v1beta2'));
  if (unmigrated.length > 0) {
    yield warning(
      `Objects may still be stored in an older version: ${firstFew(unmigrated)}.`,
      "Migrate them to v1beta2 as Kueue's release notes say, while Kueue still runs.",
    );
  }
}

export function* checkManagers(
  deployments: readonly Deployment[],
  leases: readonly Lease[],
  now: number,
  runsLocally = false,
): Iterable<Finding> {
  const wanted = deployments.filter(({ spec }) => spec.replicas !== 0);
  const held = leases.filter(
    ({ spec: { holderIdentity, renewTime = '', leaseDurationSeconds = 15 } = {} }) =>
      holderIdentity && now < Date.parse(renewTime) + (leaseDurationSeconds + SKEW_SECONDS) * 1000,
  );
  const stopOne = 'Stop all but one: each admits without knowing of the other, so together they overdraw quota.';
  if (held.length > 1) {
    yield error(
      `${held.length} managers lead at once: ${firstFew(held.map((lease) => `${lease.spec?.holderIdentity} holds the Lease ${keyOf(lease)}`))}.`,
      stopOne,
    );
  } else if (wanted.length > 1) {
    yield error(`${wanted.length} managers are deployed: ${firstFew(wanted.map(keyOf))}.`, stopOne);
  }

  for (const deployment of wanted.filter(({ status }) => !status?.readyReplicas)) {
    const { namespace, name } = deployment.metadata;
    yield error(
      `The Deployment ${keyOf(deployment)} has no ready Pod.`,
      `Read why: kubectl -n ${namespace} logs deployment/${name}`,
    );
  }
  if (held.length > 0) return;
  const [lease] = leases;
  const start = 'Start the manager, or read its log. Until one leads, no job is admitted and no quota is released.';
  if (lease)
    yield error(
      `No manager leads: the Lease ${keyOf(lease)} was last renewed ${formatAge(lease.spec?.renewTime, now)} ago.`,
      start,
    );
  else if (!runsLocally)
    yield warning(
      'No manager holds a Lease.',
      'Check that one runs. If it does, it has leader election off or a Lease of another name.',
    );
}

export function* checkVisibility(service: WithConditions | undefined, api = 'visibility'): Iterable<Finding> {
  if (!service || isTrue(service, 'Available')) return;
  yield warning(
    `The ${api} API is not available, which also keeps namespaces from being deleted: ${findCondition(service, 'Available')?.message}`,
    `Let the API server reach the manager's visibility port. If you do not use it: kubectl delete apiservice ${service.metadata.name}`,
  );
}
