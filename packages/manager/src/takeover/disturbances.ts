import { findCondition, isTrue, keyOf, type KubeObject, type Workload } from '@sluice/api';
import { ADOPTED, type Effect, type Plan } from '@sluice/core/internal';

/** Something that a manager would do to a cluster that another has kept in order. Only `keep` harms nothing. */
export interface Disturbance {
  readonly action: 'stop' | 'delete' | 'admit' | 'preempt' | 'evict' | 'finish' | 'ignore' | 'keep';
  readonly kind: string;
  /** Its namespace and name. */
  readonly key: string;
  readonly cause: string;
}

export const disturbance = (action: Disturbance['action'], object: KubeObject, cause = ''): Disturbance => ({
  action,
  kind: object.kind,
  key: keyOf(object),
  cause,
});

function ofStatus(workload: Workload, status: Workload['status']): Disturbance[] {
  const gained = (type: string): { reason: string; message: string } | undefined =>
    isTrue({ status }, type) && !isTrue(workload, type) ? findCondition({ status }, type) : undefined;
  const [reserved, evicted, finished] = ['QuotaReserved', 'Evicted', 'Finished'].map(gained);
  if (evicted) return [disturbance(evicted.reason === 'Preempted' ? 'preempt' : 'evict', workload, evicted.message)];
  if (reserved) return [disturbance('admit', workload, reserved.message)];
  const endsEarly = finished && !['Succeeded', 'Failed'].includes(finished.reason);
  return endsEarly ? [disturbance('finish', workload, finished.message)] : [];
}

function ofEffect(effect: Effect): Disturbance[] {
  const { object, notices = [] } = effect;
  const stop = notices.find(({ reason }) => reason === 'Stopped' || reason === 'Suspended');
  if (stop) return [disturbance('stop', stop.about, stop.message)];
  if (effect.verb === 'delete') return [disturbance('delete', object, notices[0]?.message)];
  return effect.verb === 'applyStatus' && object.kind === 'Workload' ? ofStatus(object as Workload, effect.status) : [];
}

export function disturbancesOf({ effects, warnings = [] }: Plan): Disturbance[] {
  const adopted = warnings.filter(({ reason }) => reason === ADOPTED);
  return [...effects.flatMap(ofEffect), ...adopted.map(({ about, message }) => disturbance('keep', about, message))];
}
