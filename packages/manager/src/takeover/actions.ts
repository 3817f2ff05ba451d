import {
  PODS_REMAINING,
  findCondition,
  isTrue,
  keyOf,
  remainingPodsOf,
  type KubeObject,
  type Workload,
} from '@sluice/api';
import { ADOPTED, controllerOf, type Effect, type ReconcileResult } from '@sluice/core/internal';

/** Something that a manager would do to a cluster that another has been managing. `keep` and `charge` harm nothing, and a `note` is about the way back to Kueue. */
export interface TakeoverAction {
  readonly action: 'stop' | 'delete' | 'admit' | 'preempt' | 'evict' | 'finish' | 'ignore' | 'keep' | 'charge' | 'note';
  readonly kind: string;
  /** Its namespace and name. */
  readonly key: string;
  readonly cause: string;
}

export const takeoverAction = (action: TakeoverAction['action'], object: KubeObject, cause = ''): TakeoverAction => ({
  action,
  kind: object.kind,
  key: keyOf(object),
  cause,
});

const LEFT_OVER = 'It has finished, but its Pods still run. Unlike Kueue, Sluice counts them against the quota';

/** The user knows the job better than its Workload. */
function charged(workload: Workload): TakeoverAction {
  const { kind, name } = controllerOf(workload) ?? { kind: workload.kind, name: workload.metadata.name };
  return { action: 'charge', kind, key: keyOf({ metadata: { ...workload.metadata, name } }), cause: LEFT_OVER };
}

function ofStatus(workload: Workload, status: Workload['status']): TakeoverAction[] {
  const gained = (type: string): { reason: string; message: string } | undefined =>
    isTrue({ status }, type) && !isTrue(workload, type) ? findCondition({ status }, type) : undefined;
  const [reserved, evicted, finished] = ['QuotaReserved', 'Evicted', 'Finished'].map(gained);
  if (evicted) return [takeoverAction(evicted.reason === 'Preempted' ? 'preempt' : 'evict', workload, evicted.message)];
  if (reserved) return [takeoverAction('admit', workload, reserved.message)];
  const endsEarly = finished && !['Succeeded', 'Failed'].includes(finished.reason);
  if (endsEarly) return [takeoverAction('finish', workload, finished.message)];
  return gained(PODS_REMAINING) && remainingPodsOf({ status }) === 'LeftOver' ? [charged(workload)] : [];
}

function ofEffect(effect: Effect): TakeoverAction[] {
  const { object, events = [] } = effect;
  const stop = events.find(({ reason }) => reason === 'Stopped' || reason === 'Suspended');
  if (stop) return [takeoverAction('stop', stop.about, stop.message)];
  if (effect.verb === 'delete') return [takeoverAction('delete', object, events[0]?.message)];
  return effect.verb === 'applyStatus' && object.kind === 'Workload' ? ofStatus(object as Workload, effect.status) : [];
}

export function actionsOf({ effects, warnings = [] }: ReconcileResult): TakeoverAction[] {
  const adopted = warnings.filter(({ reason }) => reason === ADOPTED);
  return [...effects.flatMap(ofEffect), ...adopted.map(({ about, message }) => takeoverAction('keep', about, message))];
}
