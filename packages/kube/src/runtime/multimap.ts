/** Sets of strings by name. Most have one member, which is kept without a Set around it to save memory. */
export class Multimap {
  readonly #sets = new Map<string, string | Set<string>>();

  get(name: string): Iterable<string> {
    const members = this.#sets.get(name) ?? [];
    return typeof members === 'string' ? [members] : members;
  }

  add(name: string, member: string): void {
    const members = this.#sets.get(name) ?? member;
    if (typeof members !== 'string') members.add(member);
    else this.#sets.set(name, members === member ? members : new Set([members, member]));
  }

  delete(name: string, member: string): void {
    const members = this.#sets.get(name);
    const isEmpty = typeof members === 'object' ? members.delete(member) && members.size === 0 : members === member;
    if (isEmpty) this.#sets.delete(name);
  }
}
