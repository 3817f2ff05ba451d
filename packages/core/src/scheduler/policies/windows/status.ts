import { formatAmount, timestamp, withCondition, type Reservation, type ReservationStatus } from '@sluice/api';
import { unlessEmpty } from '../../../base/json.ts';
import type { NodeCapacity } from '../../topology/nodes/capacity.ts';
import type { Calendar, Span } from './calendar.ts';
import { inTheWayOf } from './in-the-way.ts';
import type { Window } from './openings.ts';
import { latestEndOf } from './runs.ts';
import { titleOf, type SetAside, type Unmet } from './set-aside.ts';
import type { TreeWindows } from './tree-windows.ts';
import { isWindowVerdict } from './verdicts.ts';

const MOST_NAMED = 100;

const timesOf = ({ start, end }: Span): { start: string; end: string } => ({
  start: timestamp(start),
  end: timestamp(end),
});

const listOf = (keys: readonly string[], count = keys.length): ReservationStatus['waiting'] =>
  count > 0 ? { count, workloads: keys.slice(0, MOST_NAMED) } : undefined;

/** `tree` is undefined if the target does not exist. */
export function statusOf(
  { metadata, spec, status }: Reservation,
  calendar: Calendar,
  tree: TreeWindows | undefined,
  capacity: NodeCapacity,
  now: number,
): ReservationStatus {
  const outcome = (calendar.spans.length > 0 ? tree?.outcomes.get(calendar) : undefined) ?? {
    reason: 'TargetNotFound',
    message: `${titleOf(spec.targetRef)} does not exist`,
  };
  const met = 'setAside' in outcome ? outcome : undefined;
  const windows: readonly (Span & { unmet?: Unmet })[] =
    'setAside' in outcome ? outcome.windows : calendar.spans.map((span) => ({ ...span, unmet: outcome }));
  const [next] = windows;
  const over = calendar.problem
    ? { reason: 'Invalid', message: calendar.problem }
    : { reason: 'Ended', message: 'Its last window has closed' };
  const unmet = next ? next.unmet : over;
  const isOpen = !unmet && next !== undefined && next.start <= now;
  const active = unmet ?? { reason: 'Ready', message: `Its window can be met${met ? ignored(met.setAside) : ''}` };
  const open = isOpen
    ? { reason: 'InWindow', message: `Its window is open until ${timestamp(next.end)}` }
    : { reason: 'OutsideWindow', message: 'No window of it is in force' };
  const observedGeneration = metadata.generation;
  const conditions = [
    { type: 'Active', status: unmet ? 'False' : 'True', ...active, observedGeneration } as const,
    { type: 'Open', status: isOpen ? 'True' : 'False', ...open, observedGeneration } as const,
  ].reduce((all, condition) => withCondition(all, condition, now), status?.conditions ?? []);
  const amounts = met?.setAside.charges.map(({ flavorResource: { resource }, amount }): [string, string] => [
    resource,
    formatAmount(resource, amount),
  ]);
  const window = unmet ? undefined : met?.windows[0];
  return {
    conditions,
    nextWindow: next && timesOf(next),
    windows: unlessEmpty(windows.map((each) => ({ ...timesOf(each), unmet: each.unmet?.message }))),
    resources: unlessEmpty(Object.fromEntries(amounts ?? [])),
    nodes: met?.setAside.nodes.size || undefined,
    inTheWay: tree && window && listOf(keysInTheWay(window, tree, capacity, now)),
    waiting: tree && waitingFor(calendar, tree),
  };
}

function ignored({ calendar, named }: SetAside): string {
  const usable = new Set(named.values().map(({ name }) => name));
  const others = calendar.object.spec.clusterQueues?.filter((name) => !usable.has(name)) ?? [];
  return others.length > 0 ? `. These ClusterQueues lack its flavor or are not in its tree: ${others.join(', ')}` : '';
}

/** In an open window that includes the Workloads whose Pods are still stopping. */
function keysInTheWay(window: Window, tree: TreeWindows, capacity: NodeCapacity, now: number): string[] {
  const opening = tree.isOpen(window) ? tree : tree.ahead.find(({ beginning }) => beginning.includes(window));
  if (!opening) return [];
  const holders = tree.holders.filter((each) => opening === tree || latestEndOf(each, now) > window.start);
  const found = inTheWayOf({ windows: [window], limits: opening.limits, pools: opening.pools }, holders, capacity);
  return Array.from(found.keys(), ({ facts }) => facts.key).sort();
}

function waitingFor({ name }: Calendar, { queues }: TreeWindows): ReservationStatus['waiting'] {
  const keys: string[] = [];
  for (const { pending } of queues) {
    for (const eqClass of pending.eqClasses.values()) {
      const { verdict } = eqClass;
      if (!isWindowVerdict(verdict) || verdict.reservation !== name) continue;
      for (const member of eqClass.members) if (isWindowVerdict(member.verdict)) keys.push(member.facts.key);
    }
  }
  return listOf(keys.sort());
}
