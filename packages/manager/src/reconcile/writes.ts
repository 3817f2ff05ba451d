import type { ResourceType } from '@sluice/api';
import type { Effect } from '@sluice/core';
import { mergePatch, type Write } from '@sluice/kube';

/** The field manager of every write but those to a Workload's status, which go under Kueue's. */
export const FIELD_MANAGER = 'sluice';

export function writeOf(effect: Effect, type: ResourceType): Write {
  const { namespace, name, uid, resourceVersion } = effect.object.metadata;
  const target = { lane: effect.urgency ?? 'act', type, namespace, name, resourceVersion, fieldManager: FIELD_MANAGER };
  switch (effect.verb) {
    case 'create':
      return { ...target, verb: 'create', body: effect.object };
    case 'delete': {
      const grace = effect.force && { gracePeriodSeconds: 0 };
      return { ...target, verb: 'delete', body: { preconditions: { uid }, ...grace } };
    }
    case 'update':
      return { ...target, verb: 'patch', body: mergePatch(effect.object, effect.next) };
    case 'updateStatus':
      return { ...target, verb: 'patch', subresource: 'status', body: mergePatch(effect.object, effect.next) };
    case 'applyStatus': {
      const { status, fieldManager } = effect;
      return { ...target, verb: 'apply', subresource: 'status', body: { status }, fieldManager };
    }
  }
}
