// Resolves the name of an output, and checks that it can be written.
import { accessSync, constants, lstatSync, readlinkSync, realpathSync, type Stats } from 'node:fs';
import { basename, dirname, isAbsolute, join } from 'node:path';

import { InputError } from '@sluice/api';

import { fileError } from './text.ts';

export type Destination =
  | { readonly is: 'stdout' }
  /** A pipe, a device or an open descriptor, which cannot be replaced. */
  | { readonly is: 'stream'; readonly path: string }
  | { readonly is: 'file'; readonly path: string; readonly old: Stats | undefined };

const DESCRIPTORS = /^\/(dev|proc\/\d+)\/fd$/;
/** As in Linux. */
const MOST_LINKS = 40;

/** Throws the error that a write would, so that a command can fail before it does its work. */
export function destinationOf(name: string): Destination {
  try {
    return name === '-' ? { is: 'stdout' } : follow(name, name, MOST_LINKS);
  } catch (error) {
    throw fileError(name, error);
  }
}

/** `realpath` would not do: it fails on a link to a file that is yet to be made, and looks through `/dev/stdout`. */
function follow(name: string, link: string, linksLeft: number): Destination {
  if (linksLeft < 0) throw new InputError(`${name}: too many symbolic links`);
  const folder = realpathSync.native(dirname(link));
  const path = join(folder, basename(link));
  if (DESCRIPTORS.test(folder)) return basename(path) === '1' ? { is: 'stdout' } : { is: 'stream', path };
  const old = lstatSync(path, { throwIfNoEntry: false });
  if (old?.isDirectory() || link.endsWith('/')) throw new InputError(`${name}: it names a folder, not a file`);
  if (old?.isSymbolicLink()) {
    const next = readlinkSync(path);
    return follow(name, isAbsolute(next) ? next : `${folder}/${next}`, linksLeft - 1);
  }
  // Renaming over a file needs no right to write it, but a file that is read-only is meant to stay.
  if (old) accessSync(path, constants.W_OK);
  if (old && !old.isFile()) return { is: 'stream', path };
  try {
    accessSync(folder, constants.W_OK);
  } catch (error) {
    throw fileError(`${name}: cannot create a file in ${folder}`, error);
  }
  return { is: 'file', path, old };
}
