import { randomUUID } from 'node:crypto';
import { mkdirSync, readdirSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { isAbsolute, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

const HEARTBEAT_MS = 2000;
const SILENCE_MS = 60_000;

/**
 * The one folder that set-up writes to, outside the checkout.
 * @param {NodeJS.ProcessEnv} env
 * @returns {string}
 */
export function cacheDirectory({ XDG_CACHE_HOME }) {
  return join(XDG_CACHE_HOME && isAbsolute(XDG_CACHE_HOME) ? XDG_CACHE_HOME : join(homedir(), '.cache'), 'sluice');
}

/**
 * Runs `work` while no other process holds the lock.
 *
 * The lock is a folder with one file, named after its holder. A rename replaces an empty folder but never a full one,
 * and a waiter removes only the file of the very holder that it found dead, so two waiters cannot both win.
 * @template T
 * @param {string} lock
 * @param {(line: string) => void} report
 * @param {() => Promise<T>} work
 * @returns {Promise<T>}
 */
export async function withLock(lock, report, work) {
  const holder = `${process.pid}.${randomUUID()}`;
  for (let attempt = 0; !take(lock, holder); attempt++) {
    if (attempt === 1) report('Waiting for another run to finish its set-up.');
    for (const other of readdirSync(lock)) if (hasEnded(lock, other)) rmSync(join(lock, other), { force: true });
    await sleep(200);
  }
  const heartbeat = setInterval(() => writeFileSync(join(lock, holder), ''), HEARTBEAT_MS);
  try {
    return await work();
  } finally {
    clearInterval(heartbeat);
    rmSync(join(lock, holder), { force: true });
  }
}

/** @type {(lock: string, holder: string) => boolean} */
function take(lock, holder) {
  const claim = `${lock}.${holder}`;
  mkdirSync(claim, { recursive: true });
  writeFileSync(join(claim, holder), '');
  try {
    renameSync(claim, lock);
    return true;
  } catch {
    rmSync(claim, { recursive: true });
    return false;
  }
}

/** @type {(lock: string, holder: string) => boolean} */
function hasEnded(lock, holder) {
  try {
    process.kill(Number.parseInt(holder), 0);
    // After a restart, some other process may have the holder's id.
    return Date.now() - statSync(join(lock, holder)).mtimeMs > SILENCE_MS;
  } catch {
    return true;
  }
}
