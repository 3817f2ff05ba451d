import { assert } from '@sluice/api';

interface TreeNode<Item, Summary> {
  readonly item: Item;
  /** A node is above all of lower rank. Ranks are scattered, which keeps the tree shallow. */
  readonly rank: number;
  left: TreeNode<Item, Summary> | undefined;
  right: TreeNode<Item, Summary> | undefined;
  /** Of the whole subtree. It is worked out on demand, and cleared when the subtree changes. */
  summary: Summary | undefined;
}

/** How to sum up items, so that a total needs no look at each. `combine` must be associative. */
export interface Summarizer<Item, Summary> {
  of(item: Item): Summary;
  combine(a: Summary, b: Summary): Summary;
}

/** A sorted set (a treap), in which each change and each summary takes logarithmic time. */
export class SortedTree<Item, Summary = never> {
  readonly #compare: (a: Item, b: Item) => number;
  readonly #summarizer: Summarizer<Item, Summary> | undefined;
  #root: TreeNode<Item, Summary> | undefined;
  #seed = 1;

  /** No two items may compare as equal, and an item's order may not change while it is in the tree. */
  constructor(compare: (a: Item, b: Item) => number, summarizer?: Summarizer<Item, Summary>) {
    this.#compare = compare;
    this.#summarizer = summarizer;
  }

  get first(): Item | undefined {
    let node = this.#root;
    while (node?.left) node = node.left;
    return node?.item;
  }

  get summary(): Summary | undefined {
    return this.#root && this.#summaryOf(this.#root);
  }

  add(item: Item): void {
    this.#seed = (Math.imul(this.#seed, 1_664_525) + 1_013_904_223) & 0x3fff_ffff;
    this.#root = this.#insert(this.#root, {
      item,
      rank: this.#seed,
      left: undefined,
      right: undefined,
      summary: undefined,
    });
  }

  delete(item: Item): void {
    this.#root = this.#remove(this.#root, item);
  }

  /** Call this after an item's summary has changed. */
  touch(item: Item): void {
    for (let node = this.#root; node; node = this.#compare(item, node.item) < 0 ? node.left : node.right) {
      node.summary = undefined;
      if (node.item === item) return;
    }
  }

  /** In order, from the first item for which `isPast` holds. The tree must not change meanwhile. */
  *values(isPast?: (item: Item) => boolean): Generator<Item, void, void> {
    const above: TreeNode<Item, Summary>[] = [];
    for (let node = this.#root; ; node = node.right) {
      while (node) {
        if (isPast && !isPast(node.item)) node = node.right;
        else {
          above.push(node);
          node = node.left;
        }
      }
      if (!(node = above.pop())) return;
      yield node.item;
    }
  }

  /** As `values(isPast).find(passes)`, which is several times as slow. */
  find(passes: (item: Item) => boolean, isPast?: (item: Item) => boolean): Item | undefined {
    return findIn(this.#root, passes, isPast);
  }

  /** The summary of the items from the first on, for as long as `isIncluded` holds. */
  summaryWhile(isIncluded: (item: Item) => boolean): Summary | undefined {
    let total: Summary | undefined;
    for (let node = this.#root; node;) {
      if (!isIncluded(node.item)) node = node.left;
      else {
        total = this.#combine(this.#combine(this.#own(node), node.left && this.#summaryOf(node.left)), total);
        node = node.right;
      }
    }
    return total;
  }

  #own({ item }: TreeNode<Item, Summary>): Summary {
    assert(this.#summarizer, 'A tree without summaries was asked for one');
    return this.#summarizer.of(item);
  }

  #combine(a: Summary, b: Summary | undefined): Summary {
    return b === undefined || !this.#summarizer ? a : this.#summarizer.combine(a, b);
  }

  #summaryOf(node: TreeNode<Item, Summary>): Summary {
    const { left, right } = node;
    return (node.summary ??= this.#combine(
      this.#combine(this.#own(node), left && this.#summaryOf(left)),
      right && this.#summaryOf(right),
    ));
  }

  #insert(node: TreeNode<Item, Summary> | undefined, added: TreeNode<Item, Summary>): TreeNode<Item, Summary> {
    if (!node) return added;
    node.summary = undefined;
    if (this.#compare(added.item, node.item) < 0) {
      const child = (node.left = this.#insert(node.left, added));
      if (child.rank <= node.rank) return node;
      node.left = child.right;
      child.right = node;
      return child;
    }
    const child = (node.right = this.#insert(node.right, added));
    if (child.rank <= node.rank) return node;
    node.right = child.left;
    child.left = node;
    return child;
  }

  #remove(node: TreeNode<Item, Summary> | undefined, item: Item): TreeNode<Item, Summary> | undefined {
    assert(node, 'An item was deleted from a tree that it is not in');
    if (node.item === item) return this.#join(node.left, node.right);
    node.summary = undefined;
    if (this.#compare(item, node.item) < 0) node.left = this.#remove(node.left, item);
    else node.right = this.#remove(node.right, item);
    return node;
  }

  #join(
    left: TreeNode<Item, Summary> | undefined,
    right: TreeNode<Item, Summary> | undefined,
  ): TreeNode<Item, Summary> | undefined {
    if (!left || !right) return left ?? right;
    const top = left.rank > right.rank ? left : right;
    if (top === left) left.right = this.#join(left.right, right);
    else right.left = this.#join(left, right.left);
    top.summary = undefined;
    return top;
  }
}

function findIn<Item>(
  top: TreeNode<Item, unknown> | undefined,
  passes: (item: Item) => boolean,
  isPast: ((item: Item) => boolean) | undefined,
): Item | undefined {
  for (let node = top; node; node = node.right) {
    if (isPast && !isPast(node.item)) continue;
    const found = node.left && findIn(node.left, passes, isPast);
    if (found !== undefined) return found;
    if (passes(node.item)) return node.item;
  }
  return undefined;
}
