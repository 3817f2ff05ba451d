import { spawn } from 'node:child_process';
import { appendFileSync, closeSync, openSync, readFileSync } from 'node:fs';

interface ComponentOptions {
  name: string;
  command: readonly string[];
  log: string;
  env: NodeJS.ProcessEnv;
  onChange: () => void;
}

/** A program of the sandbox, in a process group of its own so that Ctrl-C reaches only the sandbox's owner. */
export class Component {
  readonly name: string;
  /** The file that its output goes to. */
  readonly log: string;
  /** Undefined while it is not running. */
  pid: number | undefined;
  /** Resolves when the present run ends, with its exit status or the signal that ended it. */
  ended: Promise<number | NodeJS.Signals> = Promise.resolve(0);
  readonly #options: ComponentOptions;

  constructor(options: ComponentOptions) {
    this.name = options.name;
    this.log = options.log;
    this.#options = options;
  }

  /** Starts the program, also after `stop`. `extraArguments` are for this run only. */
  start(extraArguments: readonly string[] = []): void {
    if (this.pid) throw new Error(`${this.name} is already running.`);
    const { command, env, onChange } = this.#options;
    const [program = '', ...args] = [...command, ...extraArguments];
    const output = openSync(this.log, 'a');
    const child = spawn(program, args, { env, stdio: ['ignore', output, output], detached: true });
    closeSync(output);
    this.pid = child.pid;
    onChange();
    this.ended = new Promise((resolve) => {
      child.on('error', (error) => {
        appendFileSync(this.log, `${error.message}\n`);
        resolve(127);
      });
      child.on('exit', (status, signal) => {
        this.signal('SIGKILL');
        this.pid = undefined;
        onChange();
        resolve(signal ?? status ?? 0);
      });
    });
  }

  /** Signals the program's whole process group. */
  signal(signal: NodeJS.Signals): void {
    try {
      if (this.pid) process.kill(-this.pid, signal);
    } catch {
      // The group has already ended.
    }
  }

  stop(signal: NodeJS.Signals = 'SIGKILL'): Promise<number | NodeJS.Signals> {
    this.signal(signal);
    return this.ended;
  }

  lastLines(count = 10): string {
    return readFileSync(this.log, 'utf8').trimEnd().split('\n').slice(-count).join('\n');
  }
}
