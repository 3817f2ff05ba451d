import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { accessSync, constants, existsSync, mkdirSync, statSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { cacheDirectory } from './cache.js';
import { programs, isSupported } from './programs.js';

/**
 * The file that a shell would run for this name.
 * @param {string} name
 * @param {NodeJS.ProcessEnv} env
 * @returns {string | undefined}
 */
export function which(name, { PATH = '' }) {
  return PATH.split(delimiter)
    .map((directory) => resolve(directory, name))
    .find(isExecutable);
}

/** @type {(file: string) => boolean} */
function isExecutable(file) {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}

/**
 * The program on PATH, if its version will do.
 * @param {import('./programs.js').ProgramName} name
 * @param {NodeJS.ProcessEnv} env
 * @returns {Promise<string | undefined>}
 */
export async function findOnPath(name, env) {
  const file = which(name, env);
  if (!file) return undefined;

  // Asking the large Go programs for their versions takes longer than all else, so their answers are remembered.
  // Node is always asked: it answers at once, and version managers put one unchanging shim in front of many versions.
  const { size, mtimeMs } = statSync(file);
  const identity = createHash('sha256').update(JSON.stringify([file, size, mtimeMs, programs[name]]));
  const approval = join(cacheDirectory(env), 'approved', `${name}-${identity.digest('hex').slice(0, 16)}`);
  if (name !== 'node' && existsSync(approval)) return file;

  const printed = await promisify(execFile)(file, programs[name].versionArguments, { env, timeout: 30_000 }).then(
    ({ stdout }) => stdout,
    () => '',
  );
  if (!isSupported(programs[name], printed)) return undefined;
  mkdirSync(dirname(approval), { recursive: true });
  writeFileSync(approval, '');
  return file;
}
