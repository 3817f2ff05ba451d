import type { ConflictSpec } from '../conflicts.ts';

/** The distinct anti-affinities of the Pods that are bound to nodes or have topology assignments. */
export class AntiAffinities {
  readonly #known = new Map<string, { readonly conflictSpec: ConflictSpec; users: number }>();
  readonly #added = new Set<ConflictSpec>();

  count(conflictSpec: ConflictSpec | undefined, change: 1 | -1): void {
    if (!conflictSpec?.terms.length) return;
    const text = JSON.stringify([conflictSpec.namespace, conflictSpec.terms]);
    const known = this.#known.get(text) ?? { conflictSpec, users: 0 };
    if (known.users === 0) this.#added.add(conflictSpec);
    known.users += change;
    if (known.users > 0) return void this.#known.set(text, known);
    this.#known.delete(text);
    this.#added.delete(known.conflictSpec);
  }

  all(): ConflictSpec[] {
    return Array.from(this.#known.values(), ({ conflictSpec }) => conflictSpec);
  }

  /** The anti-affinities that are new since the last call. */
  takeAdded(): ConflictSpec[] {
    const added = [...this.#added];
    this.#added.clear();
    return added;
  }
}
