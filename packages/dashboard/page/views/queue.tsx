import { useMemo, type ReactNode } from 'react';
import type {
  ClusterQueueRow,
  History,
  PendingOrder,
  PolicyInForce,
  PolicyRow,
  QueueRow,
  WorkloadRow,
} from '../../src/protocol.ts';
import { useTable } from '../feed.ts';
import { flatten, flavorResourceOf } from '../cohort-tree.ts';
import { byScarcity, formatAmount, formatCount, formatSpan, keyOf } from '../format.ts';
import { useAnswer, useParameter } from '../hooks.ts';
import { Chart } from '../parts/chart.tsx';
import { workloadColumns } from '../parts/columns.tsx';
import { Grid, type Column } from '../parts/grid.tsx';
import {
  Unavailable,
  UnavailablePage,
  Card,
  Choice,
  Facts,
  LinkTo,
  Loading,
  Note,
  Page,
  State,
  YamlOf,
} from '../parts/layout.tsx';
import { Bar, inOrder, Legend, Meter, useCohortTrees } from '../parts/quota.tsx';
import { localQueueOf, useLocalQueues } from '../queues.ts';

interface QueueProps {
  readonly table: 'clusterqueues' | 'localqueues';
  readonly queue: QueueRow;
  readonly isMember: (workload: WorkloadRow) => boolean;
}

const { job, namespace, user, state, priority, requests, age, running, why } = workloadColumns;
const PLACE: Column<WorkloadRow & { place?: number }> = {
  title: 'Place',
  value: ({ place }) => place ?? '–',
  width: '5rem',
  isNumeric: true,
};
const WAITING = [PLACE, job, namespace, user, priority, requests, age, why];
const RUNNING = [job, namespace, user, state, priority, requests, running, why];
const UNORDERED = [job, namespace, user, priority, requests, age, why];
const NO_HISTORY: History = [];
const MAX_WAITS = 500;

const stateOf = ({ problem }: QueueRow): ReactNode => (
  <>
    <State state={problem ? 'Inactive' : 'Active'} /> {problem}
  </>
);

export function ClusterQueueView({ id }: { id: string }): ReactNode {
  const [queues, localQueues] = [useTable('clusterqueues'), useTable('localqueues')];
  const isMember = (row: WorkloadRow): boolean =>
    (row.clusterQueue ?? localQueues?.rows.get(localQueueOf(row))?.clusterQueue) === id;
  const node = flatten(useCohortTrees() ?? []).find(({ queue }) => queue?.name === id);
  if (!node?.queue) return <UnavailablePage kind="ClusterQueue" id={id} table={queues} />;
  const { queue } = node;
  return (
    <Page kind="ClusterQueue" title={id}>
      <Facts
        facts={{
          State: stateOf(queue),
          Cohort: queue.cohort && <LinkTo table="cohorts" id={queue.cohort} />,
          ...queue.settings,
        }}
      />
      <div className="columns">
        <Card title="Quota">
          <div className="controls">
            <Legend />
          </div>
          <div className="meters">
            {inOrder(node.usages).map((usage) => (
              <Meter key={flavorResourceOf(usage)} usage={usage} />
            ))}
          </div>
        </Card>
        <Policy queue={queue} />
      </div>
      <QueueWorkloads table="clusterqueues" queue={queue} isMember={isMember} />
    </Page>
  );
}

export function LocalQueueView({ id }: { id: string }): ReactNode {
  const [queues, clusterQueues] = [useLocalQueues(), useTable('clusterqueues')];
  const workloads = useTable('workloads');
  const isMember = (row: WorkloadRow): boolean => localQueueOf(row) === id;
  const queue = queues?.rows.get(id);
  if (!queue) {
    const waiting = [...(workloads?.rows.values() ?? [])].filter((row) => row.state === 'Waiting' && isMember(row));
    return (
      <Page kind="LocalQueue" title={id}>
        <Unavailable table={queues} of="LocalQueues" />
        {waiting.length > 0 && (
          <Card title={`Waiting for it (${formatCount(waiting.length)})`}>
            <Grid label="Waiting jobs" columns={UNORDERED} rows={waiting} />
          </Card>
        )}
      </Page>
    );
  }
  const clusterQueue = clusterQueues?.rows.get(queue.clusterQueue);
  return (
    <Page kind="LocalQueue" title={id}>
      <Facts
        facts={{
          State: stateOf(queue),
          ClusterQueue: clusterQueue ? <LinkTo table="clusterqueues" id={queue.clusterQueue} /> : queue.clusterQueue,
        }}
      />
      {clusterQueue && <Policy queue={clusterQueue} />}
      <QueueWorkloads table="localqueues" queue={queue} isMember={isMember} />
    </Page>
  );
}

function Policy({ queue }: { queue: ClusterQueueRow }): ReactNode {
  const policies = useTable('queuepolicies');
  const path = policies?.rows.size ? `policy/clusterqueues/${queue.name}` : undefined;
  const inForce = useAnswer<PolicyInForce>(path).value;
  const applying = inForce?.names.flatMap((name) => policies?.rows.get(name) ?? []) ?? [];
  const isKnown = path === undefined || inForce !== undefined;
  return (
    <Card title="Policy and budget">
      {isKnown && applying.length === 0 && (
        <Unavailable table={policies} of="QueuePolicies" otherwise="No QueuePolicy applies." />
      )}
      <Facts facts={inForce?.settings ?? {}} />
      <div className="meters">
        {applying.map((policy) => (
          <Budget key={policy.name} {...policy} />
        ))}
      </div>
    </Card>
  );
}

function Budget({ target, budget }: PolicyRow): ReactNode {
  if (!budget) return null;
  return Object.entries(budget.hours).map(([resource, hours]) => {
    const used = budget.spent[resource] ?? 0;
    return (
      <div key={resource} className="meter">
        <span>
          Budget of {target.name} <span className="muted">{resource}</span>
        </span>
        <Bar nominal={hours} used={Math.min(used, hours)} />
        <span>
          <b>{formatAmount(resource, used)}</b> of {formatAmount(resource, hours)} hours a {budget.period.toLowerCase()}
        </span>
      </div>
    );
  });
}

function QueueWorkloads({ table, queue, isMember }: QueueProps): ReactNode {
  const workloads = useTable('workloads');
  const pending = useAnswer<PendingOrder>(`pending/${table}/${keyOf(queue)}`).value;
  const members = workloads?.rows.values().filter(isMember).toArray() ?? [];
  const reserved = members.filter((row) => row.state === 'Reserved');
  const reserving = members.filter((row) => row.holdsQuota && row.state !== 'Reserved');
  const places = useMemo(() => pending && new Map(pending), [pending]);
  // One that is not in line, as in a LocalQueue on hold, has no place and comes last.
  const waiting =
    places &&
    members
      .filter((row) => row.state === 'Waiting')
      .map((row) => ({ ...row, place: places.get(keyOf(row)) }))
      .sort((a, b) => (a.place ?? Infinity) - (b.place ?? Infinity) || a.createdAt - b.createdAt);
  return (
    <>
      <Card title={`Waiting, in order (${formatCount(queue.pending)})`}>
        {!waiting || !workloads ? (
          <Loading />
        ) : waiting.length > 0 ? (
          <Grid label="Waiting jobs" columns={WAITING} rows={waiting} />
        ) : (
          <Note>Nothing that you may see is waiting.</Note>
        )}
      </Card>
      {reserved.length > 0 && (
        <Card title={`With quota, but not admitted yet (${formatCount(reserved.length)})`}>
          <Grid label="Jobs that are not admitted yet" columns={UNORDERED} rows={reserved} />
        </Card>
      )}
      <Card title={`Running (${formatCount(queue.admitted)})`}>
        {reserving.length > 0 ? (
          <Grid label="Running jobs" columns={RUNNING} rows={reserving} />
        ) : (
          <Unavailable table={workloads} of="Workloads" otherwise="Nothing that you may see is running." />
        )}
      </Card>
      <Recent table={table} queue={queue} members={members} />
      <YamlOf table={table} id={keyOf(queue)} />
    </>
  );
}

function Recent({ table, queue, members }: Omit<QueueProps, 'isMember'> & { members: WorkloadRow[] }): ReactNode {
  const history = useAnswer<History>(`history/${table}/${keyOf(queue)}`).value ?? NO_HISTORY;
  const resources = queue.quotas.map((quota) => quota.resource).sort(byScarcity);
  const [resource, setResource] = useParameter('resource', resources[0]);
  // Extend the last sample to the present.
  const samples = useMemo(
    () => history.concat(history.slice(-1).map((last) => ({ ...last, at: Date.now() }))),
    [history],
  );
  const waits = members.flatMap(({ admittedAt, createdAt }) =>
    admittedAt ? [[admittedAt, (admittedAt - createdAt) / 1000] as const] : [],
  );
  return (
    <Card title="Recently">
      <div className="controls">
        <Choice label="Resource" value={resource} options={resources} onChange={setResource} />
      </div>
      <div className="columns">
        <Chart
          title="In use"
          mode="steps"
          points={samples.map(({ at, used }) => [at, used[resource] ?? 0])}
          format={(value) => formatAmount(resource, value)}
        />
        <Chart
          title="Waiting"
          mode="steps"
          points={samples.map(({ at, pending }) => [at, pending])}
          format={formatCount}
        />
        <Chart
          title="Wait of each job"
          mode="dots"
          points={waits.sort(([a], [b]) => a - b).slice(-MAX_WAITS)}
          format={(seconds) => formatSpan(seconds * 1000)}
        />
      </div>
    </Card>
  );
}
