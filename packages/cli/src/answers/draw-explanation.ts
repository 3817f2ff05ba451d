import type { Explanation, QueuePosition } from '@sluice/simulator';
import { formatSpan } from '../terminal/age.ts';
import { alignColumns } from '../terminal/table.ts';
import { sanitize, paint } from '../terminal/text.ts';

const SUFFIXES: Record<string, string> = { one: 'st', two: 'nd', few: 'rd' };

function positionText({ position, of, within }: QueuePosition): string {
  const ordinal = `${position}${SUFFIXES[new Intl.PluralRules('en', { type: 'ordinal' }).select(position)] ?? 'th'}`;
  const where = within === 'LocalQueue' ? ' in its LocalQueue' : of ? '' : ' in the queue';
  return `${ordinal}${of ? ` of ${of}` : ''}${where}`;
}

/** Every timestamp in the text on the reader's clock, with its date unless that is today's. */
function localTimes(text: string, now: number): string {
  return text.replaceAll(/\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ/g, (time) => {
    const [day, clock = ''] = new Date(time).toLocaleString('sv').split(' ');
    const shown = Math.abs(Date.parse(time) - now) < 600_000 ? clock : clock.slice(0, 5);
    return day === new Date(now).toLocaleDateString('sv') ? shown : `${day} ${shown}`;
  });
}

function headline(explanation: Explanation): string {
  const { state, remainingPods, cause, seconds, localQueue, clusterQueue, place, unknownStart } = explanation;
  const span = formatSpan(seconds * 1000);
  const where = `${localQueue ? ` in ${localQueue}` : ''}${clusterQueue ? ` (ClusterQueue ${clusterQueue})` : ''}`;
  const admitted = `was admitted ${span} ago${where}`;
  const held = remainingPods ? ', and keeps its quota until its Pods have stopped' : '';
  return {
    waiting: `has waited ${span}${where}${place ? `, ${positionText(place)}` : ''}`,
    starting: `is about to ${unknownStart ? 'get quota' : 'start'}${where}`,
    reserved: `has had quota for ${span}${where}, and is not admitted yet`,
    admitted,
    running: cause.reason === 'PodsNotReady' ? admitted : `has run for ${span}${where}`,
    stopping: `was ${cause.reason === 'Stopping' ? 'stopped' : 'evicted'} ${span} ago${where}, and keeps its quota until its Pods have stopped`,
    timedOut: `timed out ${span} ago${where}${held}`,
    deactivated: `is deactivated${where}${held}`,
    finished: `finished ${span} ago${remainingPods ? `${where}, and still holds quota` : ''}`,
  }[state];
}

function outlook({ state, expectedStart, unknownStart, timeLeft, isComplete }: Explanation): string | undefined {
  if (expectedStart) return `Expected start: by ${expectedStart.time}, when ${expectedStart.message}`;
  if (unknownStart) return `No start time is known: ${unknownStart.message}`;
  if (timeLeft)
    return `It has ${formatSpan(timeLeft.seconds * 1000)} left: its time limit ends it at ${timeLeft.until}`;
  if (state === 'running' && isComplete) return 'It has no time limit';
  return state === 'waiting' && !isComplete
    ? 'To learn what would start it, and when, ask someone who may read the Workloads of all namespaces'
    : undefined;
}

export function drawExplanation(explanation: Explanation, now: number, showTimes = localTimes): string {
  const { title, state, cause, findings, notes, remedies } = explanation;
  const sentence = (text: string | false | undefined): string[] =>
    text ? [`${showTimes(sanitize(text), now).replace(/\.$/, '')}.`] : [];
  const changes = remedies.map(({ message }) => `with ${message}`);
  const remedy =
    changes.length > 1
      ? ['It would start now', ...changes.map((change, index) => `  ${index > 0 ? 'or ' : ''}${sanitize(change)}`)]
      : sentence(changes.length > 0 && `It would start now ${changes[0]}`);
  return [
    `${paint('bold', title)} ${sanitize(headline(explanation))}.`,
    ...sentence((state !== 'running' || cause.reason === 'PodsNotReady') && cause.message),
    ...(findings.length > 0
      ? [alignColumns(findings.map(({ subject, message }) => [{ text: `  ${subject}`, style: 'cyan' }, message]))]
      : []),
    ...notes.flatMap(sentence),
    ...remedy,
    ...sentence(outlook(explanation)),
  ].join('\n');
}
