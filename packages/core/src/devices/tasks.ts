import { defined } from '@sluice/api';

/** Work that can pause. It yields the number of steps that it is about to take, or has just taken. */
export type Steps<T = void> = Generator<number, T, void>;

export interface Task {
  /** Whose work it is. */
  readonly namespace: string;
  run(): Steps;
}

interface Run {
  readonly steps: Steps;
  hasBegun: boolean;
  isRequestedAgain: boolean;
}

/** A map whose entries take turns. */
class Rotation<K, V> extends Map<K, V> {
  #cursor = this.entries();

  next(): [K, V] {
    const entry = this.#cursor.next().value ?? (this.#cursor = this.entries()).next().value;
    return defined(entry, 'An empty rotation has no next turn');
  }
}

/** Shares steps evenly among namespaces, and within each among its tasks, so that costly work delays little else. */
export class Tasks {
  readonly #byNamespace = new Rotation<string, Rotation<Task, Run>>();

  get isIdle(): boolean {
    return this.#byNamespace.size === 0;
  }

  /** A task that has begun is finished first and then run again, so that a stream of requests cannot starve it. */
  request(task: Task): void {
    const runs = this.#byNamespace.get(task.namespace) ?? new Rotation<Task, Run>();
    this.#byNamespace.set(task.namespace, runs);
    const run = runs.get(task);
    if (run) run.isRequestedAgain = run.hasBegun;
    else runs.set(task, { steps: task.run(), hasBegun: false, isRequestedAgain: false });
  }

  cancel(task: Task): void {
    const runs = this.#byNamespace.get(task.namespace);
    if (runs?.delete(task) && runs.size === 0) this.#byNamespace.delete(task.namespace);
  }

  /** Lets the tasks whose turn it is take about so many steps together. */
  runNext(steps: number): void {
    for (let left = steps; left > 0 && !this.isIdle;) {
      const [, runs] = this.#byNamespace.next();
      const [task] = runs.next();
      left -= this.run(task, left);
    }
  }

  /** Lets a requested task take about so many steps, whoever's turn it is. Returns how many it took. */
  run(task: Task, steps: number): number {
    const run = defined(this.#byNamespace.get(task.namespace)?.get(task), 'A task runs that was not requested');
    run.hasBegun = true;
    let taken = 0;
    while (taken < steps) {
      const { done, value } = run.steps.next();
      if (done) {
        this.#finish(task, run);
        break;
      }
      taken += value;
    }
    return taken;
  }

  #finish(task: Task, { isRequestedAgain }: Run): void {
    this.cancel(task);
    if (isRequestedAgain) this.request(task);
  }
}
