// Lays the windows of one cohort tree side by side: which can be met, and which are open together.
import { firstFew, formatAmount } from '@sluice/api';
import { addTo } from '../../../base/amounts.ts';
import { getOrCreate } from '../../../base/maps.ts';
import type { FlavorResource } from '../../quota/flavor-resources.ts';
import { pathOf, type QuotaNode } from '../../quota/tree.ts';
import type { Span } from './calendar.ts';
import { isUnder, titleOf, type SetAside, type SubtreeQuotas, type Unmet } from './set-aside.ts';

export interface Window extends Span {
  readonly setAside: SetAside;
  /** A window that cannot be met has no effect. */
  unmet?: Unmet;
}

/** An instant at which windows open, or the present. Between two, what is set aside only shrinks. */
export interface Opening {
  readonly time: number;
  /** All that are open then, the oldest Reservation's first. */
  readonly windows: Window[];
  /** What they take out of each ClusterQueue or Cohort, with all below it. */
  readonly taken: Map<QuotaNode, Map<FlavorResource, bigint>>;
}

export const nameOf = ({ setAside }: Window): string => setAside.calendar.name;

/** Those of its windows that begin with it. */
export const beginningAt = ({ time, windows }: Opening): Window[] => windows.filter(({ start }) => start === time);

/**
 * The present, and then each later opening. `windows` come the oldest Reservation's first, since that one wins. An opening
 * that repeats an earlier one is left out: whatever could be in its way is in the way of that one too.
 */
export function layOut(windows: readonly Window[], quotas: SubtreeQuotas, now: number): [Opening, ...Opening[]] {
  const times = [...new Set(windows.map(({ start }) => start))].filter((time) => time > now).sort((a, b) => a - b);
  const openingAt = (time: number): Opening => ({ time, windows: [], taken: new Map() });
  const present = openingAt(now);
  const all = [present, ...times.map(openingAt)];
  const indexOf = new Map(all.map(({ time }, index) => [time, index]));
  for (const window of windows) {
    const first = indexOf.get(window.start) ?? 0;
    let past = first;
    while ((all[past]?.time ?? Infinity) < window.end) past++;
    const during = all.slice(first, past);
    const path = pathOf(window.setAside.target);
    for (const opening of during) window.unmet ??= conflictOf(window.setAside, path, opening, quotas);
    for (const opening of window.unmet ? [] : during) add(window, path, opening);
  }
  const seen = new Set<string>();
  const isNew = (opening: Opening): boolean => {
    const key = [opening.windows, beginningAt(opening)].map((some) => some.map(nameOf).join()).join(' ');
    return !key.endsWith(' ') && seen.size < seen.add(key).size;
  };
  return [present, ...all.slice(1).filter(isNew)];
}

/** The opening with only some of its windows. */
export function narrowed({ time, windows }: Opening, keeps: (window: Window) => boolean): Opening {
  const opening: Opening = { time, windows: [], taken: new Map() };
  for (const window of windows.filter(keeps)) add(window, pathOf(window.setAside.target), opening);
  return opening;
}

function add(window: Window, path: readonly QuotaNode[], { windows, taken }: Opening): void {
  windows.push(window);
  for (const { flavorResource, amount } of window.setAside.charges) {
    for (const node of path) {
      const ofNode = getOrCreate(taken, node, () => new Map());
      addTo(ofNode, flavorResource, amount);
    }
  }
}

function conflictOf(
  { charges, nodes, named }: SetAside,
  path: readonly QuotaNode[],
  { windows, taken }: Opening,
  quotas: SubtreeQuotas,
): Unmet | undefined {
  // Two windows for maintenance may close the same node.
  const rivals = windows.filter(
    ({ setAside: other }) => named.size + other.named.size > 0 && !nodes.isDisjointFrom(other.nodes),
  );
  if (rivals.length > 0) return overlap(rivals, 'some of the same nodes');
  for (const { flavorResource, amount } of charges) {
    for (const node of path) {
      const [held, total] = [taken.get(node)?.get(flavorResource) ?? 0n, quotas.of(node, flavorResource)];
      if (held + amount <= total) continue;
      const older = windows.filter(
        ({ setAside: other }) =>
          isUnder(other.target, node) && other.charges.some((each) => each.flavorResource === flavorResource),
      );
      const { resource } = flavorResource;
      const [part, whole] = [held, total].map((each) => formatAmount(resource, each));
      return overlap(older, `${part} of the ${whole} ${resource} of ${titleOf(node)}`);
    }
  }
  return undefined;
}

function overlap(older: readonly Window[], what: string): Unmet {
  const names = firstFew(older.map(nameOf), 5);
  const [noun, verb] = older.length > 1 ? ['Reservations', 'take'] : ['Reservation', 'takes'];
  return { reason: 'Overlaps', message: `The older ${noun} ${names} ${verb} ${what} in that window` };
}
