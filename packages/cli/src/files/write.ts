import { createWriteStream, type Stats } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { createGzip } from 'node:zlib';

import writeFileAtomic from 'write-file-atomic';

import { sanitizeLines } from '../terminal/text.ts';
import { destinationOf } from './destination.ts';
import { fileError, isGzipped } from './text.ts';

// Without a listener, write-file-atomic exits on this signal. With one, a write past `ulimit -f` fails with an error.
process.on('SIGXFSZ', () => {});

/**
 * The one way in which the command writes a file: whole or not at all, with the mode and owner that it had, and packed
 * if it ends in .gz. `-` is the standard output.
 */
export async function writeText(name: string, chunks: Iterable<string>): Promise<void> {
  const destination = destinationOf(name);
  // Anything but a file may lead to a terminal.
  const text = destination.is === 'file' ? chunks : Iterator.from(chunks).map(sanitizeLines);
  const send = (sink: NodeJS.WritableStream): Promise<void> => {
    const options = { end: sink !== process.stdout };
    return isGzipped(name) ? pipeline(text, createGzip(), sink, options) : pipeline(text, sink, options);
  };
  try {
    if (destination.is === 'stdout') return await send(process.stdout);
    if (destination.is === 'stream') return await send(createWriteStream(destination.path, { flags: 'a' }));
    // Given the text itself, the library would take a partial write on a full disk for a whole one.
    const fill = (draft: string): unknown => send(createWriteStream(draft));
    const { path, old } = destination;
    await writeFileAtomic(path, '', { tmpfileCreated: fill, chown: old && ownerFor(old) });
  } catch (error) {
    throw fileError(name, error);
  }
}

/** Only root can give a file away. Anyone else who tried would lose the group too. */
function ownerFor({ uid, gid }: Stats): { uid: number; gid: number } {
  return { uid: process.geteuid?.() || uid, gid };
}
