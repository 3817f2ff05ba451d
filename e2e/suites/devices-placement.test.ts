// Topology placement that counts devices, beside the real kube-scheduler, on a cluster that serves no DeviceTaintRules.
import assert from 'node:assert/strict';

import { FAILING, TRUE } from '../../packages/core/test/cel-cases.ts';
import { suite } from '../harness/suite.ts';
import { claiming, claimTemplate, deviceClass, exactly, slice } from '../lib/devices.ts';
import { job, pod } from '../lib/objects.ts';
import { assigned, landed, site } from '../lib/topology/cluster.ts';

const [GPU, PAIRED] = ['gpu.example.com', 'paired.example.com'];

const test = suite({
  config: {
    featureGates: { KueueDRADeviceFeasibility: true, KueueDRAIntegrationDeviceTaints: true },
    resources: { deviceClassMappings: [{ name: 'gpus', deviceClassNames: [GPU, PAIRED] }] },
  },
  // A sandbox does not usually make claims from templates.
  flags: {
    'kube-controller-manager': {
      controllers: 'job,namespace,garbagecollector,clusterrole-aggregation,resourceclaim-controller',
    },
  },
});

test('Pods are pinned only to nodes with free devices, and kube-scheduler binds them there', async ({ t }) => {
  await site(t, { 'b/r/a': 8, 'b/r/b': 8, 'b/r/c': 8 }, { quota: { cpu: 100, gpus: 100 } });
  function on(name, count) {
    const made = slice(t, name, Array(count).fill('fast'), { name });
    return { ...made, spec: { ...made.spec, allNodes: undefined, nodeName: t.name(name) } };
  }
  await t.create(deviceClass(GPU), on('b', 1), on('c', 2), claimTemplate('one', exactly(GPU, 1)));

  const bare = pod('stranger', undefined, { cpu: 1 });
  const nodeSelector = { 'kubernetes.io/hostname': t.name('c') };
  const stranger = await t.create({ ...bare, spec: { ...bare.spec, ...claiming('one'), nodeSelector } });
  await t.eventually(async () => assert.equal((await t.get(stranger)).status.phase, 'Running'));

  function wanting(name, pods) {
    const made = job(name, 'main', { cpu: 1 }, { pods });
    Object.assign(made.spec.template.spec, claiming('one'));
    return t.create(made);
  }
  await assigned(t, await wanting('first', 2), 'b:1 c:1');
  assert.equal(await landed(t, 'job-name=first', 2), 'b c');

  const second = await wanting('second', 1);
  await t.workloadReaches(second, 'QuotaReserved', 'False');
  await t.consistently(async () => assert.equal((await t.get(second)).spec.suspend, true));
  await t.delete(stranger);
  assert.equal(await landed(t, 'job-name=second', 1), 'c');
});

test("Pods are pinned only where their claim's constraint can be met", async ({ t }) => {
  await site(t, { 'b/r/a': 8, 'b/r/b': 8 }, { quota: { cpu: 100, gpus: 100 } });
  const driver = `${t.namespace}.example.com`;
  function on(name, models) {
    const made = slice(t, name, models, { name });
    return { ...made, spec: { ...made.spec, allNodes: undefined, nodeName: t.name(name) } };
  }
  const pair = claimTemplate('pair', exactly(PAIRED, 2));
  pair.spec.spec.devices.constraints = [{ matchAttribute: `${driver}/model` }];
  await t.create(deviceClass(PAIRED), on('a', ['fast', 'slow']), on('b', ['slow', 'slow']), pair);
  const made = job('paired', 'main', { cpu: 1 });
  Object.assign(made.spec.template.spec, claiming('pair'));
  await assigned(t, await t.create(made), 'b:1');
  assert.equal(await landed(t, 'job-name=paired', 1), 'b');
});

// The rules of a CRD have the functions that device selectors have.
test("the API server's CEL agrees with ours on which expressions are true, and which fail", async ({ t }) => {
  // Kubernetes 1.34 allows these only in rules that are stored already.
  const isKnown = (expression) => !/\.(slice|flatten|distinct|reverse|sort|sortBy|range)\(/.test(expression);
  const failing = FAILING.map(([expression]) => `[${expression}].size() == 1`).filter(isKnown);
  const rules = [...TRUE.filter(isKnown), ...failing];
  const validations = rules.map((rule, index) => ({ rule, message: `<${index}>` }));
  const group = `${t.namespace}.example.com`;
  const openAPIV3Schema = { type: 'object', 'x-kubernetes-validations': validations };
  const definition = await t.create({
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `probes.${group}` },
    spec: {
      group,
      scope: 'Cluster',
      names: { kind: 'Probe', plural: 'probes' },
      versions: [{ name: 'v1', served: true, storage: true, schema: { openAPIV3Schema } }],
    },
  });
  await t.reaches(definition, 'Established');
  await t.eventually(async () => {
    const probe = { apiVersion: `${group}/v1`, kind: 'Probe', metadata: { name: 'probe' } };
    const { message = '' } = await t.api.create(probe).catch((error) => error);
    assert.deepEqual(
      rules.filter((_, index) => message.includes(`<${index}>`)),
      failing,
    );
  }, 5);
});
