import { setImmediate } from 'node:timers/promises';

import type { Clock } from '@sluice/kube';

interface Task {
  at: number;
  run: () => void;
}

/** Virtual time: tasks run one at a time, in order, and waiting costs nothing. */
export class Timeline {
  epoch = Date.UTC(2030, 0, 1);
  elapsed = 0;
  /** The next task is the last. Tasks that are due together run in the order in which they were made. */
  readonly #tasks: Task[] = [];

  get now(): number {
    return this.epoch + this.elapsed;
  }

  after(ms: number, run: () => void): () => void {
    const task = { at: this.elapsed + Math.max(0, Math.ceil(ms)), run };
    this.#tasks.splice(this.#tasks.findLastIndex(({ at }) => at > task.at) + 1, 0, task);
    return () => {
      const index = this.#tasks.lastIndexOf(task);
      if (index >= 0) this.#tasks.splice(index, 1);
    };
  }

  /** The clock of one process. Its timers die with it. */
  clockWhile(isAlive: () => boolean): Clock {
    const after = (ms: number, run: () => void) => this.after(ms, () => isAlive() && run());
    return { now: () => this.now, monotonic: () => this.elapsed, after, soon: (run) => void after(0, run) };
  }

  /** Runs the tasks that are due by a deadline, which may move meanwhile. */
  async runUntil(deadline: () => number, afterEach = () => {}): Promise<void> {
    let atOnce = 0;
    for (let task = this.#tasks.at(-1); task && task.at <= deadline(); task = this.#tasks.at(-1)) {
      atOnce = task.at === this.elapsed ? atOnce + 1 : 0;
      if (atOnce > 10_000) throw new Error('Something spins without letting time pass.');
      this.#tasks.pop();
      this.elapsed = task.at;
      task.run();
      // Every promise that the task settled runs to its next wait before the next task starts.
      await setImmediate();
      afterEach();
    }
    this.elapsed = Math.max(this.elapsed, deadline());
  }
}
