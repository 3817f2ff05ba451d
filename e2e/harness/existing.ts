// A cluster that has Sluice installed already, such as the one that `npm run e2e:kind` makes.
import { parseConfiguration } from '@sluice/api';

import { KUEUE } from '../lib/objects.ts';
import { type Api, connectApi } from './api.ts';
import type { Cluster, ClusterOptions } from './cluster.ts';
import type { Scenario } from './scenario.ts';
import { definitionOf } from './third-party.ts';

export const existingKubeconfig = process.env.SLUICE_E2E_KUBECONFIG;

async function whatItLacks(api: Api, { config = {}, crds = [], flags }: ClusterOptions) {
  const { integrations = {}, ...settings } = config;
  const { frameworks = [], ...more } = integrations;
  if (flags || Object.keys({ ...settings, ...more }).length > 0) return 'a manager with settings of its own';

  const metadata = { namespace: 'kueue-system', name: 'kueue-manager-config' };
  const stored = await api.get({ apiVersion: 'v1', kind: 'ConfigMap', metadata });
  if (!stored) throw new Error(`${existingKubeconfig}: Sluice is not installed in kueue-system.`);
  const enabled = parseConfiguration(stored.data['controller_manager_config.yaml'], metadata.name).integrations;
  const off = frameworks.find((name) => !enabled.frameworks.includes(name));
  if (off) return `the integration ${off}`;
  for (const plural of crds) if (!(await api.get(definitionOf(plural)))) return `the CRD of ${plural}`;
  return undefined;
}

export async function joinCluster(kubeconfig: string, options: ClusterOptions): Promise<Cluster> {
  const api = await connectApi(kubeconfig);
  return { api, kubeconfig, lacks: await whatItLacks(api, options), stop: api.close };
}

/** Removes a scenario's namespace, and the cluster-scoped objects that are named after it. */
export async function cleanUp(api: Api, namespace: string) {
  await api.delete({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } });
  const { resources } = await api.request('GET', `/apis/${KUEUE}`);
  const types = resources
    .filter(({ name, namespaced }) => !namespaced && !name.includes('/'))
    .map(({ kind }) => ({ apiVersion: KUEUE, kind }));
  const others = [
    { apiVersion: 'scheduling.k8s.io/v1', kind: 'PriorityClass' },
    { apiVersion: 'node.k8s.io/v1', kind: 'RuntimeClass' },
    { apiVersion: 'v1', kind: 'Namespace' },
  ];
  for (const type of [...types, ...others]) {
    for (const object of await api.list(type)) {
      if (object.metadata.name.startsWith(`${namespace}-`)) await api.delete(object);
    }
  }
}

/** A scenario that skips its test, tagged or not, rather than play the kubelet or the manager of a real cluster. */
export function withoutSandbox(t: Scenario, skip: (note: string) => never): Scenario {
  const needsNodes = () => skip('It needs simulated nodes.');
  const needsManager = () => skip('It needs a manager of its own.');
  const create = t.create.bind(t);
  return Object.assign(t, {
    create: (...objects) => (objects.some(({ kind }) => kind === 'Node') ? needsNodes() : create(...objects)),
    running: needsNodes,
    setPodState: needsNodes,
    metrics: needsManager,
  });
}
