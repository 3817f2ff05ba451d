import { createReadStream } from 'node:fs';
import { glob, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { getSystemErrorMessage } from 'node:util';
import { createGunzip } from 'node:zlib';
import { InputError } from '@sluice/api';

const MAX_MEBIBYTES = 32;

/** A file's text, unpacked if it ends in .gz, or that of the standard input for `-`. It stops reading at the limit. */
export async function readText(file: string, maxMebibytes = MAX_MEBIBYTES): Promise<string> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  try {
    for await (const chunk of await bytesOf(file)) {
      bytes += chunk.length;
      if (bytes > maxMebibytes * 2 ** 20)
        throw new InputError(`${labelOf(file)}: the file is larger than ${maxMebibytes} MiB`);
      chunks.push(chunk);
    }
    return new TextDecoder('utf-8', { fatal: true }).decode(Buffer.concat(chunks));
  } catch (error) {
    if (error instanceof TypeError) throw new InputError(`${labelOf(file)}: the file is not UTF-8 text`);
    const isDamaged = (error as NodeJS.ErrnoException).code?.startsWith('Z_');
    throw isDamaged ? new InputError(`${file}: the file is not a whole gzip archive`) : fileError(file, error);
  }
}

async function bytesOf(file: string): Promise<AsyncIterable<Buffer>> {
  if (file === '-') return process.stdin;
  // Some snapshots were saved as plain JSON under a name that ends in .gz.
  const isPacked = isGzipped(file) && (await text(createReadStream(file, { end: 0 }))) !== '{';
  const stream = createReadStream(file);
  return isPacked ? (stream.compose(createGunzip()) as AsyncIterable<Buffer>) : stream;
}

export const isGzipped = (file: string): boolean => /\.gz$/i.test(file);

export const labelOf = (file: string): string => (file === '-' ? 'the standard input' : file);

/** What the file system refused, as a message for the user. Any other error stays as it is. */
export function fileError(file: string, error: unknown): unknown {
  const { errno } = error as NodeJS.ErrnoException;
  return errno === undefined ? error : new InputError(`${labelOf(file)}: ${getSystemErrorMessage(errno)}`);
}

/** The file itself, or the YAML and JSON files in a folder and below it, by name. */
export async function filesAt(path: string): Promise<string[]> {
  if (path === '-') return [path];
  const stats = await stat(path).catch((error: unknown) => Promise.reject(fileError(path, error)));
  if (!stats.isDirectory()) return [path];
  const files = await Array.fromAsync(glob('**/*.{yaml,yml,json}', { cwd: path, exclude: ['**/node_modules'] }));
  if (files.length === 0) throw new InputError(`${path}: the folder has no .yaml, .yml or .json file`);
  return files.sort().map((file) => join(path, file));
}
