import { type ChildProcessByStdio, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdirSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Writable } from 'node:stream';
import { fileURLToPath } from 'node:url';

import { Component } from './component.ts';
import { endOf, type SandboxError } from './readiness.ts';

/** Owns a temporary directory and the processes that work in it. None of them outlives this process. */
export class Supervisor {
  readonly directory = join(tmpdir(), `sluice-sandbox-${randomBytes(6).toString('hex')}`);
  readonly components = new Map<string, Component>();
  readonly #env: NodeJS.ProcessEnv;
  readonly #cleaner: ChildProcessByStdio<Writable, null, null>;
  readonly #cleaned: Promise<unknown>;
  #closing = false;

  constructor(env: NodeJS.ProcessEnv) {
    this.#env = { ...env, TMPDIR: this.directory };
    const cleaner = fileURLToPath(new URL('cleaner.js', import.meta.url));
    this.#cleaner = spawn(process.execPath, [cleaner, this.directory], {
      stdio: ['pipe', 'ignore', 'ignore'],
      env: { ...process.env, NODE_OPTIONS: '' },
      detached: true,
    });
    this.#cleaner.stdin.on('error', () => {});
    this.#cleaned = new Promise((resolve) => this.#cleaner.on('exit', resolve));
    mkdirSync(this.directory, { mode: 0o700 });
  }

  launch(name: string, command: readonly string[]): Component {
    if (this.#closing) throw new Error(`${name} cannot start, because the sandbox has stopped.`);
    if (this.components.has(name)) throw new Error(`The sandbox already has a component named ${name}.`);
    const log = join(this.directory, `${name}.log`);
    const component = new Component({ name, command, log, env: this.#env, onChange: () => this.#tellCleaner() });
    this.components.set(name, component);
    component.start();
    return component;
  }

  failure(): Promise<SandboxError> {
    return new Promise((resolve) => {
      for (const component of this.components.values()) {
        if (component.pid) void component.ended.then(() => this.#closing || resolve(endOf(component)));
      }
    });
  }

  async close(): Promise<void> {
    this.#closing = true;
    await Promise.all([...this.components.values()].map((component) => component.stop()));
    this.#cleaner.stdin.end();
    await this.#cleaned;
  }

  #tellCleaner(): void {
    const groups = [...this.components.values()].flatMap(({ pid }) => pid ?? []);
    this.#cleaner.stdin.write(`${groups.join(' ')}\n`);
  }
}
