import { hash } from 'node:crypto';
import { KubeObject, kinds, type LocalQueue } from '@sluice/api';
import { NOTHING, create, remove, update, withAnnotations, type Index } from '@sluice/core';
import type { Runtime } from '../runtime/runtime.ts';
import { DEFAULT_QUEUES_CONFIGURATION, MUTATING, defaultQueueWebhooks, type WebhookTarget } from './configurations.ts';

/** The API server fills in defaults, so the stored webhooks are compared by a digest of what was asked for. */
const DIGEST = 'sluice.dev/webhooks-digest';

const byName: Index<LocalQueue> = ({ metadata }) => (metadata.name === 'default' ? ['default'] : []);

/** Keeps the webhooks that fail closed in the namespaces that have a `default` LocalQueue. Returns a way to refresh them. */
export function guardDefaultQueues({ cache, planner }: Runtime, target: WebhookTarget): () => void {
  const kind = { ...MUTATING, schema: KubeObject };
  cache.watch(kind, { fieldSelector: `metadata.name=${DEFAULT_QUEUES_CONFIGURATION}` });
  const touch = planner.add('default-queues', {
    plan(name, { cluster }) {
      const namespaces = cluster.list(kinds.LocalQueue, byName, 'default').map(({ metadata }) => metadata.namespace!);
      const stored = cluster.get(kind, name);
      if (namespaces.length === 0) return { effects: stored ? remove(stored) : [] };
      const wanted = defaultQueueWebhooks(target, namespaces.sort());
      const digest = { [DIGEST]: hash('sha256', JSON.stringify(wanted)) };
      if (!stored) return { effects: create(withAnnotations(wanted, digest)) };
      if (stored.metadata.annotations?.[DIGEST] === digest[DIGEST]) return NOTHING;
      return { effects: update(stored, withAnnotations({ ...wanted, metadata: stored.metadata }, digest)) };
    },
  });
  const refresh = (): void => touch(DEFAULT_QUEUES_CONFIGURATION);
  refresh();
  return refresh;
}
