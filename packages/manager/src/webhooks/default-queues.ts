import { hash } from 'node:crypto';
import { ObjectMeta, defined, kinds, looseObject, type KubeObject, type LocalQueue } from '@sluice/api';
import { NO_EFFECTS, update, withAnnotations, type Index } from '@sluice/core/internal';
import { z } from 'zod';
import { namesOf } from '../names.ts';
import type { Runtime } from '../runtime.ts';
import { MUTATING } from '../resource-types.ts';
import { DEFAULT_QUEUES_CONFIGURATION, defaultQueueWebhooks } from './configurations.ts';

/** The API server fills in defaults, so the stored webhooks are compared by a digest of what was asked for. */
const DIGEST = 'sluice.dev/webhooks-digest';

const ClientConfig = looseObject({ url: z.string().optional(), service: looseObject({}).optional() });
const schema = looseObject({
  apiVersion: z.string(),
  kind: z.string(),
  metadata: ObjectMeta,
  webhooks: z.array(looseObject({ clientConfig: ClientConfig })).optional(),
});

const byName: Index<LocalQueue> = ({ metadata }) => (metadata.name === 'default' ? ['default'] : []);

function withPath(model: z.infer<typeof ClientConfig>, path: string): object {
  if (model.url) return { ...model, url: new URL(path, model.url).href };
  return { ...model, service: { ...model.service, path } };
}

/** Keeps the webhooks that fail closed in the namespaces that have a `default` LocalQueue. */
export function guardDefaultQueues({ cache, reconcilers, configuration, adapters }: Runtime, username: string): void {
  const kind = { ...MUTATING, schema };
  cache.watch(kind);
  const enqueue = reconcilers.add('default-queues', {
    reconcile(name, { cluster }) {
      const stored = cluster.get(kind, name);
      // They reach us as the installed webhooks do, so they follow any change of address or authority.
      const model = cluster.get(kind, namesOf(configuration).mutatingWebhooks)?.webhooks?.[0]?.clientConfig;
      if (!stored || !model) return NO_EFFECTS;
      const namespaces = cluster
        .list(kinds.LocalQueue, byName, 'default')
        .map(({ metadata }) => defined(metadata.namespace, 'a LocalQueue has no namespace'));
      const target = { configuration, adapters, username, clientConfig: (path: string) => withPath(model, path) };
      const { webhooks = [] } = defaultQueueWebhooks(target, namespaces.sort());
      const digest = webhooks.length > 0 ? hash('sha256', JSON.stringify(webhooks)) : undefined;
      const isInPlace = (stored.webhooks?.length ?? 0) === webhooks.length;
      if (isInPlace && stored.metadata.annotations?.[DIGEST] === digest) return NO_EFFECTS;
      return { effects: update<KubeObject>(stored, withAnnotations({ ...stored, webhooks }, { [DIGEST]: digest })) };
    },
  });
  enqueue(DEFAULT_QUEUES_CONFIGURATION);
}
