/** `a, b, c and 4 more`, for a message. */
export const firstFew = (names: readonly string[], most = 3): string =>
  names.slice(0, most).join(', ') + (names.length > most ? ` and ${names.length - most} more` : '');
