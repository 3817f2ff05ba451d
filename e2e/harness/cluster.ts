import { copyFileSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';

import { type Manager, type Sandbox, type Settings, startManager, startSandbox } from '@sluice/sandbox';
import type { SandboxOptions } from '@sluice/sandbox';

import { type Api, connectApi } from './api.ts';
import { sluice } from './cli.ts';
import { definitionOf, type ThirdPartyKind } from './third-party.ts';

export interface ClusterOptions {
  /** The manager's Configuration. Only batch Jobs are integrated unless it says otherwise. */
  config?: Settings;
  /** The third-party kinds to install stand-in CRDs for. */
  crds?: ThirdPartyKind[];
  flags?: SandboxOptions['flags'];
}

/**
 * What scenarios run against. Those with no tag use only `api` and `kubeconfig`, so any cluster that has Sluice
 * installed could stand here.
 */
export interface Cluster {
  api: Api;
  kubeconfig: string;
  sandbox: Sandbox;
  manager: Manager;
  saveLogs(directory: string): void;
  stop(): Promise<void>;
}

/** Room for every Pod that asks for no particular node. */
const roomyNode = {
  name: 'roomy',
  resources: { cpu: 1e5, memory: '1000Ti', pods: 1e4, 'nvidia.com/gpu': 1e4, 'example.com/gpu': 1e4 },
};

export async function startCluster({ config, crds = [], flags }: ClusterOptions): Promise<Cluster> {
  await using onFailure = new AsyncDisposableStack();
  const definitions = crds.map(definitionOf);
  const sandbox = onFailure.use(await startSandbox({ controllers: false, nodes: [roomyNode], definitions, flags }));
  const settings = { integrations: { frameworks: ['batch/job'] }, ...config };
  const manager = await startManager(sandbox, { command: [...sluice, 'run', '--local'], settings });
  sandbox.startControllers();
  const api = await connectApi(sandbox.kubeconfig);
  onFailure.defer(api.close);
  const resources = onFailure.move();

  return {
    api,
    kubeconfig: sandbox.kubeconfig,
    sandbox,
    manager,
    saveLogs(directory) {
      mkdirSync(directory, { recursive: true });
      for (const { name, log } of sandbox.components.values()) copyFileSync(log, join(directory, `${name}.log`));
    },
    stop: () => resources.disposeAsync(),
  };
}
