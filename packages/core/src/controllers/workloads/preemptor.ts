import { findCondition, type Workload } from '@sluice/api';

/** The stored Workload names its preemptor only in these words, within the messages of its conditions. */
export const formatPreemptor = (key: string, clusterQueue: string): string =>
  `Workload ${key} of ClusterQueue ${clusterQueue}`;

const PREEMPTOR = new RegExp(formatPreemptor(String.raw`([^\s/]+/\S+)`, String.raw`([^\s,]+)`));

export function preemptorIn(message: string): Record<'key' | 'clusterQueue', string> | undefined {
  const [, key, clusterQueue = ''] = PREEMPTOR.exec(message) ?? [];
  return key ? { key, clusterQueue } : undefined;
}

export const withoutPreemptor = (message: string): string => message.replace(PREEMPTOR, 'another job');

/** The fields of a stored Event that say who preempted a Workload. */
export interface PreemptionEvent {
  readonly reason?: string;
  readonly lastTimestamp?: string | null;
  readonly related?: { readonly namespace: string; readonly name: string };
}

/** The Workload that last preempted this one, from this one's Events. Unknown once the Event has expired. */
export function preemptorOf(workload: Workload, events: readonly PreemptionEvent[]): PreemptionEvent['related'] {
  const preempted = findCondition(workload, 'Preempted');
  const timeOf = ({ lastTimestamp }: PreemptionEvent): number => Date.parse(lastTimestamp ?? '');
  // An Event is written after its condition, so the newest may still be that of an earlier preemption.
  const since = preempted?.status === 'True' ? Date.parse(preempted.lastTransitionTime) : 0;
  const recent = events.filter((event) => event.reason === 'Preempted' && timeOf(event) >= since);
  return recent.sort((a, b) => timeOf(b) - timeOf(a))[0]?.related;
}
