import { endsAtHost, type Layout } from '../assignment.ts';
import type { Amounts } from '../../../base/amounts.ts';
import type { Traits } from '../traits.ts';

/** The room that one pod set takes. */
export interface PodSetPlacement {
  readonly podSet: string;
  readonly flavor: string;
  readonly layout: Layout;
  /** The size of each Pod. */
  readonly size: Amounts;
  readonly traits?: Traits | undefined;
}

/** The room that one Workload takes. */
export type Footprint = readonly PodSetPlacement[];

/** What a leaf's room is booked under. A host is the same to every flavor; a wider leaf belongs to one. */
export function siteOf(flavor: string, levels: readonly string[], values: readonly string[]): string {
  return endsAtHost(levels) ? values.at(-1)! : `${flavor}/${values.join('/')}`;
}

export function forEachSite(footprint: Footprint, visit: (site: string, size: Amounts, pods: number) => void): void {
  for (const { flavor, layout, size } of footprint) {
    for (const { values, count } of layout.stops)
      if (count > 0) visit(siteOf(flavor, layout.levels, values), size, count);
  }
}

/** The places of one footprint that the same pod sets of another do not take. */
export function leftBy(footprint: Footprint, other: Footprint): Footprint {
  return footprint.map((placement) => {
    const { podSet, flavor, layout } = placement;
    const taken = new Map<string, number>();
    const alike = other.filter((one) => one.podSet === podSet);
    forEachSite(alike, (site, _, pods) => taken.set(site, pods));
    const stops = layout.stops.map(({ values, count }) => ({
      values,
      count: Math.max(0, count - (taken.get(siteOf(flavor, layout.levels, values)) ?? 0)),
    }));
    return { ...placement, layout: { ...layout, stops } };
  });
}
