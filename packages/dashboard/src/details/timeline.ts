import { findCondition, keyOf, type Workload } from '@sluice/api';
import { preemptorOf, type PreemptionEvent } from '@sluice/core/internal';
import type { Detail, TimelineEntry } from '../protocol.ts';

export interface Event extends PreemptionEvent {
  readonly type?: string;
  readonly message?: string;
  readonly count?: number;
  readonly metadata: { readonly creationTimestamp?: string };
}

/** Oldest first. What both a condition and an Event say is there once. */
export function timelineOf({ metadata, status }: Workload, events: readonly Event[]): TimelineEntry[] {
  const created = { at: Date.parse(metadata.creationTimestamp ?? ''), title: 'Created', detail: '', isWarning: false };
  const preemptions = events.filter(({ reason }) => reason === 'Preempted');
  // Conditions keep only the last preemption. Events have each, until they expire.
  const conditions = (status?.conditions ?? []).filter(
    ({ type, reason }) => preemptions.length === 0 || (type !== 'Preempted' && reason !== 'Preempted'),
  );
  const ofConditions = conditions.map(({ type, status: holds, reason, message, lastTransitionTime }) => ({
    at: Date.parse(lastTransitionTime),
    title: `${type} is ${holds}${reason === type ? '' : ` (${reason})`}`,
    detail: message,
    isWarning: type === 'Evicted' && holds === 'True',
  }));
  const ofEvents = events
    .filter(({ reason }) => reason !== 'EvictedDueToPreempted' || preemptions.length === 0)
    .filter(({ reason, message, count = 1 }) => {
      return reason === 'Preempted' || count > 1 || !conditions.some((condition) => condition.message === message);
    })
    .map(({ type, reason = '', message = '', count = 1, lastTimestamp, metadata: { creationTimestamp } }) => ({
      at: Date.parse(lastTimestamp ?? creationTimestamp ?? ''),
      title: `Event ${reason}${count > 1 ? `, the last of ${count}` : ''}`,
      detail: message,
      isWarning: type === 'Warning' || reason === 'Preempted',
    }));
  // Within one second, Events go first: one that no condition repeats is about an earlier state.
  return [created, ...ofEvents, ...ofConditions].sort((a, b) => a.at - b.at);
}

export function preemptionOf(workload: Workload, events: readonly Event[]): Detail['preemption'] {
  const [condition, preemptor] = [findCondition(workload, 'Preempted'), preemptorOf(workload, events)];
  return condition && { message: condition.message, by: preemptor && keyOf({ metadata: preemptor }) };
}
