import {
  admissionRules,
  describeFieldError,
  InputError,
  isDnsSubdomain,
  kinds,
  type KubeObject,
  type ResourceType,
} from '@sluice/api';
import { unlessEmpty } from '@sluice/core';

import { type Cluster, openCluster } from '../cluster/open.ts';
import type { ChangeFlags } from './flags.ts';
import { reportChange } from './output.ts';
import { type QuotaFlags, resourceGroupsOf } from './quota-flags.ts';
import { taintOf, tolerationOf } from './taint-flags.ts';

export interface ClusterQueueFlags extends ChangeFlags, QuotaFlags {
  cohort?: string;
  queuingStrategy: string;
  namespaceSelector?: Record<string, string>;
  reclaimWithinCohort: string;
  preemptionWithinClusterQueue: string;
}

export interface LocalQueueFlags extends ChangeFlags {
  clusterqueue: string;
  ignoreUnknownCq?: boolean;
}

export interface ResourceFlavorFlags extends ChangeFlags {
  nodeLabels?: Record<string, string>;
  nodeTaints?: string[];
  tolerations?: string[];
}

export function createClusterQueue(name: string, flags: ClusterQueueFlags): Promise<void> {
  const groups = resourceGroupsOf(flags);
  return create(kinds.ClusterQueue, name, flags, {
    cohortName: flags.cohort || undefined,
    queueingStrategy: flags.queuingStrategy,
    namespaceSelector: { matchLabels: unlessEmpty(flags.namespaceSelector ?? {}) },
    preemption: {
      reclaimWithinCohort: flags.reclaimWithinCohort,
      withinClusterQueue: flags.preemptionWithinClusterQueue,
    },
    resourceGroups: groups.length > 0 ? groups : undefined,
  });
}

export function createLocalQueue(name: string, flags: LocalQueueFlags): Promise<void> {
  const clusterQueue = checkedName(flags.clusterqueue);
  return create(kinds.LocalQueue, name, flags, { clusterQueue }, async ({ client }) => {
    if (flags.ignoreUnknownCq || (await client.get(kinds.ClusterQueue, { name: clusterQueue }))) return;
    throw new InputError(`there is no ClusterQueue "${clusterQueue}". To create the LocalQueue anyway, add -i.`);
  });
}

export function createResourceFlavor(name: string, flags: ResourceFlavorFlags): Promise<void> {
  return create(kinds.ResourceFlavor, name, flags, {
    nodeLabels: flags.nodeLabels,
    nodeTaints: flags.nodeTaints?.map(taintOf),
    tolerations: flags.tolerations?.map(tolerationOf),
  });
}

function checkedName(name: string): string {
  if (isDnsSubdomain(name)) return name;
  throw new InputError(`${JSON.stringify(name)} is not a name: it must be lower-case letters, digits, "-" and "."`);
}

async function create(
  type: ResourceType,
  name: string,
  flags: ChangeFlags,
  spec: object,
  check?: (cluster: Cluster) => Promise<void>,
): Promise<void> {
  const object = { apiVersion: type.apiVersion, kind: type.kind, metadata: { name: checkedName(name) }, spec };
  const refusals =
    admissionRules.find((rule) => rule.type === type)?.refusals(object, undefined, { byManager: false }) ?? [];
  if (refusals.length > 0) throw new InputError(`${type.kind} ${name}: ${refusals.map(describeFieldError).join('; ')}`);

  await reportChange(flags, 'created', async (): Promise<KubeObject> => {
    // A client dry run of a kind with no namespace needs no kubeconfig.
    if (flags.dryRun === 'client' && !type.namespaced) return object;
    await using cluster = await openCluster(flags);
    await check?.(cluster);
    const placed = { ...object, metadata: { name, namespace: type.namespaced ? cluster.namespace : undefined } };
    if (flags.dryRun === 'client') return placed;
    return await cluster.client.create(type, placed, { dryRun: flags.dryRun === 'server' });
  });
}
