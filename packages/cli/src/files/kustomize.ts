import { spawnSync } from 'node:child_process';
import { glob, stat } from 'node:fs/promises';
import { basename, dirname, join, resolve, sep } from 'node:path';
import { InputError, firstFew } from '@sluice/api';
import { warn } from '../terminal/text.ts';
import { filesAt, labelOf, readText } from './text.ts';

const NAMES = ['kustomization.yaml', 'kustomization.yml', 'Kustomization'];

/** The text of a file, or of each manifest in a folder. A folder with a kustomization is built, as by `kubectl apply -k`. */
export async function* textsAt(path: string, maxMebibytes: number): AsyncGenerator<[source: string, text: string]> {
  const built = await kustomizationAt(path);
  if (built) yield [built, build(built, maxMebibytes)];
  if (built === join(path) || NAMES.includes(basename(path))) return;
  for (const file of await filesAt(path)) {
    if (!built || !file.startsWith(built + sep)) yield [labelOf(file), await readText(file, maxMebibytes)];
  }
}

/** The patches in such a folder are no whole objects, and bases and overlays would replace each other. */
async function kustomizationAt(path: string): Promise<string | undefined> {
  const stats = await stat(path).catch(() => undefined);
  if (!stats?.isDirectory()) return stats && NAMES.includes(basename(path)) ? dirname(path) : undefined;
  const files = await Array.fromAsync(glob(`**/{${NAMES.join()}}`, { cwd: path, exclude: ['**/node_modules'] }));
  const folders = [...new Set(files.map((file) => dirname(file)))].sort();
  if (folders.includes('.')) return join(path);
  const outer = folders.filter((folder) => !folders.some((other) => folder.startsWith(other + sep)));
  if (outer.length > 1)
    throw new InputError(`${path}: the folder has several kustomizations. Name one of them: ${firstFew(outer)}`);
  return outer[0] && join(path, outer[0]);
}

function build(folder: string, maxMebibytes: number): string {
  // An absolute path cannot be taken for a flag or a URL.
  const options = { encoding: 'utf8', maxBuffer: maxMebibytes * 2 ** 20 } as const;
  const { status, error, stdout, stderr } = spawnSync('kubectl', ['kustomize', resolve(folder)], options);
  const code = (error as NodeJS.ErrnoException | undefined)?.code;
  if (code === 'ENOBUFS') throw new InputError(`${folder}: the kustomization builds more than ${maxMebibytes} MiB`);
  if (error) throw new InputError(`${folder}: a kustomization needs kubectl on your PATH (${error.message})`);
  if (status !== 0)
    throw new InputError(`${folder}: kubectl kustomize failed: ${stderr.replace(/^error: /, '').trim()}`);
  if (stderr.trim()) warn(`${folder}: ${stderr.trim()}`);
  return stdout;
}
