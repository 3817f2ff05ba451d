// A hub removes from a worker whatever has its origin and no Workload. Two hubs that share a worker, and that both keep the
// default origin, would remove each other's jobs. So under that origin each marks what it creates.
import { defaultConfiguration, kinds, type KubeObject } from '@sluice/api';
import { setIn, type Effect } from '@sluice/core/internal';
import type { Runtime } from '../runtime.ts';

const HUB_ANNOTATION = 'sluice.dev/hub';

export interface HubIdentity {
  mark(effect: Effect): Effect;
  /** What has no mark counts as this hub's, since Kueue makes none. */
  owns(this: void, remote: KubeObject): boolean;
}

/** A cluster is known by the UID of its namespace `kube-system`. */
export function hubIdentityOf({ cache, configuration }: Runtime): HubIdentity {
  const isShared = configuration.multiKueue.origin === defaultConfiguration().multiKueue.origin;
  const uid = isShared ? cache.watch(kinds.Namespace).get('kube-system')?.metadata.uid : undefined;
  return {
    mark: (effect) =>
      effect.verb === 'create' ? setIn(effect, ['object', 'metadata', 'annotations', HUB_ANNOTATION], uid) : effect,
    owns: ({ metadata }) => !uid || (metadata.annotations?.[HUB_ANNOTATION] ?? uid) === uid,
  };
}
