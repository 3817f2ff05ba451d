import { constants } from 'node:os';
import { join } from 'node:path';

import {
  type Manager,
  type Sandbox,
  type SandboxOptions,
  type Settings,
  startManager,
  startSandbox,
} from '@sluice/sandbox';

const endingSignals = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

export const historyFileOf = ({ directory }: Sandbox): string => join(directory, 'history.db');

export interface Running {
  sandbox: Sandbox;
  manager: Manager;
  /** Further clusters, each with a manager of its own. */
  workers: Sandbox[];
  /** Aborts when the user interrupts the command, or when one of the sandbox's programs ends. */
  signal: AbortSignal;
}

/**
 * Runs `use` on a new sandbox with this CLI as its manager, and removes all of it before it returns.
 * Resolves with the exit status: 0, or that of the signal which interrupted it.
 */
export async function withSandbox(
  { settings, workers: count = 0, ...options }: SandboxOptions & { settings?: Settings; workers?: number },
  use: (running: Running) => Promise<void>,
): Promise<number> {
  const ending = new AbortController();
  const { signal } = ending;
  // Never removed: under npm one Ctrl-C arrives several times, and a repeat must not interrupt the clean-up.
  for (const name of endingSignals) process.on(name, () => ending.abort(128 + constants.signals[name]));

  try {
    await using clusters = new AsyncDisposableStack();
    const command = [process.execPath, ...process.execArgv, ...process.argv.slice(1, 2), 'run', '--local'];
    const start = async (): Promise<Pick<Running, 'sandbox' | 'manager'>> => {
      const sandbox = clusters.use(await startSandbox({ ...options, controllers: false, evictions: true, signal }));
      const manager = await startManager(sandbox, {
        command: [...command, `--history=${historyFileOf(sandbox)}`],
        settings,
        signal,
      });
      sandbox.startControllers();
      void sandbox.failure().then((error) => ending.abort(error));
      return { sandbox, manager };
    };
    const workers: Sandbox[] = [];
    while (workers.length < count) workers.push((await start()).sandbox);
    await use({ ...(await start()), workers, signal });
    return 0;
  } catch (error) {
    const cause: unknown = signal.aborted ? signal.reason : error;
    if (typeof cause === 'number') return cause;
    throw cause;
  }
}
