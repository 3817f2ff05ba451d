import type { Notice, PlanResult, Prediction } from '@sluice/simulator';
import { alignColumns } from '../terminal/table.ts';
import { count, paint, sanitize, type Style } from '../terminal/text.ts';
import { describeNotice } from './files.ts';

const OUTCOMES: Record<Prediction['outcome'], { text: string; style: Style }> = {
  admitted: { text: 'admitted', style: 'green' },
  waiting: { text: 'waiting', style: 'yellow' },
  preempted: { text: 'preempted', style: 'magenta' },
  evicted: { text: 'evicted', style: 'magenta' },
  cannotRestart: { text: 'left running', style: 'yellow' },
  inTheWay: { text: 'in the way', style: 'yellow' },
  neverRuns: { text: 'can never run', style: 'red' },
  notQueued: { text: 'not queued', style: 'dim' },
};

const LEVELS: Record<Notice['level'], Style> = { error: 'red', warning: 'yellow', note: 'dim' };

export function drawPlan(result: PlanResult): string {
  const { refusals, notices, queues, jobs } = result;
  const queueRows = queues.map(({ isNew, object, namespace, level, message }) => [
    `${isNew ? '+' : '~'} ${object}${namespace ? ` in ${namespace}` : ''}`,
    level === 'note' ? message : { text: `${level}: ${message}`, style: LEVELS[level] },
  ]);
  const jobRows = jobs.map(({ isNew, title, namespace, outcome, clusterQueue, flavors = [], message }) => [
    `${isNew ? '+' : '~'} ${title}`,
    namespace,
    clusterQueue,
    OUTCOMES[outcome],
    [flavors.length > 0 && `on ${flavors.join(', ')}`, message].filter(Boolean).join(', '),
  ]);
  const lines = [
    ...refusals.map((refusal) => `${paint('red', 'refused')} ${sanitize(describeNotice(refusal))}`),
    ...notices.map((notice) => `${paint(LEVELS[notice.level], notice.level)} ${sanitize(describeNotice(notice))}`),
  ];
  return [
    queueRows.length > 0 && alignColumns([['  OBJECT', 'CHANGE'], ...queueRows]),
    jobRows.length > 0 && alignColumns([['  JOB', 'NAMESPACE', 'CLUSTERQUEUE', 'WOULD BE', 'DETAILS'], ...jobRows]),
    lines.join('\n'),
    `${totalsOf(result)}. Nothing was written.`,
  ]
    .filter(Boolean)
    .join('\n\n');
}

function totalsOf({ refusals, notices, queues, jobs, unchanged }: PlanResult): string {
  const distinct = (keys: readonly unknown[][]): number => new Set(keys.map((key) => key.join(' '))).size;
  const changed = distinct(queues.map(({ object, namespace }) => [object, namespace]));
  const refused = distinct(refusals.map(({ source, object }) => [source, object]));
  const [errors, warnings] = ['error', 'warning'].map(
    (wanted) => [...notices, ...queues].filter(({ level }) => level === wanted).length,
  );
  const totals = [
    changed && `${count(changed, 'object')} changed`,
    unchanged && `${unchanged} unchanged`,
    ...Object.entries(OUTCOMES).map(([outcome, { text }]) => {
      const { length } = jobs.filter((job) => job.outcome === outcome);
      return length && `${length} ${text}`;
    }),
    refused && `${refused} refused`,
    errors && count(errors, 'error'),
    warnings && count(warnings, 'warning'),
  ];
  return totals.filter(Boolean).join(', ') || 'No queue or job is affected';
}
