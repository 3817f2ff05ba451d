import type { ReactNode } from 'react';
import type { UsageSeries } from '../../src/protocol.ts';
import { formatAmount, formatCount } from '../format.ts';

interface Props {
  readonly resource: string;
  readonly days: readonly string[];
  readonly series: readonly UsageSeries[];
}

const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);

/** A stacked bar for each day, and each series' total. */
export function UsageChart({ resource, days, series }: Props): ReactNode {
  const format = (hours: number): string => `${formatAmount(resource, hours < 100 ? hours : Math.round(hours))} h`;
  const totals = days.map((_, day) => sum(series.map(({ hours }) => hours[day] ?? 0)));
  const [most, total] = [Math.max(...totals), sum(totals)];
  return (
    <div className="usage">
      <figure>
        <figcaption>
          {resource} by day{' '}
          <span className="muted">
            {format(total)} in all, at most {format(most)}
          </span>
        </figcaption>
        <div className="days" aria-hidden="true">
          {days.map((date, day) => (
            <div key={date}>
              {series.map(({ name, hours: { [day]: hours = 0 } }, index) => (
                <div
                  key={name}
                  className={`series-${index}`}
                  style={{ height: `${(100 * hours) / most}%` }}
                  title={`${date}, ${name}: ${format(hours)}`}
                />
              ))}
            </div>
          ))}
        </div>
        <p className="dates muted">
          <span>{days[0]}</span>
          <span>{days.at(-1)} (UTC)</span>
        </p>
      </figure>
      <ul aria-label="Totals">
        {series.map(({ name, hours }, index) => (
          <li key={name}>
            <span className={`series-${index}`} />
            <span>{name}</span>
            <b>{format(sum(hours))}</b>
            <span className="muted">{formatCount(Math.round((100 * sum(hours)) / total))}%</span>
          </li>
        ))}
      </ul>
    </div>
  );
}
