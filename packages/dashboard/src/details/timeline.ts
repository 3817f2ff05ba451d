import { findCondition, keyOf, type Workload } from '@sluice/api';
import { preemptorOf, type PreemptionEvent } from '@sluice/core/internal';
import type { Detail, TimelineEntry } from '../protocol.ts';

export interface Event extends PreemptionEvent {
  readonly type?: string;
  readonly message?: string;
  readonly count?: number;
  readonly metadata: { readonly creationTimestamp?: string };
}

/** Oldest first. An Event that only repeats a condition is left out. */
export function timelineOf({ metadata, status }: Workload, events: readonly Event[]): TimelineEntry[] {
  const conditions = status?.conditions ?? [];
  const created = { at: Date.parse(metadata.creationTimestamp ?? ''), title: 'Created', detail: '', isWarning: false };
  const ofConditions = conditions.map(({ type, status: holds, reason, message, lastTransitionTime }) => ({
    at: Date.parse(lastTransitionTime),
    title: `${type} is ${holds}${reason === type ? '' : ` (${reason})`}`,
    detail: message,
    isWarning: type === 'Evicted' && holds === 'True',
  }));
  const ofEvents = events
    .filter((event) => !conditions.some(({ message }) => message === event.message))
    .map(({ type, reason = '', message = '', count = 1, lastTimestamp, metadata: { creationTimestamp } }) => ({
      at: Date.parse(lastTimestamp ?? creationTimestamp ?? ''),
      title: `Event ${reason}${count > 1 ? `, ${count} times` : ''}`,
      detail: message,
      isWarning: type === 'Warning',
    }));
  // Within one second, Events go first: one that no condition repeats is about an earlier state.
  return [created, ...ofEvents, ...ofConditions].sort((a, b) => a.at - b.at);
}

export function preemptionOf(workload: Workload, events: readonly Event[]): Detail['preemption'] {
  const [condition, preemptor] = [findCondition(workload, 'Preempted'), preemptorOf(workload, events)];
  return condition && { message: condition.message, by: preemptor && keyOf({ metadata: preemptor }) };
}
