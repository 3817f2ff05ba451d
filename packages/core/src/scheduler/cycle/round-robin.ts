import type { ClusterQueueState } from '../model/cluster-queue.ts';
import type { Decision } from '../model/standing.ts';
import { TreeScheduler, type CycleState } from './cycle.ts';

/** A cycle has thrown, so the Scheduler's state can no longer be trusted. */
export class CycleError extends Error {
  override name = 'CycleError';
  /** The ClusterQueues that the cycle ran on. */
  readonly clusterQueues: readonly string[];

  constructor(queues: readonly ClusterQueueState[], cause: unknown) {
    super(`A scheduling cycle failed: ${cause instanceof Error ? cause.message : String(cause)}`, { cause });
    this.clusterQueues = queues.map(({ name }) => name);
  }
}

/** Gives the trees that have changed one cycle each in turn, so that a busy one holds up no other. */
export class RoundRobin {
  /** No cycle runs on a tree that has one of these ClusterQueues. */
  readonly held = new Set<string>();
  readonly #state: CycleState;
  readonly #queues: ReadonlyMap<string, ClusterQueueState>;
  /** The trees that need more cycles, in the order of their turns. */
  readonly #trees = new Map<readonly ClusterQueueState[], TreeScheduler>();

  constructor(state: CycleState, queues: ReadonlyMap<string, ClusterQueueState>) {
    this.#state = state;
    this.#queues = queues;
  }

  /** Runs one cycle. Returns nothing once no tree needs one. */
  next(now: number): Decision[] | undefined {
    this.#addDirtyTrees();
    const [next] = this.#trees;
    if (!next) return undefined;
    const [queues, tree] = next;
    this.#trees.delete(queues);
    // A tree that was rebuilt meanwhile has a new list of queues, and a turn under that.
    if (!this.#state.options.blockAdmission && queues[0]?.peers !== queues) return [];
    try {
      const decisions = tree.cycle(now);
      if (decisions) this.#trees.set(queues, tree);
      return decisions ?? [];
    } catch (error) {
      throw new CycleError(queues, error);
    }
  }

  #addDirtyTrees(): void {
    const { dirty } = this.#state.changeLog;
    const isHeld = (peers: readonly ClusterQueueState[]): boolean =>
      this.held.size > 0 && peers.some(({ name }) => this.held.has(name));
    if (this.#state.options.blockAdmission && dirty.size > 0) {
      // One Workload at a time gets quota in the whole cluster, so all queues compete.
      const queues = [...this.#queues.values()].filter(({ peers }) => !isHeld(peers));
      this.#trees.clear();
      this.#trees.set(queues, new TreeScheduler(queues, this.#state));
    } else {
      for (const { peers } of dirty)
        if (!this.#trees.has(peers) && !isHeld(peers)) this.#trees.set(peers, new TreeScheduler(peers, this.#state));
    }
    dirty.clear();
  }
}
