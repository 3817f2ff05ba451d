import { stripVTControlCharacters } from 'node:util';

export interface Screen extends Disposable {
  show(lines: readonly string[]): void;
}

/** A view that is redrawn in place on a terminal. Elsewhere each new state is printed after the last. */
export function openScreen(): Screen {
  const { stdout } = process;
  if (!stdout.isTTY) return { show: (lines) => console.log(`${lines.join('\n')}\n`), [Symbol.dispose]: () => {} };
  // A screen of its own, with no cursor and no wrapping, so that the scrollback stays as it was.
  stdout.write('\u001B[?1049h\u001B[?25l\u001B[?7l');
  return {
    show(lines) {
      const height = Math.max(2, stdout.rows || 24) - 1;
      const rest =
        lines.length > height
          ? [`... and ${lines.length - height} more lines. Name a Cohort or a queue to see only that.`]
          : [];
      const cut = (line: string): string =>
        stripVTControlCharacters(line).length > (stdout.columns || 80) ? `${line}\u001B[0m…` : `${line}\u001B[K`;
      stdout.write(`\u001B[H${[...lines.slice(0, height), ...rest].map(cut).join('\n')}\u001B[J`);
    },
    [Symbol.dispose]: () => void stdout.write('\u001B[?7h\u001B[?25h\u001B[?1049l'),
  };
}
