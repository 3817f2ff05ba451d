import type { ReactNode } from 'react';
import type { Past, PastRuns, RunRow } from '../../src/protocol.ts';
import { formatAmounts, formatSpan, formatTime } from '../format.ts';
import { useAnswer } from '../hooks.ts';
import { Grid, type Column } from './grid.tsx';
import { Card, LinkTo } from './layout.tsx';

const PAUSE_MS = 3000;

/** The answer, or why there is none. It is undefined until the server has said either. */
export function usePast<Answer>(
  subject: 'usage' | 'runs',
  parameters: Record<string, string>,
  pauseMs = PAUSE_MS,
): Past<Answer> | undefined {
  const { value, problem } = useAnswer<Past<Answer>>(`past/${subject}?${new URLSearchParams(parameters)}`, pauseMs);
  return problem === undefined ? value : { problem };
}

const COLUMNS: Column<RunRow>[] = [
  {
    title: 'Job',
    value: ({ job }) => job,
    show: ({ namespace, workload, job }) => <LinkTo table="workloads" id={`${namespace}/${workload}`} text={job} />,
  },
  { title: 'Namespace', value: ({ namespace }) => namespace },
  { title: 'User', value: ({ user }) => user },
  { title: 'Queue', value: ({ clusterQueue }) => clusterQueue },
  {
    title: 'State',
    value: ({ state }) => state,
    show: ({ state }) => <span className={`state ${state.toLowerCase()}`}>{state}</span>,
    width: '7.5rem',
  },
  { title: 'Held', value: ({ amounts }) => formatAmounts(amounts) },
  { title: 'Admitted', value: ({ admittedAt }) => formatTime(admittedAt), width: '14rem' },
  {
    title: 'For',
    value: ({ heldMs, isEstimated }) => `${isEstimated ? 'about ' : ''}${formatSpan(heldMs)}`,
    width: '6.5rem',
    isNumeric: true,
  },
  { title: 'Why it ended', value: ({ why }) => why, isBelow: true },
];

export const RunGrid = ({ runs }: PastRuns): ReactNode => <Grid label="Runs" columns={COLUMNS} rows={runs} />;

/** The runs of one Workload, which may be gone. Without a history, it is nothing. */
export function RunsOfWorkload({ id }: { id: string }): ReactNode {
  const [namespace = '', workload = ''] = id.split('/');
  const past = usePast<PastRuns>('runs', { namespace, workload });
  if (!past || 'problem' in past || past.runs.length === 0) return null;
  return (
    <Card title="Runs">
      <RunGrid {...past} />
    </Card>
  );
}
