import { formatAmount } from '@sluice/api';

import { formatAge } from '../terminal/age.ts';
import { alignColumns, type Cell } from '../terminal/table.ts';
import { paint } from '../terminal/text.ts';
import type { HeldForPods, Usage, PendingWorkload } from './facts.ts';
import type { Branch, Forest } from './forest.ts';

export interface DrawOptions {
  now: number;
  /** How many Workloads to name under each queue, of those that wait and of those whose Pods remain. */
  waiting: number;
}

const BAR = 20n;

export function drawForest({ roots, withoutQueue }: Forest, options: DrawOptions): string[] {
  const blocks = roots.map((root) => drawBranch(root, options));
  if (withoutQueue.length > 0) {
    const heading = `${paint(['bold', 'red'], 'No such queue')}  ${withoutQueue.length} waiting`;
    blocks.push([heading, ...drawWorkloads(withoutQueue, options).map((line) => `   ${line}`)]);
  }
  return blocks.length > 0
    ? blocks.flatMap((block, index) => (index === 0 ? block : ['', ...block]))
    : ['There are no ClusterQueues.'];
}

function drawBranch(branch: Branch, options: DrawOptions): string[] {
  const { kind, name, admitted, waiting, inactive, usages, waiters, heldForPods, children } = branch;
  const title = paint('bold', name) + (kind === 'Cohort' ? ' (cohort)' : '');
  const heading = `${title}  ${admitted} admitted, ${waiting} waiting${inactive ? `  ${paint('red', `inactive: ${inactive}`)}` : ''}`;
  const details = [
    ...linesOf(usages.map((usage) => usageRow(usage, branch))),
    ...drawWorkloads(heldForPods, options),
    ...drawWorkloads(waiters, options),
  ];
  const below = children.flatMap((child, index) => {
    const [first, rest] = index < children.length - 1 ? ['├─ ', '│  '] : ['└─ ', '   '];
    return drawBranch(child, options).map((line, row) => (row === 0 ? first : rest) + line);
  });
  return [heading, ...details.map((line) => (children.length > 0 ? '│  ' : '   ') + line), ...below];
}

const linesOf = (rows: Cell[][]): string[] => (rows.length > 0 ? alignColumns(rows).split('\n') : []);

function usageRow(usage: Usage, { parent }: Branch): Cell[] {
  const { flavor, resource, quota, used } = usage;
  const amount = (value: bigint): string => readable(resource, value);
  const excess = used > quota ? `, ${amount(used - quota)} ${parent ? 'borrowed' : 'over'}` : '';
  return [
    flavor,
    resource,
    { text: barOf(usage), style: excess ? 'yellow' : 'green' },
    `${amount(used)} of ${amount(quota)}${excess}`,
  ];
}

/** Any usage fills at least one cell, and any free quota leaves at least one. Usage beyond the quota is shaded. */
export function barOf({ quota, used }: Pick<Usage, 'quota' | 'used'>): string {
  const [part, whole, rest] = used > quota ? [quota, used, '▒'] : [used, quota, '·'];
  const cells = part <= 0n ? 0n : part === whole ? BAR : (part * BAR) / whole || 1n;
  return '█'.repeat(Number(cells)).padEnd(Number(BAR), rest);
}

/** For people: `1.5` rather than `1500m`, and `1.5Gi` rather than `1536Mi`. */
function readable(resource: string, amount: bigint): string {
  const decimal = (value: number): string => String(Number(value.toPrecision(4)));
  if (resource === 'cpu') return String(Number(amount) / 1000);
  if (!formatAmount(resource, 1024n).endsWith('Ki')) return String(amount);
  const power = Math.min(5, Math.floor(Math.log2(Math.max(1, Number(amount))) / 10));
  return decimal(Number(amount) / 1024 ** power) + ['', 'Ki', 'Mi', 'Gi', 'Ti', 'Pi'][power];
}

const HELD = {
  Stopping: 'Quota is held for its Pods, which are stopping',
  LeftOver: 'It has finished, and quota is held for its left-over Pods',
};

/** A line for each of the first Workloads. */
function drawWorkloads(workloads: readonly (HeldForPods | PendingWorkload)[], { now, waiting }: DrawOptions): string[] {
  const rows = workloads
    .slice(0, waiting)
    .map((each): Cell[] =>
      'pods' in each
        ? [each.name, `holds ${formatAge(each.since, now)}`, { text: HELD[each.pods], style: 'yellow' }]
        : [each.name, `waits ${formatAge(each.since, now)}`, { text: each.why, style: 'dim' }],
    );
  const omitted = workloads.length - waiting;
  return [...linesOf(rows), ...(waiting > 0 && omitted > 0 ? [`and ${omitted} more`] : [])];
}
