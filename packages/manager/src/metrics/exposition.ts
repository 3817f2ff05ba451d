// Prometheus' text format. A client library keeps one flat set of series, whereas ours belong to queues: they take
// their queue's labels of the moment when they are scraped, and go with it.
import { getOrCreate } from '@sluice/core/internal';
import { families, type Family } from './catalog.ts';

export type Labels<Label extends string = string> = Readonly<Record<Label, string>>;

const ESCAPED = /[\\"\n]/;
const escaped = (text: string): string =>
  ESCAPED.test(text) ? text.replaceAll(/[\\"]/g, '\\$&').replaceAll('\n', '\\n') : text;

const joined = (first: string, second: string): string => (first && second ? `${first},${second}` : first + second);

export function labelText(labels: Labels): string {
  let text = '';
  for (const name in labels) text = joined(text, `${name}="${escaped(labels[name] as string)}"`);
  return text;
}

const numberText = (value: number): string => (value === Infinity ? '+Inf' : String(value));

const CHUNK_LENGTH = 8192;

/** The lines of one family. They become bytes as they come, so the collector never has to move a page's worth of strings. */
class Section {
  readonly #chunks: Buffer[] = [];
  #rest: string;

  constructor({ name, help, type }: Family) {
    this.#rest = `# HELP ${name} ${help}\n# TYPE ${name} ${type}\n`;
  }

  add(text: string): void {
    this.#rest += text;
    if (this.#rest.length < CHUNK_LENGTH) return;
    this.#chunks.push(Buffer.from(this.#rest));
    this.#rest = '';
  }

  get chunks(): Buffer[] {
    return [...this.#chunks, Buffer.from(this.#rest)];
  }
}

/** One scrape. `labels` are as from `labelText`. */
export class Page {
  readonly #sections = new Map<Family, Section>();

  write(family: Family, labels: string, value: number): void {
    this.#sectionOf(family).add(`${family.name}{${labels}} ${numberText(value)}\n`);
  }

  writeHistogram(family: Family, labels: string, { sum, buckets }: Cell): void {
    const { name, bounds = [] } = family;
    // Buckets are most of a page, so what their lines share is made once, and as a flat string.
    const start = [name, '_bucket{', labels, labels && ',', 'le="'].join('');
    let count = 0;
    const ends = buckets.map((observed, index) => `${bounds[index] ?? '+Inf'}"} ${(count += observed)}\n`);
    const totals = `${name}_count{${labels}} ${count}\n${name}_sum{${labels}} ${sum}\n`;
    this.#sectionOf(family).add(start + ends.join(start) + totals);
  }

  bytes(): Buffer {
    return Buffer.concat(families.flatMap((family) => this.#sections.get(family)?.chunks ?? []));
  }

  #sectionOf(family: Family): Section {
    return getOrCreate(this.#sections, family, () => new Section(family));
  }
}

interface Cell {
  sum: number;
  /** Of a histogram, the observations up to each bound and above the last. */
  readonly buckets: number[];
}

const emptyCell = ({ bounds }: Family): Cell => ({ sum: 0, buckets: bounds ? [0, ...bounds.map(() => 0)] : [] });

/** Running sums and histograms. */
export class SeriesSet {
  readonly #cells = new Map<Family, Map<string, Cell>>();

  /** Adds to a counter or gauge, or observes a value of a histogram. */
  add<Label extends string>(family: Family<Label>, labels: Labels<NoInfer<Label>>, value = 1): void {
    const { bounds } = family;
    const cells = getOrCreate(this.#cells, family, () => new Map());
    const cell = getOrCreate(cells, labelText(labels), () => emptyCell(family));
    cell.sum += value;
    if (bounds) cell.buckets[bounds.findLastIndex((bound) => bound < value) + 1]!++;
  }

  /** `commonTo` gives the labels that all series of a family share. */
  writeTo(page: Page, commonTo: (family: Family) => string): void {
    for (const [family, cells] of this.#cells) {
      const common = commonTo(family);
      for (const [key, cell] of cells) {
        if (family.bounds) page.writeHistogram(family, joined(common, key), cell);
        else page.write(family, joined(common, key), cell.sum);
      }
    }
  }
}
