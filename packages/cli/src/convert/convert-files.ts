import { InputError } from '@sluice/api';
import { destinationOf } from '../files/destination.ts';
import { checkOutputs } from '../files/overwrites.ts';
import { filesAt, labelOf, readText } from '../files/text.ts';
import { writeText } from '../files/write.ts';
import { warn, sanitize, sanitizeLines } from '../terminal/text.ts';
import { convertText, mentionsV1beta1 } from './convert-text.ts';

/** A file that cannot be converted is reported and left as it is, and the others go on. */
export async function convertFiles(paths: readonly string[], inPlace: boolean): Promise<void> {
  if (paths.length === 0) throw new InputError('name a file or a folder to convert, or - for the standard input');
  if (inPlace && paths.includes('-')) throw new InputError('--in-place cannot change the standard input');
  const files: string[] = [];
  for (const path of paths) files.push(...(await filesAt(path)));
  await checkOutputs(['-'], files);

  const faults: string[] = [];
  const converted: string[] = [];
  let separator = '';
  for (const file of files) {
    try {
      const old = await readText(file);
      // A folder may also hold templates and other files that are not YAML.
      if (inPlace && !mentionsV1beta1(old)) continue;
      const { text, notes } = convertText(old, labelOf(file));
      for (const note of notes) warn(note);
      if (!inPlace) {
        process.stdout.write(separator + (process.stdout.isTTY ? sanitizeLines(text.replaceAll('\r', '')) : text));
        separator = text.endsWith('\n') ? '---\n' : '\n---\n';
      } else if (text !== old) {
        if (destinationOf(file).is !== 'file') throw new InputError(`${file}: --in-place changes only regular files`);
        await writeText(file, [text]);
        converted.push(file);
      }
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      faults.push(error.message);
    }
  }
  // Printed last, because a closed pipe ends the command and would leave files unconverted.
  for (const file of converted) console.log(`${sanitize(file)} converted`);
  if (faults.length > 0) throw new InputError(faults);
}
