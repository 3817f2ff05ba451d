// Finds the first class of a long queue that is worth trying, without a look at all those before it.
import { assert } from '@sluice/api';
import { SortedTree } from '../../base/sorted-tree.ts';
import type { EquivalenceClass } from './equivalence-class.ts';
import { byPlace, type Place } from './order.ts';
import { ALWAYS, weakestOf, type RetryCondition } from './retry-condition.ts';

/** A part of the tree by size. It has the place of its first class, and conditions of which one passes if any of its own does. */
interface Summary {
  readonly place: Place;
  readonly conditions: readonly RetryCondition[];
}

interface Leaf extends Summary {
  readonly key: bigint;
  readonly eqClass: EquivalenceClass;
}

/** All its keys have the same leading bits, and its halves differ in the next. So each half is a range of sizes. */
interface Branch {
  place: Place;
  /** Worked out on demand, like `place`. */
  conditions: Summary['conditions'] | undefined;
  /** The lowest key that the upper half may have. */
  readonly key: bigint;
  /** How many keys each half has room for. */
  readonly span: bigint;
  lower: Part;
  upper: Part;
}

type Part = Leaf | Branch;

/** Where many classes pass, the next one is near. So this many are tested in order before the rest is searched by size. */
const NEAR = 6;
const FEW = 16;

const conditionsOf = ({ isInadmissible, conditions }: EquivalenceClass): readonly RetryCondition[] =>
  isInadmissible && conditions ? conditions : ALWAYS;

/**
 * The classes in the queue's order, and again by size. Neighbours in the queue are unlike: the minimum of one with few
 * CPUs and one with little memory passes although neither fits. The minimum of neighbours by size rules them out together.
 */
export class ClassIndex {
  readonly inOrder = new SortedTree<EquivalenceClass>((a, b) => byPlace(a.place, b.place));
  #bySize: Part | undefined;
  #count = 0;
  #serial = 0;

  /** Most queues have few classes, and those are not worth keeping by size. */
  add(eqClass: EquivalenceClass): void {
    this.inOrder.add(eqClass);
    this.#count++;
    if (this.#bySize) this.#addBySize(eqClass);
    else if (this.#count > FEW) for (const each of this.inOrder.values()) this.#addBySize(each);
  }

  delete(eqClass: EquivalenceClass): void {
    this.inOrder.delete(eqClass);
    this.#count--;
    this.#bySize &&= without(this.#bySize, eqClass.sizeKey);
  }

  /** Call this after the class's conditions have changed. */
  touch(eqClass: EquivalenceClass): void {
    if (!this.#bySize) return;
    this.#bySize = without(this.#bySize, eqClass.sizeKey);
    this.#addBySize(eqClass);
  }

  /** The first class for which `isPast` holds and that has a condition which passes. */
  find(
    passes: (condition: RetryCondition) => boolean,
    isPast?: (eqClass: EquivalenceClass) => boolean,
  ): EquivalenceClass | undefined {
    let left = this.#bySize ? NEAR : Infinity;
    const near = this.inOrder.find((eqClass) => conditionsOf(eqClass).some(passes) || --left === 0, isPast);
    if (left > 0) return near;

    let found: Leaf | undefined;
    const search = (part: Part): void => {
      const summary = summaryOf(part);
      if ((found && byPlace(summary.place, found.place) >= 0) || !summary.conditions.some(passes)) return;
      if ('eqClass' in part) {
        if (isPast?.(part.eqClass) ?? true) found = part;
        return;
      }
      // The earlier the class that is found first, the more is skipped.
      const isLowerFirst = part.lower.place === part.place;
      search(isLowerFirst ? part.lower : part.upper);
      search(isLowerFirst ? part.upper : part.lower);
    };
    if (this.#bySize) search(this.#bySize);
    return found?.eqClass;
  }

  #addBySize(eqClass: EquivalenceClass): void {
    const conditions = conditionsOf(eqClass);
    // The serial number tells classes of one size apart.
    const key = (eqClass.sizeKey = (BigInt(sizeKeyOf(conditions)) << 53n) + BigInt(this.#serial++));
    this.#bySize = withLeaf(this.#bySize, { place: eqClass.place, conditions, key, eqClass });
  }
}

function summaryOf(part: Part): Summary {
  if (!('eqClass' in part) && !part.conditions) {
    const lower = summaryOf(part.lower);
    const upper = summaryOf(part.upper);
    part.place = byPlace(lower.place, upper.place) < 0 ? lower.place : upper.place;
    part.conditions = weakestOf(lower.conditions, upper.conditions);
  }
  return part as Summary;
}

function withLeaf(part: Part | undefined, leaf: Leaf): Part {
  if (!part) return leaf;
  const differs = part.key ^ leaf.key;
  if ('span' in part && differs >> 1n < part.span) {
    if (leaf.key < part.key) part.lower = withLeaf(part.lower, leaf);
    else part.upper = withLeaf(part.upper, leaf);
    part.conditions = undefined;
    return part;
  }
  // The highest bit in which the keys differ.
  const span = 1n << BigInt(differs.toString(2).length - 1);
  const [lower, upper] = leaf.key < part.key ? [leaf, part] : [part, leaf];
  return { place: leaf.place, conditions: undefined, key: upper.key & -span, span, lower, upper };
}

function without(part: Part | undefined, key: bigint): Part | undefined {
  if (!part || 'eqClass' in part) {
    assert(part?.key === key, 'A class was deleted from an index that it is not in');
    return undefined;
  }
  const isLower = key < part.key;
  const rest = without(isLower ? part.lower : part.upper, key);
  if (!rest) return isLower ? part.upper : part.lower;
  if (isLower) part.lower = rest;
  else part.upper = rest;
  part.conditions = undefined;
  return part;
}

/**
 * Conditions that are alike in every respect get keys that are close. It interleaves the bits of the logarithms of
 * their figures (a Z-order curve). A poor key makes a search slower, and never changes its result.
 */
function sizeKeyOf([condition]: readonly RetryCondition[]): number {
  if (!condition?.charges.length) return 0;
  const { heldBack = 0, priority, charges } = condition;
  // A run's length rules out fewer classes than their charges do, so it counts for less.
  const figures = [
    heldBack ** 0.25,
    Math.abs(priority) ** 2,
    ...charges.slice(0, 3).map(({ amount }) => Number(amount)),
  ];
  // Sixteen steps for each doubling, up to 2 ** 64.
  const scaled = figures.map((figure) => Math.min(1023, Math.log2(1 + figure) * 16));
  let key = 0;
  for (let bit = 9; bit >= 0; bit--) for (const each of scaled) key = 2 * key + ((each >> bit) & 1);
  return key;
}
