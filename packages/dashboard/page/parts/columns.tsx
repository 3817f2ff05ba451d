// The columns that several tables of Workloads share.
import { useEffect, useState, type ReactNode } from 'react';
import type { WorkloadRow } from '../../src/protocol.ts';
import { compareAmounts, formatAmounts, formatSpan, keyOf, titleOf, withLocalTimes } from '../format.ts';
import type { Column } from './grid.tsx';
import { LinkTo, State } from './layout.tsx';

/** Updated every second. */
export function Age({ since }: { since: number }): ReactNode {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  return formatSpan(now - since);
}

const ageColumn = (title: string, since: (row: WorkloadRow) => number): Column<WorkloadRow> => ({
  title,
  value: (row) => -since(row),
  show: (row) => <Age since={since(row)} />,
  width: '5.5rem',
  isNumeric: true,
});

export const workloadColumns = {
  job: {
    title: 'Job',
    value: titleOf,
    show: (row) => <LinkTo table="workloads" id={keyOf(row)} text={titleOf(row)} />,
  },
  namespace: { title: 'Namespace', value: ({ namespace }) => namespace, width: '15%', isFilter: true },
  user: { title: 'User', value: ({ user }) => user, width: '12%', isFilter: true },
  queue: {
    title: 'Queue',
    value: ({ localQueue }) => localQueue,
    show: ({ namespace, localQueue }) =>
      localQueue && <LinkTo table="localqueues" id={`${namespace}/${localQueue}`} text={localQueue} />,
    width: '13%',
    isFilter: true,
  },
  state: {
    title: 'State',
    value: ({ state }) => state,
    show: ({ state }) => <State state={state} />,
    width: '8rem',
    isFilter: true,
  },
  priority: { title: 'Priority', value: ({ priority }) => priority, width: '6.5rem', isNumeric: true },
  requests: {
    title: 'Requests',
    value: ({ requests }) => formatAmounts(requests),
    compare: (a, b) => compareAmounts(a.requests, b.requests),
    width: '18%',
  },
  age: ageColumn('Age', ({ createdAt }) => createdAt),
  running: ageColumn('For', ({ admittedAt, createdAt }) => admittedAt ?? createdAt),
  why: {
    title: 'Why',
    value: ({ message }) => message,
    show: ({ message = '' }) => withLocalTimes(message),
    isBelow: true,
  },
} satisfies Record<string, Column<WorkloadRow>>;
