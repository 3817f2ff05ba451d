import type { Amounts, Named, WorkloadRow } from '../src/protocol.ts';

const plain = new Intl.NumberFormat('en', { maximumFractionDigits: 2 });
const BINARY = ['', ' KiB', ' MiB', ' GiB', ' TiB', ' PiB', ' EiB'];

export const formatCount = (count: number): string => plain.format(count);

export function formatAmount(resource: string, amount: number): string {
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
