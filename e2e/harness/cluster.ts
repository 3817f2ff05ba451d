import { copyFileSync, mkdirSync } from 'node:fs';
import { basename, join } from 'node:path';

import { type Manager, type Sandbox, type Settings, startManager, startSandbox } from '@sluice/sandbox';
import type { SandboxOptions } from '@sluice/sandbox';

import { type Api, connectApi } from './api.ts';
import { repository, sluice } from './cli.ts';
import { applyManifests, forbidden, startInstalled, strictFlags } from './installation.ts';
import { definitionOf, type ThirdPartyKind } from './third-party.ts';

export interface ClusterOptions {
  /** The manager's Configuration. Only batch Jobs are integrated unless it says otherwise. */
  config?: Settings;
  /** The third-party kinds to install stand-in CRDs for. */
  crds?: ThirdPartyKind[];
  flags?: SandboxOptions['flags'];
  /** Further flags of `sluice run`. */
  managerFlags?: string[];
  /** Runs the manager with `--local`, as an administrator, rather than as an installation would. */
  local?: boolean;
  /** Installs and starts other programs, before the manager and the controllers. */
  beside?(sandbox: Sandbox, api: Api): Promise<void>;
}

/** What scenarios run against. Untagged scenarios use only `api` and `kubeconfig`, which is all that an existing cluster has. */
export interface Cluster {
  api: Api;
  kubeconfig: string;
  sandbox?: Sandbox;
  manager?: Manager;
  /** What the suite asks for and an existing cluster does not have. */
  lacks?: string;
  stop(): Promise<void>;
}

/** Large enough for every Pod that asks for no particular node. */
const largeNode = {
  name: 'roomy',
  resources: { cpu: 1e5, memory: '1000Ti', pods: 1e4, 'nvidia.com/gpu': 1e4, 'example.com/gpu': 1e4 },
};

/** A sandbox with no manager yet, and whose controllers have yet to start. */
export async function startControlPlane({ crds = [], flags }: ClusterOptions = {}) {
  const sandbox = await startSandbox({
    controllers: false,
    nodes: [largeNode],
    definitions: crds.map(definitionOf),
    flags: { ...flags, 'kube-apiserver': { ...strictFlags, ...flags?.['kube-apiserver'] } },
  });
  const api = await connectApi(sandbox.kubeconfig);
  async function stop() {
    const refusals = await forbidden(sandbox).finally(async () => {
      await api.close();
      await sandbox.stop();
    });
    const fix =
      'Grant it in packages/manager/src/install/rights.ts or in the adapter\'s rules, and run "npm run generate".';
    if (refusals.length > 0) throw new Error(`The manager lacks a right. ${fix}\n${refusals.join('\n')}`);
  }
  return { sandbox, api, stop, [Symbol.asyncDispose]: stop };
}

export async function startCluster(options: ClusterOptions): Promise<Cluster> {
  await using onFailure = new AsyncDisposableStack();
  const { sandbox, api, stop } = onFailure.use(await startControlPlane(options));
  await options.beside?.(sandbox, api);
  const settings = { integrations: { frameworks: ['batch/job'] }, ...options.config };
  const command = [...sluice, 'run', ...(options.managerFlags ?? [])];
  const manager = await (options.local
    ? startManager(sandbox, { command: [...command, '--local'], settings })
    : startInstalled(sandbox, { command, settings, beforeStart: (file) => applyManifests(api, file) }));
  sandbox.startControllers();
  onFailure.move();

  return {
    api,
    kubeconfig: sandbox.kubeconfig,
    sandbox,
    manager,
    stop,
  };
}

/** Copies the logs of a failed test file to where they outlast the sandbox, and returns that folder. */
export function saveLogs(sandbox: Sandbox, testFile: string, subfolder = ''): string {
  const directory = join(repository, 'e2e', 'logs', basename(testFile, '.test.ts'), subfolder);
  mkdirSync(directory, { recursive: true });
  for (const { name, log } of sandbox.components.values()) copyFileSync(log, join(directory, `${name}.log`));
  return directory;
}
