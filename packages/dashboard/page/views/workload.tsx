import type { ReactNode } from 'react';
import { Link } from 'wouter';
import type { Detail, Explanation, PendingOrder, WorkloadRow } from '../../src/protocol.ts';
import { useTable } from '../feed.ts';
import { formatAmounts, formatTime, titleOf, withLocalTimes } from '../format.ts';
import { useAnswer } from '../hooks.ts';
import { Age } from '../parts/columns.tsx';
import { Unavailable, Card, Facts, LinkTo, Loading, Page, State, Yaml } from '../parts/layout.tsx';
import { RunsOfWorkload } from '../parts/runs.tsx';

const EXPLAINED: readonly WorkloadRow['state'][] = ['Waiting', 'Reserved', 'Running', 'Inactive'];

export function WorkloadView({ id }: { id: string }): ReactNode {
  const workloads = useTable('workloads');
  const row = workloads?.rows.get(id);
  return (
    <Page kind="Workload" title={row ? titleOf(row) : id}>
      {row ? <WorkloadDetails id={id} row={row} /> : <Unavailable table={workloads} of="Workloads" />}
      {workloads && !row && <RunsOfWorkload id={id} />}
    </Page>
  );
}

function WorkloadDetails({ id, row }: { id: string; row: WorkloadRow }): ReactNode {
  const workloads = useTable('workloads');
  const localQueues = useTable('localqueues');
  const flavors = useTable('resourceflavors');
  const detail = useAnswer<Detail>(`object/workloads/${id}`).value;
  const queueKey = `${row.namespace}/${row.localQueue}`;
  const localQueue = localQueues?.rows.get(queueKey);
  const isWaiting = row.state === 'Waiting';
  const pending = useAnswer<PendingOrder>(
    isWaiting && localQueue ? `pending/localqueues/${queueKey}` : undefined,
  ).value;
  const explanation = useAnswer<Explanation>(
    EXPLAINED.includes(row.state) ? `explain/workloads/${id}` : undefined,
  ).value;
  const topology = detail?.placedIn.map((flavor) => flavors?.rows.get(flavor)?.topology).find(Boolean);
  const preemptor = workloads?.rows.get(detail?.preemption?.by ?? '');
  const clusterQueue = row.clusterQueue ?? localQueue?.clusterQueue;

  const facts = {
    State: <State state={row.state} />,
    Position: pending?.find(([key]) => key === id)?.[1],
    Owner: row.owner && `${row.owner.kind} ${row.owner.name}`,
    User: <Link href={`/workloads?${new URLSearchParams({ user: row.user })}`}>{row.user}</Link>,
    Namespace: row.namespace,
    LocalQueue: localQueue ? <LinkTo table="localqueues" id={queueKey} text={row.localQueue} /> : row.localQueue,
    ClusterQueue: clusterQueue && <LinkTo table="clusterqueues" id={clusterQueue} />,
    Priority: row.priority,
    Requests: formatAmounts(row.requests),
    Age: <Age since={row.createdAt} />,
    Placement: topology && (
      <Link href={`/topology?${new URLSearchParams({ topology, workload: id })}`}>Show on the map</Link>
    ),
  };
  return (
    <>
      <Facts facts={facts} />
      {(row.message ?? explanation?.text) && (
        <Card title={isWaiting ? 'Why it waits' : row.state === 'Running' ? 'Its run' : 'Why'}>
          {explanation?.text ? (
            <pre className="prose">{withLocalTimes(explanation.text)}</pre>
          ) : (
            <p>{withLocalTimes(row.message ?? '')}</p>
          )}
        </Card>
      )}
      {detail?.dependencies && (
        <Card title="Dependencies">
          {detail.dependencies.map(({ name, text, workload }) => (
            <p key={name}>
              {workload ? <LinkTo table="workloads" id={workload} text={name} /> : <b>{name}</b>} {text}
            </p>
          ))}
        </Card>
      )}
      {detail?.preemption && (
        <Card title="Preemption">
          <p>
            {preemptor && (
              <>
                It yielded to <LinkTo table="workloads" id={detail.preemption.by} text={titleOf(preemptor)} />.{' '}
              </>
            )}
            {detail.preemption.message}
          </p>
        </Card>
      )}
      <RunsOfWorkload id={id} />
      <Card title="Timeline">{detail ? <Timeline {...detail} /> : <Loading />}</Card>
      <Yaml yaml={detail?.yaml} />
    </>
  );
}

function Timeline({ timeline }: Detail): ReactNode {
  return (
    <ol className="timeline">
      {timeline.map(({ at, title, detail, isWarning }, index) => (
        <li key={index} className={isWarning ? 'warning' : undefined}>
          <time className="muted">{formatTime(at)}</time>
          <div>
            <b>
              {isWarning && '⚠ '}
              {title}
            </b>
            <div className="muted">{withLocalTimes(detail)}</div>
          </div>
        </li>
      ))}
    </ol>
  );
}
