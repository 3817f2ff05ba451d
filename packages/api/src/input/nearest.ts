/** Longer than any name, so that a huge entry costs no more. */
const MOST_LETTERS = 100;

/** Two neighbours that are swapped count as one edit. */
function editDistance(from: string, to: string): number {
  let above: number[] = [];
  let row = Array.from({ length: to.length + 1 }, (_, index) => index);
  for (let line = 0; line < from.length; line++) {
    const next = [line + 1];
    for (let column = 0; column < to.length; column++) {
      const replace = row[column]! + (from[line] === to[column] ? 0 : 1);
      const isSwap = line > 0 && from[line] === to[column - 1] && from[line - 1] === to[column];
      next.push(Math.min(replace, row[column + 1]! + 1, next[column]! + 1, isSwap ? above[column - 1]! + 1 : Infinity));
    }
    [above, row] = [row, next];
  }
  return row[to.length]!;
}

const lastPart = (name: string): string => name.slice(name.lastIndexOf('/') + 1);

/** The name that was most likely meant. What follows the slash counts on its own, since people leave out the group. */
export function nearest(written: string, names: readonly string[]): string | undefined {
  const typed = written.slice(0, MOST_LETTERS).toLowerCase();
  const distance = (name: string): number =>
    Math.min(editDistance(typed, name), editDistance(lastPart(typed), lastPart(name)));
  return names.toSorted((a, b) => distance(a) - distance(b))[0];
}

/** The name from which `written` differs only by letter case and at most that many slips. */
export function misspeltFrom(
  written: string,
  names: Iterable<string>,
  slips = written.length < 10 ? 1 : 2,
): string | undefined {
  const typed = written.slice(0, MOST_LETTERS).toLowerCase();
  let [meant, fewest]: [string | undefined, number] = [undefined, slips + 1];
  for (const name of names) {
    if (name === written || Math.abs(name.length - typed.length) >= fewest) continue;
    const edits = editDistance(typed, name.toLowerCase());
    if (edits < fewest) [meant, fewest] = [name, edits];
  }
  return meant;
}
