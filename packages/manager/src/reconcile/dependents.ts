import { Multimap } from '@sluice/kube';

/** Maps each dependency to the requests that read it, so that a change enqueues exactly those. */
export class Dependents {
  readonly #requests = new Multimap();
  readonly #dependencies = new Map<string, readonly string[]>();

  /** Replaces all that a request has read. */
  note(request: string, dependencies: ReadonlySet<string>): void {
    const before = this.#dependencies.get(request) ?? [];
    if (before.length === dependencies.size && before.every((one) => dependencies.has(one))) return;
    for (const dependency of before) this.#requests.delete(dependency, request);
    for (const dependency of dependencies) this.#requests.add(dependency, request);
    if (dependencies.size > 0) this.#dependencies.set(request, [...dependencies]);
    else this.#dependencies.delete(request);
  }

  of(dependency: string): Iterable<string> {
    return this.#requests.get(dependency);
  }
}
