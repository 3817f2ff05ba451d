import { styleText } from 'node:util';

/** What a terminal acts on rather than shows: control characters, line separators and changes of text direction. */
const ACTIVE = /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu;

const escape = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;

/** Text from a cluster or a file, as one line that cannot move the cursor, change colours or pass for another line. */
export function sanitize(text: string): string {
  return text.replaceAll(/[\t\n\r]+/g, ' ').replaceAll(ACTIVE, escape);
}

/** As `sanitize`, but lines and tabs stay. JSON remains valid, and says the same. */
export function sanitizeLines(text: string): string {
  return text.replaceAll(ACTIVE, (character) =>
    character === '\n' || character === '\t' ? character : escape(character),
  );
}

export type Style = Parameters<typeof styleText>[0];

/** Sanitized text in a style. It has colour only on a terminal, and not under NO_COLOR. */
export function paint(style: Style, text: string): string {
  return styleText(style, sanitize(text));
}

/** `1 Pod`, `2 Pods`. */
export function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? '' : 's'}`;
}

export const printJson = (value: unknown): void => console.log(sanitizeLines(JSON.stringify(value, undefined, 2)));

export const warn = (message: string): void => console.error(sanitize(message));
