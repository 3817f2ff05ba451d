// Charts as inline SVG. Series take their colours from the classes s0 and s1.
import { markup, type Markup } from './html.ts';

export interface Axis {
  /** Where a value lies, from 0 to 1. */
  scale(value: number): number;
  readonly ticks: readonly (readonly [value: number, label: string])[];
}

export type Points = readonly (readonly [x: number, y: number])[];

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [520, 220, 48, 18, 10, 26];

const xAt = (share: number): number => Math.round(10 * (LEFT + share * (WIDTH - LEFT - RIGHT))) / 10;
const yAt = (share: number): number => Math.round(10 * (HEIGHT - BOTTOM - share * (HEIGHT - TOP - BOTTOM))) / 10;

/** From 0 to a round number that is at least `most`, or with `exact` to `most` itself. */
export function linearAxis(most: number, label: (value: number) => string, { unit = 1, exact = false } = {}): Axis {
  const rough = Math.max(most / unit, 1) / 5;
  const magnitude = 10 ** Math.floor(Math.log10(rough));
  const step = Math.max(1, ([1, 2, 5].find((factor) => factor * magnitude >= rough) ?? 10) * magnitude) * unit;
  const end = (exact ? most : Math.ceil(most / step) * step) || step;
  const values = Array.from({ length: Math.floor(end / step) + 1 }, (_, index) => index * step);
  return { scale: (value) => value / end, ticks: values.map((value) => [value, label(value)]) };
}

function frame(title: string, x: Axis, y: Axis, marks: readonly Markup[]): Markup {
  const rules = y.ticks.map(([value, label]) => {
    const at = yAt(y.scale(value));
    return markup`<path class="rule" d="M${LEFT} ${at}H${xAt(1)}"/><text x="${LEFT - 8}" y="${at + 4}" text-anchor="end">${label}</text>`;
  });
  const labels = x.ticks.map(
    ([value, label]) => markup`<text x="${xAt(x.scale(value))}" y="${HEIGHT - 6}" text-anchor="middle">${label}</text>`,
  );
  return markup`<figure><figcaption>${title}</figcaption><svg role="img" aria-label="${title}" viewBox="0 0 ${WIDTH} ${HEIGHT}">${rules}${labels}${marks}</svg></figure>`;
}

export function lineChart(title: string, x: Axis, y: Axis, series: readonly Points[]): Markup {
  const lines = series.map((points, index) => {
    const path = points.map(([px, py]) => `${xAt(x.scale(px))},${yAt(y.scale(py))}`).join(' ');
    return markup`<polyline class="s${index}" points="${path}"/>`;
  });
  return frame(title, x, y, lines);
}

export function barChart(
  title: string,
  groups: readonly string[],
  y: Axis,
  series: readonly (readonly number[])[],
  label: (value: number) => string,
): Markup {
  const x: Axis = {
    scale: (group) => (group + 0.5) / groups.length,
    ticks: groups.map((name, index) => [index, name]),
  };
  const width = Math.min(36, ((xAt(1) - xAt(0)) * 0.7) / groups.length / series.length);
  const bars = series.flatMap((values, index) =>
    values.map((value, group) => {
      const [left, top] = [xAt(x.scale(group)) + (index - series.length / 2) * width, yAt(y.scale(value))];
      return markup`<rect class="s${index}" x="${left.toFixed(1)}" y="${top}" width="${(width - 2).toFixed(1)}" height="${(yAt(0) - top).toFixed(1)}" rx="2"><title>${label(value)}</title></rect>`;
    }),
  );
  return frame(title, x, y, bars);
}
