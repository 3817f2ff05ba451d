import { useEffect, useState, type CSSProperties, type ReactNode } from 'react';
import type { ReservationRow, WorkloadList } from '../../src/protocol.ts';
import { calendarOf, type Calendar, type Place } from '../calendar.ts';
import { useTable } from '../feed.ts';
import { formatAmounts, formatCount, formatTime } from '../format.ts';
import { useParameter } from '../hooks.ts';
import { workloadColumns } from '../parts/columns.tsx';
import { Grid } from '../parts/grid.tsx';
import { Card, Choice, Facts, LinkTo, Note, Page, Unavailable } from '../parts/layout.tsx';

const LENGTHS = ['2', '7', '14', '28'];
const weekday = new Intl.DateTimeFormat('en-GB', { weekday: 'short' });
const { job, namespace, queue, priority, requests, age, running } = workloadColumns;

const styleOf = ({ left, width }: Place): CSSProperties => ({ left: `${left * 100}%`, width: `${width * 100}%` });
const startOf = ({ windows }: ReservationRow): number => windows[0]?.start ?? Number.MAX_VALUE;

export function Reservations(): ReactNode {
  const table = useTable('reservations');
  const [days, setDays] = useParameter('days', '7');
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 10_000);
    return () => clearInterval(timer);
  }, []);
  const rows = [...(table?.rows.values() ?? [])].sort(
    (a, b) => startOf(a) - startOf(b) || a.name.localeCompare(b.name),
  );
  const length = LENGTHS.includes(days) ? days : '7';
  return (
    <Page title="Reservations">
      {rows.length === 0 ? (
        <Unavailable table={table} of="Reservations" otherwise="There are no Reservations." />
      ) : (
        <>
          <Card title="Calendar">
            <div className="controls">
              <Choice label="Days" value={length} options={LENGTHS} onChange={setDays} />
              <ul className="window-legend">
                <Legend kind="named" text="For named queues" />
                <Legend kind="maintenance" text="Maintenance" />
                <Legend kind="unmet" text="Cannot be met" />
              </ul>
            </div>
            <Windows rows={rows} calendar={calendarOf(now, Number(length))} now={now} />
          </Card>
          {rows.map((row) => (
            <Details key={row.name} row={row} now={now} />
          ))}
        </>
      )}
    </Page>
  );
}

const Legend = ({ kind, text }: { kind: string; text: string }): ReactNode => (
  <li>
    <span className={`window ${kind}`} /> {text}
  </li>
);

function Windows({ rows, calendar, now }: { rows: ReservationRow[]; calendar: Calendar; now: number }): ReactNode {
  const { days, placeOf } = calendar;
  const present = placeOf(now, now);
  return (
    <div className={days.length > 7 ? 'calendar long' : 'calendar'}>
      <div className="days" aria-hidden="true">
        {days.map((day) => (
          <span key={day.start} style={styleOf(day)}>
            <small>{weekday.format(day.start)}</small> {new Date(day.start).getDate()}
          </span>
        ))}
      </div>
      {rows.map(({ name, windows, clusterQueues, waiting }) => (
        <div key={name} className="lane">
          <p>
            <a href={`#reservation-${name}`}>{name}</a>{' '}
            {waiting.count > 0 && <span className="pending">{formatCount(waiting.count)} waiting</span>}
          </p>
          <div className="track">
            {days.map((day) => (
              <span key={day.start} className="day" style={styleOf(day)} />
            ))}
            {windows.map(({ start, end, unmet }) => {
              const place = placeOf(start, end);
              const kind = unmet ? 'unmet' : clusterQueues.length > 0 ? 'named' : 'maintenance';
              const text = `${formatTime(start)} to ${formatTime(end)}${unmet ? `. ${unmet}` : ''}`;
              return (
                place && (
                  <span
                    key={start}
                    className={`window ${kind}`}
                    style={styleOf(place)}
                    role="img"
                    aria-label={text}
                    title={text}
                  />
                )
              );
            })}
            {present && <span className="now" style={styleOf(present)} />}
          </div>
        </div>
      ))}
    </div>
  );
}

function Details({ row, now }: { row: ReservationRow; now: number }): ReactNode {
  const { name, target, flavor, amounts, nodes, clusterQueues, policy, schedule, problem, windows } = row;
  const [next] = windows;
  const ofNodes = nodes && `${formatCount(nodes)} ${nodes > 1 ? 'nodes' : 'node'}`;
  const users = clusterQueues.map((each, index) => (
    <span key={each}>
      {index > 0 && ', '}
      <LinkTo table="clusterqueues" id={each} />
    </span>
  ));
  return (
    <section className="card" id={`reservation-${name}`}>
      <h2>{name}</h2>
      {problem && <p className="pending">⚠ It cannot be met: {problem}</p>}
      <Facts
        facts={{
          [next && next.start <= now && !problem ? 'Open now' : 'Next window']: next
            ? `${formatTime(next.start)} to ${formatTime(next.end)}`
            : 'None',
          Schedule: schedule,
          'Sets aside': [ofNodes, formatAmounts(amounts)].filter(Boolean).join(', '),
          Flavor: <LinkTo table="resourceflavors" id={flavor} />,
          [target.kind]: <LinkTo table={target.kind === 'Cohort' ? 'cohorts' : 'clusterqueues'} id={target.name} />,
          For: users.length > 0 ? users : 'Maintenance',
          Policy: policy,
        }}
      />
      <Jobs title="Waiting for it" of={name} list={row.waiting} last={age} />
      <Jobs title={policy === 'Evict' ? 'To be evicted' : 'In its way'} of={name} list={row.inTheWay} last={running} />
    </section>
  );
}

function Jobs({
  title,
  of,
  list,
  last,
}: {
  title: string;
  of: string;
  list: WorkloadList;
  last: typeof age;
}): ReactNode {
  const table = useTable('workloads');
  if (list.count === 0) return null;
  const rows = list.workloads.flatMap((key) => table?.rows.get(key) ?? []);
  const columns = [job, namespace, queue, priority, requests, last];
  return (
    <>
      <h3>
        {title}: {formatCount(list.count)}
      </h3>
      {rows.length > 0 && <Grid label={`${title}: ${of}`} columns={columns} rows={rows} />}
      {table && rows.length < list.count && <Note>{formatCount(list.count - rows.length)} of them are not shown.</Note>}
    </>
  );
}
