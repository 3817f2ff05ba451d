import { formatAmount, toAmount } from '@sluice/api';
import type { ClusterStatus, HeldForPods, QueueStatus, WaitingWorkload } from '@sluice/simulator';

import { formatAge } from '../terminal/age.ts';
import { alignColumns, type Cell } from '../terminal/table.ts';
import { paint } from '../terminal/text.ts';

const BAR = 20n;

export function drawStatus({ roots, withoutQueue, moreWithoutQueue }: ClusterStatus, now: number): string[] {
  const blocks = roots.map((root) => drawBranch(root, now));
  const lost = withoutQueue.length + moreWithoutQueue;
  if (lost > 0) {
    const heading = `${paint(['bold', 'red'], 'No such queue')}  ${lost} waiting`;
    blocks.push([heading, ...drawWorkloads(withoutQueue, moreWithoutQueue, now).map((line) => `   ${line}`)]);
  }
  return blocks.length > 0
    ? blocks.flatMap((block, index) => (index === 0 ? block : ['', ...block]))
    : ['There are no ClusterQueues.'];
}

function drawBranch(branch: QueueStatus, now: number): string[] {
  const { kind, name, admitted, waiting, inactive, usage, policy, waiters, heldForPods, children } = branch;
  const title = paint('bold', name) + (kind === 'Cohort' ? ' (cohort)' : '');
  const heading = `${title}  ${admitted} admitted, ${waiting} waiting${inactive ? `  ${paint('red', `inactive: ${inactive}`)}` : ''}`;
  const details = [
    ...linesOf(usage.map(usageRow)),
    ...linesOf(policy ? [[{ text: policyText(policy), style: 'dim' }]] : []),
    ...drawWorkloads(heldForPods, branch.moreHeldForPods, now),
    ...drawWorkloads(waiters, branch.moreWaiters, now),
  ];
  const below = children.flatMap((child, index) => {
    const [first, rest] = index < children.length - 1 ? ['├─ ', '│  '] : ['└─ ', '   '];
    return drawBranch(child, now).map((line, row) => (row === 0 ? first : rest) + line);
  });
  return [heading, ...details.map((line) => (children.length > 0 ? '│  ' : '   ') + line), ...below];
}

const linesOf = (rows: Cell[][]): string[] => (rows.length > 0 ? alignColumns(rows).split('\n') : []);

function usageRow(usage: QueueStatus['usage'][number]): Cell[] {
  const { flavor, resource } = usage;
  const [quota, used] = [toAmount(resource, usage.quota), toAmount(resource, usage.used)];
  const loans = (['borrowed', 'over', 'lent'] as const).filter((kind) => usage[kind] !== '0');
  const isBeyond = loans.some((kind) => kind !== 'lent');
  return [
    flavor,
    resource,
    { text: barOf({ quota, used }), style: isBeyond ? 'yellow' : 'green' },
    [
      `${readable(resource, used)} of ${readable(resource, quota)}`,
      ...loans.map((kind) => `${readable(resource, toAmount(resource, usage[kind]))} ${kind}`),
    ].join(', '),
  ];
}

/** Such as `policy short, all: runtime.max 4h, backfill true`. */
function policyText({ names, settings }: NonNullable<QueueStatus['policy']>): string {
  const fields = (path: string, value: unknown): string[] =>
    typeof value === 'object' && value !== null
      ? Object.entries(value).flatMap(([field, inner]) => fields(path ? `${path}.${field}` : field, inner))
      : [`${path} ${String(value)}`];
  return [`policy ${names.join(', ')}`, fields('', settings).join(', ')].filter(Boolean).join(': ');
}

/** Any usage fills at least one cell, and any free quota leaves at least one. Usage beyond the quota is shaded. */
export function barOf({ quota, used }: Record<'quota' | 'used', bigint>): string {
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
function drawWorkloads(workloads: readonly (HeldForPods | WaitingWorkload)[], more: number, now: number): string[] {
  const rows = workloads.map((each): Cell[] =>
    'pods' in each
      ? [each.name, `holds ${formatAge(each.since, now)}`, each.user, { text: HELD[each.pods], style: 'yellow' }]
      : [each.name, `waits ${formatAge(each.since, now)}`, each.user, { text: each.why, style: 'dim' }],
  );
  return [...linesOf(rows), ...(more > 0 && rows.length > 0 ? [`and ${more} more`] : [])];
}
