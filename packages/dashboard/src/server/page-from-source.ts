import { join } from 'node:path';
import { build } from 'vite';

/** In a checkout the page is built in memory at each start, so it is never stale. */
export async function loadPage(): Promise<Map<string, string | Uint8Array>> {
  const root = join(import.meta.dirname, '../../page');
  const built = await build({ root, logLevel: 'warn', build: { write: false } });
  const files = 'output' in built ? built.output : [];
  return new Map(files.map((file) => [file.fileName, file.type === 'chunk' ? file.code : file.source]));
}
