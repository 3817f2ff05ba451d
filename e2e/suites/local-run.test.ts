// `sluice run --local` on a cluster that already has an installation.
/** @module-tag own-manager */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { localConfiguration, standInDefinition, startManager, startSandbox } from '@sluice/sandbox';
import { test } from 'vitest';

import { connectApi } from '../harness/api.ts';
import { run, sluice } from '../harness/cli.ts';
import { KUEUE, job } from '../lib/objects.ts';

const admission = 'admissionregistration.k8s.io/v1';
const foreignWebhooks = {
  apiVersion: admission,
  kind: 'MutatingWebhookConfiguration',
  metadata: { name: 'kueue-mutating-webhook-configuration' },
  webhooks: [
    {
      name: 'foreign.kueue.x-k8s.io',
      admissionReviewVersions: ['v1'],
      sideEffects: 'None',
      clientConfig: { service: { namespace: 'kueue-system', name: 'kueue-webhook-service' } },
      rules: [{ apiGroups: ['batch'], apiVersions: ['v1'], resources: ['jobs'], operations: ['CREATE'] }],
    },
  ],
};

const installedKinds = [
  { apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition' },
  { apiVersion: admission, kind: 'MutatingWebhookConfiguration' },
  { apiVersion: admission, kind: 'ValidatingWebhookConfiguration' },
  { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRole' },
  { apiVersion: 'v1', kind: 'Service' },
  { apiVersion: 'v1', kind: 'Secret' },
];

test('a foreign installation is refused untouched, and replaced with --take-over', async ({
  expect,
  onTestFinished,
}) => {
  const workloads = standInDefinition({ apiVersion: KUEUE, kind: 'Workload', plural: 'workloads', namespaced: true });
  await using sandbox = await startSandbox({ controllers: false, definitions: [workloads] });
  const api = await connectApi(sandbox.kubeconfig);
  onTestFinished(api.close);
  await api.create(foreignWebhooks);
  const installed = () => Promise.all(installedKinds.map((kind) => api.list(kind)));
  const before = await installed();

  const config = join(sandbox.directory, 'config.json');
  writeFileSync(config, JSON.stringify(await localConfiguration(sandbox.directory)));
  const local = [...sluice, 'run', '--local'];
  const { status, stdout, stderr } = await run([...local, '--kubeconfig', sandbox.kubeconfig, '--config', config]);
  expect(status).toBe(1);
  expect(stdout + stderr).toContain('sluice-sandbox');
  expect(stdout + stderr).toContain(sandbox.server);
  expect(stderr).toContain('--take-over');
  expect(await installed()).toEqual(before);

  const usurper = await startManager(sandbox, { command: [...local, '--take-over'] });
  const queued = job('queued', 'main', { cpu: 1 });
  const created = await api.create({ ...queued, metadata: { ...queued.metadata, namespace: 'default' } });
  expect(created.spec.suspend).toBe(true);

  // The installation is now that of a local run, so the next one needs no permission.
  await usurper.stop('SIGTERM');
  await expect(startManager(sandbox, { name: 'successor', command: local })).resolves.toBeDefined();
});
