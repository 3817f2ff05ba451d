import type { ClusterQueueState } from '../model/cluster-queue.ts';
import type { Decision } from '../model/standing.ts';
import type { TreeState } from '../model/tree-state.ts';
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
  /** The trees that need more cycles, in the order of their turns. With `blockAdmission` all compete, under `undefined`. */
  readonly #turns = new Map<TreeState | undefined, TreeScheduler>();

  constructor(state: CycleState) {
    this.#state = state;
  }

  /** Runs one cycle. Returns nothing once no tree needs one. */
  next(now: number): Decision[] | undefined {
    this.#addDirtyTrees();
    const [next] = this.#turns;
    if (!next) return undefined;
    const [tree, scheduler] = next;
    this.#turns.delete(tree);
    // A tree that was rebuilt meanwhile has a turn under its new state.
    if (tree && tree.queues[0]?.tree !== tree) return [];
    try {
      const decisions = scheduler.cycle(now);
      if (decisions) this.#turns.set(tree, scheduler);
      return decisions ?? [];
    } catch (error) {
      throw new CycleError(tree?.queues ?? [...this.#state.queues.values()], error);
    }
  }

  #addDirtyTrees(): void {
    const { dirty } = this.#state.changeLog;
    if (dirty.size === 0) return;
    if (this.#state.options.blockAdmission) this.#addAll();
    else {
      // Victims are claimed first, or another tree could take the nodes that some of them have freed.
      for (const { tree } of dirty) if (tree.unclaimed.size > 0) this.#add(tree);
      for (const { tree } of dirty) this.#add(tree);
    }
    dirty.clear();
  }

  #add(tree: TreeState): void {
    const known = this.#turns.get(tree);
    if (known) known.isDirty = true;
    else if (!this.#isHeld(tree)) this.#turns.set(tree, new TreeScheduler([tree], this.#state));
  }

  /** One Workload at a time gets quota in the whole cluster, so all queues compete. */
  #addAll(): void {
    const trees = [...new Set(this.#state.queues.values().map(({ tree }) => tree))].filter(
      (tree) => !this.#isHeld(tree),
    );
    const known = this.#turns.get(undefined);
    if (known?.isAbout(trees)) known.isDirty = true;
    else this.#turns.set(undefined, new TreeScheduler(trees, this.#state));
  }

  #isHeld({ queues }: TreeState): boolean {
    return this.held.size > 0 && queues.some(({ name }) => this.held.has(name));
  }
}
