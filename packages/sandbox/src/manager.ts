import { writeFileSync } from 'node:fs';
import { join } from 'node:path';

import type { Component } from './processes/component.ts';
import { freePort } from './processes/ports.ts';
import { untilReady } from './processes/readiness.ts';
import type { Sandbox } from './sandbox.ts';

/** The fields of a Configuration file. */
export type Settings = Record<string, unknown> & { metrics?: object };

export interface ManagerOptions {
  /** Such as `['sluice', 'run', '--local']`. `--kubeconfig FILE --config FILE` is added. */
  command: readonly string[];
  settings?: Settings;
  /** Each manager of a sandbox needs a name of its own. */
  name?: string;
  /** By default the kubeconfig of the user `manager`. */
  kubeconfig?: string;
  signal?: AbortSignal;
  /** Runs before each start, once the Configuration is written. A manager without `--local` is installed here. */
  beforeStart?(configFile: string): Promise<void>;
}

export interface LocalConfiguration extends Settings {
  health: { healthProbeBindAddress: string };
  metrics: { bindAddress: string };
  webhook: { host: string; port: number; certDir: string };
  visibilityServer: { bindAddress: string; bindPort: number };
}

export interface Manager {
  readonly config: LocalConfiguration;
  readonly configFile: string;
  readonly process: Component;
  /** Starts the manager again after `stop`, with any changed settings, and waits until it is ready. */
  start(changes?: Settings): Promise<void>;
  stop(signal?: NodeJS.Signals): Promise<number | NodeJS.Signals>;
}

/** A Configuration whose servers listen on free ports of 127.0.0.1, and whose files go under `directory`. */
export async function localConfiguration(directory: string, settings: Settings = {}): Promise<LocalConfiguration> {
  return {
    apiVersion: 'config.kueue.x-k8s.io/v1beta2',
    kind: 'Configuration',
    namespace: 'kueue-system',
    leaderElection: { leaderElect: false },
    clientConnection: { qps: -1, burst: 1 },
    ...settings,
    health: { healthProbeBindAddress: `127.0.0.1:${await freePort()}` },
    metrics: { ...settings.metrics, bindAddress: `127.0.0.1:${await freePort()}` },
    webhook: { host: '127.0.0.1', port: await freePort(), certDir: join(directory, 'webhook-certs') },
    visibilityServer: { bindAddress: '127.0.0.1', bindPort: await freePort() },
  };
}

/** Starts a manager as a component of the sandbox, and waits until it is ready. */
export async function startManager(sandbox: Sandbox, options: ManagerOptions): Promise<Manager> {
  const { command, settings, name = 'manager', kubeconfig = sandbox.managerKubeconfig, signal } = options;
  const config = await localConfiguration(sandbox.directory, settings);
  const configFile = join(sandbox.directory, `${name}.json`);
  const configure = async (changes?: Settings): Promise<void> => {
    writeFileSync(configFile, JSON.stringify({ ...config, ...changes }, null, 2));
    await options.beforeStart?.(configFile);
  };
  const probe = async (): Promise<void> => {
    const url = `http://${config.health.healthProbeBindAddress}/readyz`;
    const response = await fetch(url, { signal: AbortSignal.timeout(5000) });
    const answer = await response.text();
    if (!response.ok) throw new Error(`/readyz answers ${response.status} ${answer}`);
  };

  await configure();
  const component = sandbox.launch(name, [...command, '--kubeconfig', kubeconfig, '--config', configFile]);
  await untilReady([component], probe, signal);
  return {
    config,
    configFile,
    process: component,
    async start(changes) {
      await configure(changes);
      component.start();
      await untilReady([component], probe);
    },
    stop: (stopSignal) => component.stop(stopSignal),
  };
}
