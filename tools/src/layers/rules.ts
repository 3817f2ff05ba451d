// The rules for imports between folders. Each function returns one message for each violation.
import type { Import } from './imports.ts';

/** An import as seen from the deepest folder that holds both files: from one of its children to another. */
interface Edge {
  /** With a slash at its end, or empty for the source folder itself. */
  readonly parent: string;
  /** The name of a file, or that of a folder with a slash at its end. */
  readonly from: string;
  readonly to: string;
  readonly text: string;
}

/**
 * How the children of a folder may import each other. With a list of layers, each child imports only from later layers.
 * With `independent`, no subfolder imports another.
 */
export type Order = readonly (readonly string[])[] | 'independent';

const isFolder = (name: string): boolean => name.endsWith('/');

function edgesOf(imports: readonly Import[]): Edge[] {
  return imports.flatMap(({ from, to }) => {
    const [source, target] = [from.split(/(?<=\/)/), to.split(/(?<=\/)/)];
    const depth = source.findIndex((name, index) => name !== target[index]);
    const [left, right] = [source[depth], target[depth]];
    if (!left || !right) return [];
    return { parent: source.slice(0, depth).join(''), from: left, to: right, text: `${from} imports ${to}` };
  });
}

/** Cycles among the children of any folder. One that involves only files is allowed. */
export function cyclesIn(imports: readonly Import[]): string[] {
  return [...Map.groupBy(edgesOf(imports), ({ parent }) => parent)].flatMap(([parent, edges]) => {
    const outgoing = Map.groupBy(edges, ({ from }) => from);
    const reaches = (start: string, goal: string): boolean => {
      const seen = new Set([start]);
      for (const name of seen) for (const { to } of outgoing.get(name) ?? []) seen.add(to);
      return seen.has(goal);
    };
    const names = [...outgoing.keys()].sort();
    const cycles = Map.groupBy(
      edges.filter(({ from, to }) => reaches(to, from)),
      ({ from }) =>
        names
          .filter((name) => reaches(from, name) && reaches(name, from))
          .map((name) => parent + name)
          .join(', '),
    );
    return [...cycles]
      .filter(([, inside]) => inside.some(({ from }) => isFolder(from)))
      .map(([members, inside]) => [`Cycle among ${members}:`, ...inside.map(({ text }) => text)].join('\n  '));
  });
}

/** Imports that break the order of a folder. The keys of `orders` are like `Edge.parent`. */
export function layerViolationsIn(imports: readonly Import[], orders: Readonly<Record<string, Order>>): string[] {
  return edgesOf(imports).flatMap(({ parent, from, to, text }) => {
    const order = orders[parent];
    if (!order) return [];
    const forbidden = `${text}, but ${parent}${from} may not import ${parent}${to}`;
    if (order === 'independent') return isFolder(from) && isFolder(to) ? forbidden : [];
    const layerOf = (name: string): number => order.findIndex((layer) => layer.includes(name));
    const unlisted = [from, to].find((name) => layerOf(name) < 0);
    if (unlisted) return `${text}, but ${parent}${unlisted} is in no layer`;
    return layerOf(from) < layerOf(to) ? [] : forbidden;
  });
}
