import { realpath, rename, rm, stat, writeFile } from 'node:fs/promises';

import { InputError } from '@sluice/api';

import { filesAt } from '../files/folders.ts';
import { fileError, labelOf, readText } from '../files/text.ts';
import { harmless, harmlessLines } from '../terminal/text.ts';
import { convertText, mentionsV1beta1 } from './convert-text.ts';

/** A file that cannot be converted is reported and left as it is, and the others go on. */
export async function convertFiles(paths: readonly string[], inPlace: boolean): Promise<void> {
  if (paths.length === 0) throw new InputError('name a file or a folder to convert, or - for the standard input');
  if (inPlace && paths.includes('-')) throw new InputError('--in-place cannot change the standard input');
  const files: string[] = [];
  for (const path of paths) files.push(...(await filesAt(path)));

  const faults: string[] = [];
  let separator = '';
  for (const file of files) {
    try {
      const old = await readText(file);
      // A folder may also hold templates and other files that are not YAML.
      if (inPlace && !mentionsV1beta1(old)) continue;
      const { text, notes } = convertText(old, labelOf(file));
      for (const note of notes) console.error(harmless(note));
      if (!inPlace) {
        process.stdout.write(separator + (process.stdout.isTTY ? harmlessLines(text.replaceAll('\r', '')) : text));
        separator = text.endsWith('\n') ? '---\n' : '\n---\n';
      } else if (text !== old) {
        await replaceFile(file, text).catch((error: unknown) => Promise.reject(fileError(file, error)));
        console.log(`${harmless(file)} converted`);
      }
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      faults.push(error.message);
    }
  }
  if (faults.length > 0) throw new InputError(faults.join('\n'));
}

/** A full disk or an interruption leaves the old file whole. */
async function replaceFile(file: string, text: string): Promise<void> {
  const target = await realpath(file);
  const draft = `${target}.${process.pid}.tmp`;
  try {
    await writeFile(draft, text, { mode: (await stat(target)).mode });
    await rename(draft, target);
  } finally {
    await rm(draft, { force: true });
  }
}
