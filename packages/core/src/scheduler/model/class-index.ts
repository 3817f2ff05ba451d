// Finds the first class of a long queue that is worth trying, without a look at all those before it.
import { SortedTree, type Summarizer } from '../../base/sorted-tree.ts';
import { byPriorityAndAge } from './order.ts';
import type { EquivalenceClass } from './pending-queue.ts';
import { ALWAYS, weakestOf, type RetryCondition } from './retry-condition.ts';

interface Summary {
  /** One of these passes if a condition of any of the classes does. */
  readonly conditions: readonly RetryCondition[];
  readonly first: EquivalenceClass;
}

/** Where many classes pass, the next one is near. So this many are tested in order before the rest is searched by size. */
const NEAR = 6;

const byPlace = (a: EquivalenceClass, b: EquivalenceClass): number => byPriorityAndAge(a.place, b.place);

const conditionsOf = ({ isInadmissible, conditions }: EquivalenceClass): readonly RetryCondition[] =>
  isInadmissible && conditions ? conditions : ALWAYS;

const SUMMARIZER: Summarizer<EquivalenceClass, Summary> = {
  of: (eqClass) => ({ conditions: conditionsOf(eqClass), first: eqClass }),
  combine: (a, b) => ({
    conditions: weakestOf(a.conditions, b.conditions),
    first: byPlace(a.first, b.first) < 0 ? a.first : b.first,
  }),
};

/**
 * The classes in the queue's order, and again by size. Neighbours in the queue are unlike: the minimum of one with few
 * CPUs and one with little memory passes although neither fits. The minimum of neighbours by size rules them out together.
 */
export class ClassIndex {
  readonly inOrder = new SortedTree(byPlace);
  readonly #bySize = new SortedTree((a, b) => a.sizeKey - b.sizeKey || byPlace(a, b), SUMMARIZER);

  add(eqClass: EquivalenceClass): void {
    eqClass.sizeKey = sizeKeyOf(conditionsOf(eqClass));
    this.inOrder.add(eqClass);
    this.#bySize.add(eqClass);
  }

  delete(eqClass: EquivalenceClass): void {
    this.inOrder.delete(eqClass);
    this.#bySize.delete(eqClass);
  }

  /** Call this after the class's conditions have changed. */
  touch(eqClass: EquivalenceClass): void {
    const sizeKey = sizeKeyOf(conditionsOf(eqClass));
    if (sizeKey === eqClass.sizeKey) return this.#bySize.touch(eqClass);
    this.#bySize.delete(eqClass);
    eqClass.sizeKey = sizeKey;
    this.#bySize.add(eqClass);
  }

  /** The first class for which `isPast` holds and that has a condition which passes. */
  find(
    passes: (condition: RetryCondition) => boolean,
    isPast?: (eqClass: EquivalenceClass) => boolean,
  ): EquivalenceClass | undefined {
    let tested = 0;
    for (const eqClass of this.inOrder.values(isPast)) {
      if (conditionsOf(eqClass).some(passes)) return eqClass;
      if (++tested === NEAR) break;
    }
    if (tested < NEAR) return undefined;

    let found: EquivalenceClass | undefined;
    this.#bySize.visit(
      ({ conditions, first }) => (!found || byPlace(first, found) < 0) && conditions.some(passes),
      (a, b) => byPlace(a.first, b.first),
      (eqClass) => {
        const isEarlier = (!found || byPlace(eqClass, found) < 0) && (isPast?.(eqClass) ?? true);
        if (isEarlier && conditionsOf(eqClass).some(passes)) found = eqClass;
      },
    );
    return found;
  }
}

/**
 * Conditions that are alike in every respect get keys that are close. It interleaves the bits of the logarithms of
 * their figures (a Z-order curve). A poor key makes a search slower, and never changes its result.
 */
function sizeKeyOf([condition]: readonly RetryCondition[]): number {
  if (!condition?.charges.length) return 0;
  const { heldBack = 0, priority, charges } = condition;
  const figures = [heldBack, Math.abs(priority) ** 2, ...charges.slice(0, 3).map(({ amount }) => Number(amount))];
  // Sixteen steps for each doubling, up to 2 ** 64.
  const scaled = figures.map((figure) => Math.min(1023, Math.log2(1 + figure) * 16));
  let key = 0;
  for (let bit = 9; bit >= 0; bit--) for (const each of scaled) key = 2 * key + ((each >> bit) & 1);
  return key;
}
