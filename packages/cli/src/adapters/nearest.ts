/** Longer than any name, so that a huge entry costs no more. */
const MOST_LETTERS = 100;

function editDistance(from: string, to: string): number {
  let row = Array.from({ length: to.length + 1 }, (_, index) => index);
  for (let line = 0; line < from.length; line++) {
    const next = [line + 1];
    for (let column = 0; column < to.length; column++) {
      const replace = row[column]! + (from[line] === to[column] ? 0 : 1);
      next.push(Math.min(replace, row[column + 1]! + 1, next[column]! + 1));
    }
    row = next;
  }
  return row[to.length]!;
}

/** The name that was most likely meant. What follows the slash counts on its own, since people leave out the group. */
export function nearest(written: string, names: readonly string[]): string | undefined {
  const typed = written.slice(0, MOST_LETTERS).toLowerCase();
  const last = (name: string): string => name.slice(name.lastIndexOf('/') + 1);
  const distance = (name: string): number => Math.min(editDistance(typed, name), editDistance(last(typed), last(name)));
  return names.toSorted((a, b) => distance(a) - distance(b))[0];
}
