// Kueue's CRD, and that of earlier releases, records an owner for each field where Sluice's records one for a whole object.
import { customResourceDefinitions } from '@sluice/api';
import { definitions } from '@sluice/kube';

import { test } from './fixture.ts';

const ours = customResourceDefinitions().find(({ spec }) => spec.names.kind === 'Workload');

function definitionOf(group, isAtomic) {
  const copy = structuredClone(ours);
  const { properties } = copy.spec.versions[0].schema.openAPIV3Schema;
  const granular = (key, value) => (key === 'x-kubernetes-map-type' ? undefined : value);
  if (!isAtomic) properties.status = JSON.parse(JSON.stringify(properties.status, granular));
  // Shows when the server has taken up this schema.
  properties.spec.properties.priority.default = Number(isAtomic);
  return {
    metadata: { name: `workloads.${group}` },
    spec: { ...copy.spec, group, names: { ...copy.spec.names, shortNames: [] } },
  };
}

const condition = (type, status) => ({
  type,
  status,
  reason: 'Tested',
  message: '',
  lastTransitionTime: '2026-01-01T00:00:00Z',
});
const admitted = {
  admission: { clusterQueue: 'a', podSetAssignments: [{ name: 'main', count: 1, flavors: { cpu: 'default' } }] },
  conditions: [condition('QuotaReserved', 'True'), condition('Admitted', 'True')],
  resourceRequests: [{ name: 'main', resources: { cpu: '1' } }],
};

test.for([
  { name: 'to', atomic: [false, true] },
  { name: 'from', atomic: [true, false] },
])("after a move $name Sluice's CRD, an apply still removes what it leaves out", async ({ atomic }, { t, expect }) => {
  const group = `${t.namespace}.example.com`;
  const type = { apiVersion: `${group}/v1beta2`, kind: 'Workload', plural: 'workloads', namespaced: true };
  const create = (name, dryRun) =>
    t.admin.create(type, { metadata: t.ref(name), spec: { podSets: [{ template: {} }] } }, { dryRun });
  async function install(isAtomic) {
    await t.admin.apply(definitions, definitionOf(group, isAtomic), { fieldManager: 'test' });
    await expect.poll(async () => (await create('probe', true)).spec.priority).toBe(Number(isAtomic));
  }
  const apply = (name, status, fieldManager = 'kueue-admission') =>
    t.admin.apply(type, { metadata: t.ref(name), status }, { fieldManager, subresource: 'status' });

  await install(atomic[0]);
  for (const name of ['at-once', 'later']) {
    await create(name);
    await apply(name, admitted);
    await apply(name, { conditions: [condition('Other', 'True')] }, 'other');
  }
  await install(atomic[1]);
  await apply('later', admitted);
  for (const name of ['at-once', 'later']) {
    const { status } = await apply(name, { conditions: [condition('QuotaReserved', 'False')] });
    expect(status).toEqual({ conditions: [condition('QuotaReserved', 'False'), condition('Other', 'True')] });
  }
});
