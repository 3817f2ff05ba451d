import type { Amounts, Named, WorkloadRow } from '../src/protocol.ts';

const plain = new Intl.NumberFormat('en', { maximumFractionDigits: 2 });
const exact = new Intl.NumberFormat('en', { maximumFractionDigits: 3 });
const clock = new Intl.DateTimeFormat('en-GB', { dateStyle: 'medium', timeStyle: 'long' });
const BINARY = ['', ' KiB', ' MiB', ' GiB', ' TiB', ' PiB', ' EiB'];

export const formatCount = (count: number): string => plain.format(count);

export function formatAmount(resource: string, amount: number): string {
  if (resource === 'cpu') return amount > 0 && amount < 1 ? `${Math.round(amount * 1000)}m` : exact.format(amount);
  const isBytes = /^(memory|ephemeral-storage|hugepages-.*)$/.test(resource) && amount >= 1024;
  const power = isBytes ? Math.min(Math.floor(Math.log2(amount) / 10), BINARY.length - 1) : 0;
  return `${plain.format(amount / 1024 ** power)}${BINARY[power]}`;
}

/** Accelerators first: they are what is scarce. */
export const byScarcity = (a: string, b: string): number => +b.includes('/') - +a.includes('/') || a.localeCompare(b);

export function formatAmounts(amounts: Amounts): string {
  return Object.entries(amounts)
    .sort(([a], [b]) => byScarcity(a, b))
    .map(([resource, amount]) => `${formatAmount(resource, amount)} ${resource.split('/').at(-1)}`)
    .join(', ');
}

/** By the scarcest resource in which they differ. */
export function compareAmounts(a: Amounts, b: Amounts): number {
  let deciding: string | undefined;
  for (const resource in { ...a, ...b }) {
    const differs = (a[resource] ?? 0) !== (b[resource] ?? 0);
    if (differs && (deciding === undefined || byScarcity(resource, deciding) < 0)) deciding = resource;
  }
  return deciding === undefined ? 0 : (a[deciding] ?? 0) - (b[deciding] ?? 0);
}

/** `ranks 0–2, 5`, from ranks in order. */
export function formatRanks(ranks: readonly number[]): string {
  const runs = Map.groupBy(ranks, (rank, index) => rank - index).values();
  const texts = Array.from(runs, (run) => (run.length > 1 ? `${run[0]}–${run.at(-1)}` : run[0]));
  return `${ranks.length > 1 ? 'ranks' : 'rank'} ${texts.join(', ')}`;
}

/** On the reader's clock, with the name of its zone. */
export const formatTime = (at: number): string => (Number.isNaN(at) ? '' : clock.format(at));

export const withLocalTimes = (text: string): string =>
  text.replaceAll(/\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ/g, (time) => formatTime(Date.parse(time)) || time);

export function formatSpan(milliseconds: number): string {
  const seconds = Math.max(0, Math.floor(milliseconds / 1000));
  if (seconds < 120) return `${seconds}s`;
  if (seconds < 7200) return `${Math.floor(seconds / 60)}m`;
  return seconds < 172_800 ? `${Math.floor(seconds / 3600)}h` : `${Math.floor(seconds / 86_400)}d`;
}

export const keyOf = ({ namespace, name }: Named): string => (namespace ? `${namespace}/${name}` : name);

/** People know a Workload by its job. */
export const titleOf = ({ owner, name }: WorkloadRow): string =>
  owner ? `${owner.kind.toLowerCase()}/${owner.name}` : name;
