import { glob, stat } from 'node:fs/promises';
import { join } from 'node:path';

import { InputError } from '@sluice/api';

import { fileError } from './text.ts';

/** The file itself, or the YAML and JSON files in a folder and below it, by name. */
export async function filesAt(path: string): Promise<string[]> {
  if (path === '-') return [path];
  const stats = await stat(path).catch((error: unknown) => Promise.reject(fileError(path, error)));
  if (!stats.isDirectory()) return [path];
  const files = await Array.fromAsync(glob('**/*.{yaml,yml,json}', { cwd: path, exclude: ['**/node_modules'] }));
  if (files.length === 0) throw new InputError(`${path}: the folder has no .yaml, .yml or .json file`);
  return files.sort().map((file) => join(path, file));
}
