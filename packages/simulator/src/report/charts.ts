// The four charts of the report.
import type { Replay, Run } from '../replay/replay.ts';
import { sortedWaits, spanOf, waitsOf } from '../replay/summary.ts';
import { barChart, linearAxis, lineChart, type Axis, type Points } from './svg.ts';
import { formatNumber, formatWait } from './format.ts';
import type { Markup } from './html.ts';

const STEPS = 120;
const MAX_SIZES = 8;
const WAIT_TICKS = [
  [0, '0'],
  [60, '1m'],
  [600, '10m'],
  [3600, '1h'],
  [21_600, '6h'],
  [86_400, '1d'],
  [604_800, '7d'],
  [2_592_000, '30d'],
  [31_536_000, '365d'],
] as const;

const unitOf = (seconds: number): number => [86_400, 3600, 60].find((unit) => seconds >= 3 * unit) ?? 1;
const timeAxis = (most: number, exact = false): Axis =>
  linearAxis(most, (seconds) => (seconds ? formatWait(seconds) : '0'), { unit: unitOf(most), exact });
const percentAxis = (most = 100): Axis => linearAxis(most, (percent) => `${percent}%`);
const highest = (series: readonly Points[]): number => Math.max(0, ...series.flat().map(([, y]) => y));

/** For each step of the span, the time average of the summed weights of the intervals that cover it. */
function averages(
  runs: readonly Run[],
  from: number,
  span: number,
  intervalOf: (run: Run) => [number, number, number],
): Points {
  // An interval adds its weight to every step from its start on, and takes it away again from its end on.
  const deltas = new Float64Array(STEPS + 2);
  const addAt = (time: number, weight: number): void => {
    const position = ((time - from) / span) * STEPS;
    const [step, part] = [Math.floor(position), position % 1];
    deltas[step]! += weight * (1 - part);
    deltas[step + 1]! += weight * part;
  };
  for (const run of runs) {
    const [start, end, weight] = intervalOf(run);
    addAt(start, weight);
    addAt(end, -weight);
  }
  let level = 0;
  return Array.from({ length: STEPS }, (_, step) => [
    ((step + 0.5) / STEPS) * span,
    Math.max(0, (level += deltas[step]!)),
  ]);
}

function overTime(replays: readonly Replay[], resource: string): Markup[] {
  const { from, to } = spanOf(replays.flatMap(({ runs }) => runs));
  const span = Math.max(1, to - from);
  const waiting = replays.map(({ runs }) => averages(runs, from, span, ({ queuedAt, start }) => [queuedAt, start, 1]));
  const inUse = replays.map(({ runs, capacity }) =>
    averages(runs, from, span, ({ start, end, usage }) => [
      start,
      end,
      (100 * (usage[resource] ?? 0)) / (capacity[resource] || Infinity),
    ]),
  );
  return [
    lineChart('Jobs waiting', timeAxis(span, true), linearAxis(highest(waiting), formatNumber), waiting),
    lineChart(`Quota in use: ${resource}`, timeAxis(span, true), percentAxis(), inUse),
  ];
}

function startedWithin(replays: readonly Replay[]): Markup {
  const waits = replays.map(({ runs }) => sortedWaits(runs));
  const worst = Math.max(60, ...waits.map((sorted) => sorted.at(-1) ?? 0));
  const x: Axis = {
    scale: (wait) => Math.log1p(wait / 20) / Math.log1p(worst / 20),
    ticks: WAIT_TICKS.filter(([wait]) => wait <= worst),
  };
  const series = waits.map((sorted): Points =>
    Array.from({ length: 201 }, (_, step) => [sorted[Math.floor((step / 200) * (sorted.length - 1))] ?? 0, step / 2]),
  );
  return lineChart('Jobs that started within a wait', x, percentAxis(), series);
}

function waitBySize(replays: readonly Replay[], resource: string): Markup {
  const largest = replays
    .flatMap(({ runs }) => runs)
    .reduce((most, { usage }) => Math.max(most, usage[resource] ?? 0), 1);
  const top = Math.ceil(Math.log2(largest));
  const bottom = Math.max(0, top + 1 - MAX_SIZES);
  const powers = Array.from({ length: top + 1 - bottom }, (_, index) => bottom + index);
  const powerOf = ({ usage }: Run): number => Math.max(bottom, Math.ceil(Math.log2(usage[resource] ?? 0)));
  const series = replays.map(({ runs }) => {
    const bySize = Map.groupBy(runs, powerOf);
    return powers.map((power) => waitsOf(bySize.get(power) ?? []).mean);
  });
  const groups = powers.map((power) => `≤ ${(2 ** power).toLocaleString('en', { notation: 'compact' })}`);
  const y = timeAxis(Math.max(...series.flat()));
  return barChart(`Mean wait by size of job: ${resource}`, groups, y, series, formatWait);
}

export const chartsOf = (replays: readonly Replay[], resource: string): Markup[] => [
  ...overTime(replays, resource),
  startedWithin(replays),
  waitBySize(replays, resource),
];
