// Prometheus' text format. A client library keeps one flat set of series, whereas ours belong to queues: they take
// their queue's labels of the moment when they are scraped, and go with it.
import { families, type Family } from './catalog.ts';

export type Labels<Label extends string = string> = Readonly<Record<Label, string>>;

const ESCAPED = /[\\"\n]/g;
const escaped = (text: string): string => text.replace(ESCAPED, (found) => (found === '\n' ? '\\n' : `\\${found}`));

/** With a comma before each, so that they can be joined to others. */
export function labelText(labels: Labels): string {
  let text = '';
  for (const name in labels) text += `,${name}="${escaped(labels[name]!)}"`;
  return text;
}

const numberText = (value: number): string => (value === Infinity ? '+Inf' : String(value));

/** One scrape. */
export class Page {
  readonly #lines = new Map<Family, string[]>();

  /** `labels` are as from `labelText`. */
  write(family: Family, labels: string, value: number, suffix = ''): void {
    let lines = this.#lines.get(family);
    if (!lines) this.#lines.set(family, (lines = []));
    lines.push(`${family.name}${suffix}{${labels.slice(1)}} ${numberText(value)}\n`);
  }

  text(): string {
    const sectionOf = (family: Family): string => {
      const { name, help, type } = family;
      const lines = this.#lines.get(family);
      return lines ? `# HELP ${name} ${help}\n# TYPE ${name} ${type}\n${lines.join('')}` : '';
    };
    return families.map(sectionOf).join('');
  }
}

interface Cell {
  sum: number;
  /** Of a histogram, the observations up to each bound and above the last. */
  readonly buckets: number[];
}

/** Running sums and histograms. */
export class Tally {
  readonly #cells = new Map<Family, Map<string, Cell>>();

  /** Adds to a counter or gauge, or observes a value of a histogram. */
  add<Label extends string>(family: Family<Label>, labels: Labels<NoInfer<Label>>, value = 1): void {
    const { bounds } = family;
    let cells = this.#cells.get(family);
    if (!cells) this.#cells.set(family, (cells = new Map<string, Cell>()));
    const key = labelText(labels);
    let cell = cells.get(key);
    if (!cell) cells.set(key, (cell = { sum: 0, buckets: bounds ? [0, ...bounds.map(() => 0)] : [] }));
    cell.sum += value;
    if (bounds) cell.buckets[bounds.findLastIndex((bound) => bound < value) + 1]!++;
  }

  /** `commonTo` gives the labels that all series of a family share. */
  writeTo(page: Page, commonTo: (family: Family) => string): void {
    for (const [family, cells] of this.#cells) {
      const common = commonTo(family);
      for (const [key, { sum, buckets }] of cells) {
        const labels = common + key;
        let count = 0;
        for (const [index, observed] of buckets.entries()) {
          const bound = numberText(family.bounds?.[index] ?? Infinity);
          page.write(family, `${labels},le="${bound}"`, (count += observed), '_bucket');
        }
        if (family.bounds) page.write(family, labels, count, '_count');
        page.write(family, labels, sum, family.bounds ? '_sum' : '');
      }
    }
  }
}
