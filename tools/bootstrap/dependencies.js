import { createHash } from 'node:crypto';
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { cacheDirectory, runStep, withLock } from '../../packages/sandbox/src/toolchain/index.js';

/** @typedef {Record<string, { version?: string, optional?: boolean, os?: string[], cpu?: string[] }>} Packages */

/** npm writes this record of what it has installed last, so an interrupted installation has none. */
const RECORD = join('node_modules', '.package-lock.json');

/**
 * Runs `npm ci`, unless `node_modules` already holds what the lockfile asks for.
 * @param {string} root
 * @param {NodeJS.ProcessEnv} env
 * @returns {Promise<void>}
 */
export async function installDependencies(root, env) {
  const upToDate = () => {
    const wanted = packagesIn(join(root, 'package-lock.json'));
    const installed = packagesIn(join(root, RECORD));
    return wanted && installed && covers(installed, wanted);
  };
  if (upToDate()) return;

  const report = console.error;
  const checkout = createHash('sha256').update(root).digest('hex').slice(0, 16);
  await withLock(join(cacheDirectory(env), `checkout-${checkout}.lock`), report, async () => {
    if (upToDate()) return;
    report('Installing the npm packages (npm ci)');
    rmSync(join(root, RECORD), { force: true });
    await runStep('npm', ['ci', '--include=dev', '--include=optional', '--loglevel=error'], { env, cwd: root, report });
  });
}

/**
 * Native packages for this platform count although they are optional: npm on an older Node leaves some of them out.
 * @param {Packages} installed
 * @param {Packages} wanted
 * @returns {boolean}
 */
export function covers(installed, wanted) {
  /** @type {(entry: [string, Packages[string]]) => string} */
  const identify = ([path, { version }]) => `${path.replace(/-(gnu|musl)$/, '')}@${version}`;
  const present = new Set(Object.entries(installed).map(identify));
  return Object.entries(wanted)
    .filter(([path]) => path.includes('node_modules/'))
    .filter(([, { optional, os, cpu }]) => !optional || (os?.includes(process.platform) && cpu?.includes(process.arch)))
    .every((entry) => present.has(identify(entry)));
}

/** @type {(lockfile: string) => Packages | undefined} */
function packagesIn(lockfile) {
  try {
    return /** @type {{ packages: Packages }} */ (JSON.parse(readFileSync(lockfile, 'utf8'))).packages;
  } catch {
    return undefined;
  }
}
