const MILLISECONDS = new Map([
  ['ns', 1e-6],
  ['us', 1e-3],
  ['µs', 1e-3],
  ['μs', 1e-3],
  ['ms', 1],
  ['s', 1000],
  ['m', 60_000],
  ['h', 3_600_000],
]);
const TERM = /(\d+(?:\.\d*)?|\.\d+)(ns|us|µs|μs|ms|s|m|h)/gy;
/** The form of a duration that is not negative, for a JSON Schema. */
export const DURATION_PATTERN = String.raw`^\+?(0|(${TERM.source})+)$`;
/** Kubernetes counts a duration in 64 bits of nanoseconds, which is about 292 years. */
const LONGEST = 2 ** 63 / 1e6;

/** Milliseconds in a duration as Kubernetes writes it, such as `90s` or `1h30m`, or undefined if it is none. */
export function durationOf(text: string): number | undefined {
  const terms = text.replace(/^[+-]/, '');
  if (terms === '0') return 0;
  let total = 0;
  let read = 0;
  for (const [term, count, unit = ''] of terms.matchAll(TERM)) {
    total += Number(count) * (MILLISECONDS.get(unit) ?? 0);
    read += term.length;
  }
  if (read === 0 || read < terms.length || total > LONGEST) return undefined;
  // Rounding to nanoseconds removes the binary noise from terms such as 1.1s.
  const milliseconds = Number(total.toFixed(6));
  return text.startsWith('-') ? 0 - milliseconds : milliseconds;
}

export const DURATION_EXPECTED = 'must be a duration such as 90s, 5m or 1h30m';
