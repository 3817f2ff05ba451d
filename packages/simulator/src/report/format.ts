const UNITS = [
  [86_400, 'd'],
  [3600, 'h'],
  [60, 'm'],
  [1, 's'],
] as const;

/** To three digits, in the largest unit that is reached: `45s`, `17.7h`, `27.6d`. */
export function formatWait(seconds: number): string {
  const [size, unit] = UNITS.find(([each]) => seconds >= each) ?? [1, 's'];
  return `${formatNumber(seconds / size)}${unit}`;
}

export const formatNumber = (value: number): string =>
  value.toLocaleString('en', { maximumFractionDigits: value < 100 ? 1 : 0 });

export const formatPercent = (share: number): string => `${(share * 100).toFixed(1)}%`;

/** The resource that a reader cares about most: an accelerator if any was used, or else CPU. */
export function mainResource(utilisation: Readonly<Record<string, number>>): string {
  const used = Object.entries(utilisation).flatMap(([resource, share]) => (share > 0 ? resource : []));
  return used.find((resource) => resource.includes('/')) ?? (used.includes('cpu') ? 'cpu' : (used[0] ?? 'cpu'));
}
