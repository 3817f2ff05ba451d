import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';

/** The files of the built page, by name. */
export async function loadPage(): Promise<Map<string, string | Uint8Array>> {
  const folder = join(import.meta.dirname, '../page');
  const files = new Map<string, Uint8Array>();
  for (const name of await readdir(folder)) files.set(name, await readFile(join(folder, name)));
  return files;
}
