import { type ClusterQueue, type KubeObject, type LabelSelector, matchesSelector } from '@sluice/api';

import type { Stored } from '../cluster/stored.ts';
import type { PopulatorSettings } from './settings.ts';

export interface QueueFacts {
  readonly name: string;
  readonly uid: string | undefined;
  readonly created: string;
  readonly selector: LabelSelector | undefined;
}

export interface ClusterObjects {
  readonly clusterQueues: ReadonlyMap<string, QueueFacts>;
  /** The labels of each namespace. */
  readonly namespaces: ReadonlyMap<string, Record<string, string>>;
  /** The ClusterQueue of each LocalQueue. */
  readonly localQueues: ReadonlyMap<string, string>;
}

/** A namespace that a ClusterQueue selects, and that has no LocalQueue of the configured name for it. */
export interface MissingQueue {
  readonly clusterQueue: QueueFacts;
  readonly namespace: string;
  readonly name: string;
  /** The ClusterQueue that has the name already. */
  readonly takenBy?: string;
}

export function queueFacts({ metadata, spec }: Stored<ClusterQueue>): QueueFacts | undefined {
  const { name, uid, creationTimestamp: created = '', deletionTimestamp } = metadata;
  return deletionTimestamp ? undefined : { name, uid, created, selector: spec?.namespaceSelector };
}

export function namespaceFacts({ metadata }: KubeObject): Record<string, string> | undefined {
  return metadata.deletionTimestamp ? undefined : (metadata.labels ?? {});
}

/** Where two ClusterQueues want one name, the older gets it. */
export function missingQueuesIn(
  { clusterQueues, namespaces, localQueues }: ClusterObjects,
  settings: PopulatorSettings,
): MissingQueue[] {
  const oldestFirst = [...clusterQueues.values()].sort(
    (a, b) => a.created.localeCompare(b.created) || a.name.localeCompare(b.name),
  );
  const claims = new Map(localQueues);
  const missingQueues: MissingQueue[] = [];
  for (const [namespace, labels] of namespaces) {
    if (!matchesSelector(settings.managedJobsNamespaceSelector, labels)) continue;
    for (const clusterQueue of oldestFirst.filter(({ selector }) => matchesSelector(selector, labels))) {
      const name =
        settings.localQueueNameMode === 'AsClusterQueue' ? clusterQueue.name : settings.localQueueName || 'default';
      const takenBy = claims.get(`${namespace}/${name}`);
      if (takenBy !== clusterQueue.name) missingQueues.push({ clusterQueue, namespace, name, takenBy });
      if (takenBy === undefined) claims.set(`${namespace}/${name}`, clusterQueue.name);
    }
  }
  return missingQueues;
}
