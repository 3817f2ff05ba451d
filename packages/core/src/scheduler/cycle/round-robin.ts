import type { Workbench } from '../cache/cache.ts';
import { TreeScheduler } from './cycle.ts';
import type { ClusterQueueState } from '../model/cluster-queue.ts';
import type { Decision } from '../model/standing.ts';

/** Gives the trees that have changed one cycle each in turn, so that a busy one holds up no other. */
export class RoundRobin {
  readonly #bench: Workbench;
  readonly #queues: ReadonlyMap<string, ClusterQueueState>;
  /** The trees that have not come to rest, in the order of their turns. */
  readonly #passes = new Map<readonly ClusterQueueState[], TreeScheduler>();

  constructor(bench: Workbench, queues: ReadonlyMap<string, ClusterQueueState>) {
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
    const { dirty } = this.#bench.changeLog;
    if (this.#bench.options.blockAdmission && dirty.size > 0) {
      // One Workload at a time gets quota in the whole cluster, so all queues compete.
      const queues = [...this.#queues.values()];
      this.#passes.clear();
      this.#passes.set(queues, new TreeScheduler(queues, this.#bench));
    } else {
      for (const { peers } of dirty)
        if (!this.#passes.has(peers)) this.#passes.set(peers, new TreeScheduler(peers, this.#bench));
    }
    dirty.clear();
  }
}
