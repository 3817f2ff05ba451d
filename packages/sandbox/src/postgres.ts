import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';

import type { Component } from './processes/component.ts';
import { freePort } from './processes/ports.ts';
import { untilReady } from './processes/readiness.ts';
import { Supervisor } from './processes/supervisor.ts';
import { providePrograms } from './toolchain/index.js';

export interface Postgres extends AsyncDisposable {
  /** Of the database `postgres`, which needs no password. */
  readonly url: string;
  readonly process: Component;
  /** Starts the server again after `stop`, and waits until it is ready. */
  start(): Promise<void>;
  /** Stops it without a checkpoint, as a crash would. */
  stop(): Promise<unknown>;
}

/** PostgreSQL refuses to run as root. In a user namespace it has another ID, and can still read root's own cache. */
const AS_USER = process.getuid?.() === 0 ? ['unshare', '--user', '--map-user=65534', '--map-group=65534'] : [];

/** A PostgreSQL server on 127.0.0.1, whose files are removed with it. */
export async function startPostgres(): Promise<Postgres> {
  const env = { ...process.env, PATH: await providePrograms(['postgres']) };
  const run = ([program = '', ...args]: string[]): Promise<unknown> => promisify(execFile)(program, args, { env });
  const supervisor = new Supervisor(env);
  await using onFailure = new AsyncDisposableStack();
  onFailure.defer(() => supervisor.close());

  const [data, port] = [join(supervisor.directory, 'data'), `${await freePort()}`];
  await run([
    ...AS_USER,
    'initdb',
    '-D',
    data,
    '-U',
    'sluice',
    '--auth=trust',
    '--no-sync',
    '--no-locale',
    '-E',
    'UTF8',
  ]);
  const server = supervisor.launch('postgres', [
    ...AS_USER,
    'postgres',
    '-D',
    data,
    '-h',
    '127.0.0.1',
    '-p',
    port,
    '-k',
    '',
  ]);
  const ready = (): Promise<void> => untilReady([server], () => run(['pg_isready', '-h', '127.0.0.1', '-p', port]));
  await ready();
  onFailure.move();
  const stop = (): Promise<unknown> => server.stop('SIGQUIT');
  return {
    url: `postgres://sluice@127.0.0.1:${port}/postgres`,
    process: server,
    start: () => (server.start(), ready()),
    stop,
    [Symbol.asyncDispose]: () => stop().then(() => supervisor.close()),
  };
}
