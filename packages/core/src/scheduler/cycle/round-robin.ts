import type { Workbench } from '../cache/cache.ts';
import { Pass } from './cycle.ts';
import type { Queue } from '../model/cluster-queue.ts';
import type { Decision } from '../model/standing.ts';

/** Gives the trees that have changed one cycle each in turn, so that a busy one holds up no other. */
export class Turns {
  readonly #bench: Workbench;
  readonly #queues: ReadonlyMap<string, Queue>;
  /** The trees that have not come to rest, in the order of their turns. */
  readonly #passes = new Map<readonly Queue[], Pass>();

  constructor(bench: Workbench, queues: ReadonlyMap<string, Queue>) {
    this.#bench = bench;
    this.#queues = queues;
  }

  /** Returns nothing once all are at rest. */
  take(now: number): Decision[] | undefined {
    this.#planPasses();
    const [next] = this.#passes;
    if (!next) return undefined;
    const [queues, pass] = next;
    this.#passes.delete(queues);
    // A tree that was rebuilt meanwhile has a pass of its own.
    if (!this.#bench.options.blockAdmission && queues[0]!.peers !== queues) return [];
    const decisions = pass.cycle(now);
    if (decisions) this.#passes.set(queues, pass);
    return decisions ?? [];
  }

  #planPasses(): void {
    const { stirred } = this.#bench.journal;
    if (this.#bench.options.blockAdmission && stirred.size > 0) {
      // One Workload at a time gets quota in the whole cluster, so all queues compete.
      const queues = [...this.#queues.values()];
      this.#passes.clear();
      this.#passes.set(queues, new Pass(queues, this.#bench));
    } else {
      for (const { peers } of stirred)
        if (!this.#passes.has(peers)) this.#passes.set(peers, new Pass(peers, this.#bench));
    }
    stirred.clear();
  }
}
