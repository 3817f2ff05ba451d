import { defined } from '@sluice/api';
import type { Replay } from '../replay/replay.ts';
import { summarize, type Summary } from '../replay/summary.ts';
import { chartsOf } from './charts.ts';
import { formatNumber, formatPercent, formatWait } from './format.ts';
import { markup, Markup } from './html.ts';
import { notesOf, tableOf } from './table.ts';

const STYLE = new Markup(`
:root { color-scheme: light dark; --ink: light-dark(#1b2430, #e6eaf0); --soft: light-dark(#5b6675, #9aa6b5);
  --line: light-dark(#e2e6ec, #2c3542); --card: light-dark(#fff, #1a212b) }
.s0 { --series: light-dark(#c2570c, #fb9a4b) } .s1, .alone .s0 { --series: light-dark(#1d63d8, #6ea8ff) }
body { max-width: 1120px; margin: 0 auto; padding: 28px 20px; font: 15px/1.45 Inter, system-ui, sans-serif;
  color: var(--ink); background: light-dark(#f5f7fa, #10151c); overflow-wrap: anywhere }
h1 { margin: 0; font-size: 24px } p, li { color: var(--soft) } header p { margin: 4px 0 0 }
header b { margin-left: 16px; font-weight: 600; color: var(--series) } header b::before { content: '● ' }
section { display: grid; gap: 14px; margin-top: 14px; grid-template-columns: repeat(auto-fit, minmax(min(100%, var(--least)), 1fr)) }
.tiles { --least: 150px; margin-top: 20px } .charts { --least: 420px } .table { --least: 100% }
section > * { margin: 0; padding: 14px 16px; border: 1px solid var(--line); border-radius: 10px; background: var(--card); overflow-x: auto }
dt, th { font-size: 13px; font-weight: 500; color: var(--soft) } dd { margin: 0; font-size: 22px; font-weight: 600; color: var(--series) }
figcaption { margin-bottom: 6px; font-weight: 600 } svg { display: block; width: 100% } text { font-size: 11px; fill: var(--soft) }
.rule { stroke: var(--line) } rect { fill: var(--series) }
polyline { fill: none; stroke: var(--series); stroke-width: 1.8; stroke-linejoin: round }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums; white-space: nowrap }
th, td { padding: 6px 10px; text-align: left } td { border-top: 1px solid var(--line) } tr > :nth-last-child(-n + 9) { text-align: right }
`);

/** One page with no script and nothing to fetch, for one replay or for two side by side. */
export function reportOf(replays: ReadonlyMap<string, Replay>, traceName: string): string {
  const summaries = new Map([...replays].map(([label, replay]) => [label, summarize(replay)]));
  const { resource, header, rows } = tableOf(summaries);
  const all = [...summaries.values()];
  const columns = replays.values().next().value?.columns ?? [];
  const tile = (title: string, valueOf: (summary: Summary) => string): Markup =>
    markup`<dl><dt>${title}</dt>${all.map((summary, index) => markup`<dd class="s${index}">${summary.jobs > 0 ? valueOf(summary) : '-'}</dd>`)}</dl>`;
  const tiles = [
    tile('Mean wait', ({ waitSeconds }) => formatWait(waitSeconds.mean)),
    tile('Median wait', ({ waitSeconds }) => formatWait(waitSeconds.median)),
    tile('95th percentile', ({ waitSeconds }) => formatWait(waitSeconds.p95)),
    tile('Worst wait', ({ waitSeconds }) => formatWait(waitSeconds.worst)),
    tile('Utilisation', ({ utilisation }) => formatPercent(utilisation[resource] ?? 0)),
    tile('Preemptions', ({ preemptions }) => formatNumber(preemptions)),
  ];
  const legend = [...replays.keys()].map((label, index) => markup`<b class="s${index}">${label}</b>`);
  return markup`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Sluice: ${traceName}</title>
<style>${STYLE}</style>
<body class="${replays.size > 1 ? 'compared' : 'alone'}">
<header><h1>Replay of ${traceName}</h1><p>${formatNumber(defined(all[0], 'A report needs a replay').jobs)} jobs, through Sluice's scheduler${legend}</p></header>
<section class="tiles">${tiles}</section>
<section class="charts">${chartsOf([...replays.values()], resource)}</section>
<section class="table"><div><table>
<tr>${header.map((cell) => markup`<th scope="col">${cell}</th>`)}</tr>
${rows.map((row) => markup`<tr>${row.map((cell) => markup`<td>${cell}</td>`)}</tr>`)}
</table></div></section>
<p>Utilisation and lost hours are those of ${resource}. Time counts from the first arrival.</p>
<ul>${notesOf(summaries, columns).map((line) => markup`<li>${line}</li>`)}</ul>
</body>
</html>
`.text;
}
