// All that the manager may do. What it reads follows from what it watches; what it writes, from the table
// of kinds and its adapters.
import { groupOf, allKinds, type Configuration, type Kind, type KubeObject, type ResourceType } from '@sluice/api';
import type { Adapter, PolicyRule } from '@sluice/core';
import { definitions, silentLog, type Clock, type Transport } from '@sluice/kube';
import { Controller, type ControllerOptions } from '../controller.ts';
import { CLUSTER_PROFILE, MUTATING, SECRET, VALIDATING } from '../resource-types.ts';
import { DEFAULT_QUEUES_CONFIGURATION } from '../webhooks/configurations.ts';
import { namesOf } from '../names.ts';

export type Installation = Pick<ControllerOptions, 'configuration' | 'adapters' | 'intermediateKinds'>;

export interface Rule extends PolicyRule {
  readonly resourceNames?: readonly string[];
}

type Resource = Pick<ResourceType, 'apiVersion' | 'plural'>;

const READ = ['get', 'list', 'watch'];

const resource = (apiVersion: string, plural: string): Resource => ({ apiVersion, plural });
const part = ({ apiVersion, plural }: Resource, name: string): Resource => resource(apiVersion, `${plural}/${name}`);

function may(verbs: readonly string[], { apiVersion, plural }: Resource, ...names: string[]): Rule {
  const resourceNames = names.length > 0 ? names : undefined;
  return { apiGroups: [groupOf(apiVersion)], resources: [plural], resourceNames, verbs };
}

/** Some clusters demand this of whoever makes an object block its owner's deletion. */
const mayOwn = (type: Resource): Rule => may(['update'], part(type, 'finalizers'));

function writesTo(kind: Kind<KubeObject>, { featureGates }: Configuration): Rule[] {
  const isOn: Record<string, boolean> = { always: true, ...featureGates };
  return Object.entries(kind.writes ?? {}).flatMap(([gate, all]) => {
    const verbs = all.filter((verb) => verb !== 'patchStatus');
    const ofStatus = verbs.length < all.length ? [may(['patch'], part(kind, 'status'))] : [];
    return isOn[gate] ? [...(verbs.length > 0 ? [may(verbs, kind)] : []), ...ofStatus] : [];
  });
}

function writes(configuration: Configuration): Rule[] {
  const names = namesOf(configuration);
  return [
    may(['create', 'patch'], resource('v1', 'events')),
    ...allKinds.flatMap((kind) => writesTo(kind, configuration)),

    may(['create'], resource('authentication.k8s.io/v1', 'tokenreviews')),
    may(['create'], resource('authorization.k8s.io/v1', 'subjectaccessreviews')),

    may(READ, MUTATING),
    may(['patch'], MUTATING, DEFAULT_QUEUES_CONFIGURATION),
    may(['update'], MUTATING, names.mutatingWebhooks),
    may([...READ, 'update'], VALIDATING, names.validatingWebhooks),
  ];
}

function adapterWrites(
  { kind, delegation, rules = [] }: Adapter,
  { objectRetentionPolicies, featureGates }: Configuration,
): Rule[] {
  const expires = objectRetentionPolicies?.workloads?.afterDeactivatedByKueue !== undefined;
  const mirrors = featureGates.MultiKueue && delegation?.statusOf ? [may(['patch'], part(kind, 'status'))] : [];
  return [may(['patch'], kind), ...(expires ? [may(['delete'], kind)] : []), mayOwn(kind), ...mirrors, ...rules];
}

const noTransport: Transport = { request: () => new Promise(() => {}), watch: () => new Promise(() => {}) };
const stoppedClock: Clock = { now: () => 0, monotonic: () => 0, after: () => () => {}, soon() {} };

/** The rules of the manager's ClusterRole. */
export function clusterRules(installation: Installation): Rule[] {
  const idle = { transport: noTransport, clock: stoppedClock, random: () => 0, log: silentLog };
  const { cache, adapters, configuration } = new Controller({ ...installation, ...idle }).runtime;
  return [
    ...cache.watches().map(({ kind }) => may(READ, kind)),
    // To tell a kind that is gone from one that is not served for a moment.
    may(['get'], definitions),
    ...(installation.intermediateKinds ?? []).map((type) => may(['get'], type)),
    ...writes(configuration),
    ...adapters.flatMap((adapter) => adapterWrites(adapter, configuration)),
  ];
}

/** What it may do in its own namespace. */
export function namespaceRules({ configuration }: Installation): Rule[] {
  // Any of them may hold the kubeconfig of a worker cluster.
  const kubeconfigs = configuration.featureGates.MultiKueue ? [may(READ, SECRET)] : [];
  const profiles = configuration.featureGates.MultiKueueClusterProfile ? [may(READ, CLUSTER_PROFILE)] : [];
  return [
    may([...READ, 'update'], SECRET, configuration.internalCertManagement.webhookSecretName),
    ...kubeconfigs,
    ...profiles,
  ];
}

export function leaseRules({ configuration }: Installation): Rule[] {
  const lease = resource('coordination.k8s.io/v1', 'leases');
  // A creation cannot be limited to a name.
  return [may(['create'], lease), may([...READ, 'update'], lease, configuration.leaderElection.resourceName)];
}
