// Where days and windows lie on a calendar that begins with the reader's today.

/** From the left edge, as parts of the whole width. */
export interface Place {
  readonly left: number;
  readonly width: number;
}

export interface Calendar {
  /** The local midnights that begin each day. Days on which the clocks change are shorter or longer. */
  readonly days: readonly (Place & { readonly start: number })[];
  /** Undefined for a time that is not on it. */
  placeOf(this: void, start: number, end: number): Place | undefined;
}

export function calendarOf(now: number, length: number): Calendar {
  const today = new Date(now);
  const midnight = (day: number): number =>
    new Date(today.getFullYear(), today.getMonth(), today.getDate() + day).getTime();
  const [first, last] = [midnight(0), midnight(length)];
  const partOf = (time: number): number => Math.min(1, Math.max(0, (time - first) / (last - first)));
  const between = (start: number, end: number): Place => ({ left: partOf(start), width: partOf(end) - partOf(start) });
  return {
    days: Array.from({ length }, (_, day) => ({ start: midnight(day), ...between(midnight(day), midnight(day + 1)) })),
    placeOf: (start, end) => (end < first || start >= last ? undefined : between(start, end)),
  };
}
