import { useState, type ReactNode } from 'react';
import { USAGE_GROUPINGS, type PastRuns, type Usage } from '../../src/protocol.ts';
import { useTable } from '../feed.ts';
import { byScarcity } from '../format.ts';
import { useParameter } from '../hooks.ts';
import { Card, Choice, Loading, Note, Page } from '../parts/layout.tsx';
import { RunGrid, usePast } from '../parts/runs.tsx';
import { UsageChart } from '../parts/usage.tsx';

const USAGE_PAUSE_MS = 15_000;
const STATES = ['Running', 'Succeeded', 'Failed', 'Preempted', 'Evicted', 'TimedOut', 'Deactivated', 'Cancelled'];

export function HistoryView(): ReactNode {
  return (
    <Page title="History">
      <UsageCard />
      <RunsCard />
    </Page>
  );
}

function UsageCard(): ReactNode {
  const [by, setBy] = useParameter('by', 'user');
  const [days, setDays] = useParameter('days', '14');
  const [chosen, setResource] = useParameter('resource');
  const past = usePast<Usage>('usage', { by, days }, USAGE_PAUSE_MS);
  const usage = past && 'series' in past ? past : undefined;
  const resources = Object.keys(usage?.series ?? {}).sort(byScarcity);
  const resource = resources.includes(chosen) ? chosen : (resources[0] ?? '');
  const series = usage?.series[resource];
  return (
    <Card title="Usage">
      <div className="controls">
        <Choice label="By" value={by} options={USAGE_GROUPINGS} onChange={setBy} />
        <Choice label="Days" value={days} options={['7', '14', '30', '90']} onChange={setDays} />
        {series && <Choice label="Resource" value={resource} options={resources} onChange={setResource} />}
      </div>
      {!past && <Loading />}
      {past && !series && <Note>{'problem' in past ? past.problem : 'Nothing ran in these days.'}</Note>}
      {usage && series && <UsageChart resource={resource} days={usage.days} series={series} />}
      {usage?.gaps && <Note>{usage.gaps}</Note>}
    </Card>
  );
}

function RunsCard(): ReactNode {
  const [user, setUser] = useParameter('user');
  const [queue, setQueue] = useParameter('queue');
  const [state, setState] = useParameter('state');
  const queues = [...(useTable('clusterqueues')?.rows.keys() ?? [])].sort();
  return (
    <Card title="Runs">
      <div className="controls">
        <label>
          User{' '}
          <input
            type="search"
            value={user}
            placeholder="the whole name"
            onChange={({ target }) => setUser(target.value)}
          />
        </label>
        <Choice label="Queue" value={queue} options={queues} all="All" onChange={setQueue} />
        <Choice label="State" value={state} options={STATES} all="All" onChange={setState} />
      </div>
      {/* The key leads back to the first page when a filter changes. */}
      <RunPages key={JSON.stringify([user, queue, state])} filter={{ user, queue, state }} />
    </Card>
  );
}

function RunPages({ filter }: { filter: Record<string, string> }): ReactNode {
  const [tokens, setTokens] = useState<string[]>([]);
  const past = usePast<PastRuns>('runs', { ...filter, continue: tokens.at(-1) ?? '' });
  if (!past) return <Loading />;
  if ('problem' in past) return <Note>{past.problem}</Note>;
  const next = past.continue;
  return (
    <>
      {past.runs.length > 0 ? <RunGrid {...past} /> : <Note>There are no such runs.</Note>}
      {past.gaps && <Note>{past.gaps}</Note>}
      <div className="controls">
        {tokens.length > 0 && <button onClick={() => setTokens(tokens.slice(0, -1))}>Newer</button>}
        {next && <button onClick={() => setTokens([...tokens, next])}>Older</button>}
      </div>
    </>
  );
}
