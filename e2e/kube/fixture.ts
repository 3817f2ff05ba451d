import { randomUUID } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';

import { Client, connect, systemClock } from '@sluice/kube';
import { test as base, inject } from 'vitest';

import { startProxy } from './proxy.ts';

export const configMaps = { apiVersion: 'v1', kind: 'ConfigMap', plural: 'configmaps', namespaced: true };
const namespaces = { apiVersion: 'v1', kind: 'Namespace', plural: 'namespaces', namespaced: false };

/** Each test has a namespace. `admin` reaches the API server directly, and `parts.client` through `proxy`. */
export const test = base.extend({
  async t({ onTestFinished }, use) {
    const kubeconfig = inject('kubeconfig');
    const namespace = `kube-${randomUUID().slice(0, 8)}`;
    const direct = await connect({ kubeconfig });
    const admin = new Client(direct);
    await admin.create(namespaces, { metadata: { name: namespace } });

    const proxy = await startProxy(kubeconfig);
    const detour = `${kubeconfig}.${namespace}`;
    writeFileSync(detour, readFileSync(kubeconfig, 'utf8').replace(direct.server, proxy.server));
    const proxied = await connect({ kubeconfig: detour });
    onTestFinished(async () => {
      await Promise.all([direct.close(), proxied.close()]);
      proxy.close();
    });

    const logged = [];
    const note = (message) => void logged.push(message);
    const log = { debug() {}, info: note, warn: note, error: note };
    const ref = (name) => ({ namespace, name });
    await use({
      namespace,
      admin,
      proxy,
      detour,
      logged,
      parts: { client: new Client(proxied), clock: systemClock, random: Math.random, log },
      ref,
      put: (name, data = {}) => admin.apply(configMaps, { metadata: ref(name), data }, { fieldManager: 'test' }),
      dataOf: async (name) => (await admin.get(configMaps, ref(name)))?.data,
    });
  },
});
