import { harmless, harmlessLines } from './text.ts';

export const printJson = (value: unknown): void => console.log(harmlessLines(JSON.stringify(value, undefined, 2)));

export const warn = (message: string): void => console.error(harmless(message));
