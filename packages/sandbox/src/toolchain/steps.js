import { spawn } from 'node:child_process';

/** Set-up cannot go on. The message says what to do, so it is shown without a stack. */
export class SetupError extends Error {
  /** @override */
  name = 'SetupError';
}

/** @type {NodeJS.Signals[]} */
const ENDING_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'];
const PROGRESS_MS = 10_000;

/**
 * Runs one slow command of the set-up. Its output is shown only if it fails, and it ends when this process is told to.
 * @param {string} command
 * @param {string[]} args
 * @param {{ env: NodeJS.ProcessEnv, cwd?: string, report: (line: string) => void }} options
 * @returns {Promise<void>}
 */
export function runStep(command, args, { env, cwd, report }) {
  const began = Date.now();
  const seconds = () => Math.round((Date.now() - began) / 1000);
  const progress = setInterval(() => report(`  still working (${seconds()} s)`), PROGRESS_MS);
  const child = spawn(command, args, { env, cwd, stdio: ['ignore', 'pipe', 'pipe'] });
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (output += String(chunk)));
  child.on('error', (error) => (output += error.message));

  /** @type {NodeJS.Signals | undefined} */
  let interruption;
  /** @param {NodeJS.Signals} signal */
  const interrupt = (signal) => child.kill((interruption = signal));
  for (const signal of ENDING_SIGNALS) process.on(signal, interrupt);

  return new Promise((resolve, reject) => {
    child.on('close', (status) => {
      clearInterval(progress);
      for (const signal of ENDING_SIGNALS) process.off(signal, interrupt);
      if (interruption) process.kill(process.pid, interruption);
      if (status === 0 && !interruption) return resolve(report(`  done (${seconds()} s)`));
      const lastLines = output.trim().split('\n').slice(-12).join('\n');
      reject(new SetupError(`\`${[command, ...args].join(' ')}\` failed:\n${lastLines}`));
    });
  });
}
