import { useEffect, useRef, type ReactNode } from 'react';
import uPlot from 'uplot';
import { defined } from '../defined.ts';

interface Props {
  readonly title: string;
  /** Times and values, oldest first. */
  readonly points: readonly (readonly [at: number, value: number])[];
  /** Steps join the points, and dots leave them apart. */
  readonly mode: 'steps' | 'dots';
  readonly format: (value: number) => string;
}

// These colours are legible in both themes.
const [INK, RULE, LINE] = ['#7b8696', '#7b869633', '#3384e4'];
const HEIGHT = 150;
const WHOLE_STEPS = Array.from({ length: 62 }, (_, power) => 2 ** power);

export function Chart({ title, points, mode, format }: Props): ReactNode {
  const frame = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(null);
  const formatter = useRef(format);
  formatter.current = format;

  useEffect(() => {
    const element = defined(frame.current, 'A chart is not mounted');
    const axis = {
      stroke: INK,
      grid: { stroke: RULE, width: 1 },
      ticks: { show: false },
      font: '11px system-ui, sans-serif',
    };
    const clock = (seconds: number, step: number): string =>
      new Date(seconds * 1000).toLocaleString(
        'en-GB',
        step < 86_400 ? { timeStyle: step < 60 ? 'medium' : 'short' } : { dateStyle: 'short' },
      );
    const series: uPlot.Series =
      mode === 'steps'
        ? {
            stroke: LINE,
            fill: `${LINE}30`,
            width: 2,
            points: { show: false },
            paths: defined(uPlot.paths.stepped, 'uPlot cannot draw steps')({ align: 1 }),
          }
        : { stroke: LINE, points: { show: true, size: 6, fill: LINE }, paths: () => null };
    const chart = new uPlot(
      {
        width: element.clientWidth,
        height: HEIGHT,
        padding: [10, 24, 0, 0],
        legend: { show: false },
        cursor: { show: false },
        scales: { y: { range: (_, __, most) => [0, Math.max(1, most * 1.1)] } },
        axes: [
          { ...axis, size: 24, space: 80, values: (_, ticks, __, ___, step) => ticks.map((tick) => clock(tick, step)) },
          {
            ...axis,
            size: 56,
            incrs: WHOLE_STEPS,
            values: (_, ticks) => ticks.map((tick) => formatter.current(tick)),
          },
        ],
        series: [{}, series],
      },
      [[], []],
      element,
    );
    const resizing = new ResizeObserver(() => chart.setSize({ width: element.clientWidth, height: HEIGHT }));
    resizing.observe(element);
    plot.current = chart;
    return () => (resizing.disconnect(), chart.destroy());
  }, [mode]);

  useEffect(() => {
    const chart = defined(plot.current, 'A chart is not drawn yet');
    chart.setData([points.map(([at]) => at / 1000), points.map(([, value]) => value)]);
    const now = Date.now() / 1000;
    chart.setScale('x', { min: Math.min((points[0]?.[0] ?? Infinity) / 1000, now - 60), max: now });
  }, [points]);

  const most = points.reduce((highest, [, value]) => Math.max(highest, value), 0);
  const last = points.at(-1);
  const summary = last ? `latest ${format(last[1])}, at most ${format(most)}` : 'nothing yet';
  return (
    <figure>
      <figcaption>
        {title} <span className="muted">{summary}</span>
      </figcaption>
      <div ref={frame} className="plot" aria-hidden="true" />
    </figure>
  );
}
