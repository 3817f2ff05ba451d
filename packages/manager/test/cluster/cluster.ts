import { isDeepStrictEqual } from 'node:util';

import { Dice } from './dice.ts';
import { Faults } from './faults.ts';
import { awaitsCollector, collectGarbage } from './garbage.ts';
import { Kubelets } from './kubelets.ts';
import { Store, type Stored } from './store.ts';
import { Timeline } from './timeline.ts';
import { Trace } from './trace.ts';

/** A cluster with no manager, no operators and no users yet. */
export class Cluster {
  readonly timeline = new Timeline();
  readonly store = new Store(this.timeline);
  readonly trace = new Trace(this.timeline);
  readonly dice: Dice;
  readonly faults: Faults;
  readonly kubelets: Kubelets;
  /** When a manager last sent a write, or anything was last stored. */
  lastWriteAt = 0;
  /** What the webhooks make of a new object. */
  admit = (object: Stored): Stored => object;
  #isCollectionDue = false;

  constructor(seed: number) {
    this.dice = new Dice(seed);
    this.faults = new Faults(this.dice);
    this.kubelets = new Kubelets(this);
    this.store.listeners.add((change) => {
      this.noteWrite(change.plural);
      this.trace.change(change);
      const { before, after } = change;
      const hasNewOwners = !isDeepStrictEqual(before?.metadata.ownerReferences, after?.metadata.ownerReferences);
      if (!after || hasNewOwners || awaitsCollector(after)) this.#collectSoon();
    });
  }

  /** A QueuePolicy's status counts time, and so is written for as long as anything runs. */
  noteWrite(plural: string): void {
    if (plural !== 'queuepolicies') this.lastWriteAt = this.timeline.elapsed;
  }

  /** Runs a step of a controller, which is often slow until the faults stop. */
  soon(run: () => void, mostMs = this.faults.isOn ? 3000 : 100): void {
    this.timeline.after(this.dice.between(5, this.dice.pick([100, mostMs])), run);
  }

  #collectSoon(): void {
    if (this.#isCollectionDue) return;
    this.#isCollectionDue = true;
    this.soon(() => {
      this.#isCollectionDue = false;
      collectGarbage(this.store);
    });
  }
}
