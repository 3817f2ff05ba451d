import { sanitize, sanitizeLines } from './text.ts';

export const printJson = (value: unknown): void => console.log(sanitizeLines(JSON.stringify(value, undefined, 2)));

export const warn = (message: string): void => console.error(sanitize(message));
