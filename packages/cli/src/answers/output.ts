import { createWriteStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';

import { fileError } from '../files/text.ts';
import { harmless, harmlessLines } from '../terminal/text.ts';

export const printJson = (value: unknown): void => console.log(harmlessLines(JSON.stringify(value, undefined, 2)));

export const warn = (message: string): void => console.error(harmless(message));

/** To the standard output if there is no file. */
export async function writeChunks(chunks: Iterable<string>, file?: string): Promise<void> {
  if (file === undefined || file === '-')
    return pipeline(Iterator.from(chunks).map(harmlessLines), process.stdout, { end: false });
  await pipeline(chunks, createWriteStream(file)).catch((error: unknown) => Promise.reject(fileError(file, error)));
}
