import { Multimap } from '@sluice/kube';

/** Which subjects rest on which facts, so that a change to a fact reaches exactly those that read it. */
export class Dependents {
  readonly #subjectsByFact = new Multimap();
  readonly #factsBySubject = new Map<string, readonly string[]>();

  /** Replaces all that a subject has read. */
  note(subject: string, facts: ReadonlySet<string>): void {
    const before = this.#factsBySubject.get(subject) ?? [];
    if (before.length === facts.size && before.every((fact) => facts.has(fact))) return;
    for (const fact of before) this.#subjectsByFact.delete(fact, subject);
    for (const fact of facts) this.#subjectsByFact.add(fact, subject);
    if (facts.size > 0) this.#factsBySubject.set(subject, [...facts]);
    else this.#factsBySubject.delete(subject);
  }

  of(fact: string): Iterable<string> {
    return this.#subjectsByFact.get(fact);
  }
}
