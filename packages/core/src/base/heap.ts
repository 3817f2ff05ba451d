/** An item knows its own position, so it can be in one heap at a time. */
export interface Heaped {
  heapIndex: number;
}

/** A binary heap whose top is the smallest item. */
export class Heap<Item extends Heaped> {
  readonly #items: Item[] = [];
  readonly #compare: (a: Item, b: Item) => number;

  constructor(compare: (a: Item, b: Item) => number) {
    this.#compare = compare;
  }

  get top(): Item | undefined {
    return this.#items[0];
  }

  /** In no particular order. */
  get items(): readonly Item[] {
    return this.#items;
  }

  add(item: Item): void {
    item.heapIndex = this.#items.push(item) - 1;
    this.update(item);
  }

  /** The item's own order is not looked at, so it may have changed. */
  delete(item: Item): void {
    const last = this.#items.pop()!;
    if (last === item) return;
    this.#put(last, item.heapIndex);
    this.update(last);
  }

  /** Call this after the order of one item has changed. */
  update(item: Item): void {
    let index = item.heapIndex;
    while (index > 0 && this.#compare(item, this.#items[(index - 1) >> 1]!) < 0) {
      this.#put(this.#items[(index - 1) >> 1]!, index);
      index = (index - 1) >> 1;
    }
    this.#sink(item, index);
  }

  /** Call this after the order of several items has changed. */
  reorder(): void {
    for (let index = (this.#items.length >> 1) - 1; index >= 0; index--) this.#sink(this.#items[index]!, index);
  }

  #sink(item: Item, from: number): void {
    const items = this.#items;
    let index = from;
    for (let child = 2 * index + 1; child < items.length; child = 2 * index + 1) {
      if (child + 1 < items.length && this.#compare(items[child + 1]!, items[child]!) < 0) child++;
      if (this.#compare(items[child]!, item) >= 0) break;
      this.#put(items[child]!, index);
      index = child;
    }
    this.#put(item, index);
  }

  #put(item: Item, index: number): void {
    this.#items[index] = item;
    item.heapIndex = index;
  }
}
