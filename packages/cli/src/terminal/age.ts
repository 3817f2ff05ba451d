const [SECOND, MINUTE, HOUR, DAY, YEAR] = [
  { seconds: 1, symbol: 's' },
  { seconds: 60, symbol: 'm' },
  { seconds: 3600, symbol: 'h' },
  { seconds: 86_400, symbol: 'd' },
  { seconds: 365 * 86_400, symbol: 'y' },
] as const;

/** Up to how many of its first unit each form is used. */
const FORMS = [
  { below: 120, units: [SECOND] },
  { below: 10, units: [MINUTE, SECOND] },
  { below: 180, units: [MINUTE] },
  { below: 8, units: [HOUR, MINUTE] },
  { below: 48, units: [HOUR] },
  { below: 8, units: [DAY, HOUR] },
  { below: 730, units: [DAY] },
  { below: 8, units: [YEAR, DAY] },
] as const;

/** A span of time as kubectl's AGE column shows it, such as `90s`, `4m10s` or `3d`. */
export function formatSpan(milliseconds: number): string {
  const seconds = Math.max(0, Math.floor(milliseconds / 1000));
  const [major, minor] = FORMS.find(({ below, units }) => seconds < below * units[0].seconds)?.units ?? [YEAR];
  const rest = minor ? Math.floor((seconds % major.seconds) / minor.seconds) : 0;
  return `${Math.floor(seconds / major.seconds)}${major.symbol}${rest > 0 ? `${rest}${minor?.symbol}` : ''}`;
}

export function formatAge(since: string | undefined, now: number): string {
  return since ? formatSpan(now - Date.parse(since)) : '<unknown>';
}
