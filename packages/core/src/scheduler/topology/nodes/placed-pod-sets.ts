import { defined } from '@sluice/api';
import { setOrDelete } from '../../../base/maps.ts';
import { conflictsBetween, hasPortsOrAntiAffinity, type ConflictSpec, type Namespaces } from '../conflicts.ts';
import type { PodSetPlacement } from './usage.ts';

/** Pods that some other Pod must keep away from, under `keys` (see `conflictsBetween`). */
export type Conflict =
  /** A foreign Pod on its node. */
  | { readonly keys: readonly string[]; readonly node: string }
  /** The Pods of a pod set. `times` is negative where an overlay has removed them. */
  | { readonly keys: readonly string[]; readonly placement: PodSetPlacement; readonly times: number };

/** The pod sets that have topology assignments, for finding those that a Pod conflicts with. */
export class PlacedPodSets {
  readonly #all = new Map<PodSetPlacement, number>();
  /** A Pod without host ports or anti-affinity can conflict only with these. */
  readonly #withAntiAffinity = new Map<PodSetPlacement, number>();

  count(placement: PodSetPlacement, change: number): void {
    if (!placement.conflictSpec) return;
    const times = (this.#all.get(placement) ?? 0) + change || undefined;
    setOrDelete(this.#all, placement, times);
    if (placement.conflictSpec.terms.length > 0) setOrDelete(this.#withAntiAffinity, placement, times);
  }

  timesOf(placement: PodSetPlacement): number {
    return this.#all.get(placement) ?? 0;
  }

  conflictingPods(spec: ConflictSpec, namespaces: Namespaces): Conflict[] {
    const conflicts: Conflict[] = [];
    for (const [placement, times] of hasPortsOrAntiAffinity(spec) ? this.#all : this.#withAntiAffinity) {
      const other = defined(placement.conflictSpec, 'A pod set without a conflict spec was counted');
      const keys = conflictsBetween(spec, other, namespaces);
      if (keys.length > 0) conflicts.push({ keys, placement, times });
    }
    return conflicts;
  }
}
