// What `sluice plan` refuses, against what the API server refuses.
import { standInDefinition } from '@sluice/sandbox';

import { suite } from '../harness/suite.ts';
import { attempt } from '../lib/command-line.ts';
import { flavor, job, localQueue } from '../lib/objects.ts';

const test = suite();

const object = (apiVersion, kind, spec, name = 'x') => ({ apiVersion, kind, metadata: { name }, spec });
const planOf = (t, manifest) => attempt(t, 'plan -f -', { input: JSON.stringify(manifest) });

test('plan refuses what kubectl apply refuses', async ({ t, expect }) => {
  await t.queue({ cpu: 2 });
  const apiVersion = `${t.namespace}.example.com/v1`;
  const definition = standInDefinition({ apiVersion, kind: 'Thing', plural: 'things', namespaced: true });
  const spec = { type: 'object', properties: { replicas: { type: 'integer' } } };
  definition.spec.versions[0].schema.openAPIV3Schema = { type: 'object', properties: { spec } };
  await t.create(definition);
  const misspelt = job('j', 'main', { cpu: 1 });
  misspelt.spec.template.spec.nodeSelectors = { a: 'b' };
  const unknown = object(apiVersion, 'Thing', { replica: 2 });
  await t.eventually(async () => expect((await planOf(t, unknown)).stdout).toMatch(/spec.replica: unknown field/));

  for (const [manifest, cause] of [
    [job('j', 'main', { cpu: 1 })],
    [object(apiVersion, 'Thing', { replicas: 2 })],
    [unknown, /Did you mean replicas/],
    [misspelt, /nodeSelectors: unknown field/],
    [object(apiVersion, 'Other', {}), /the cluster serves no Other/],
    [object('absent.example.com/v1', 'Thing', {}), /the cluster serves no Thing/],
    [localQueue('main', 'another'), /clusterQueue is immutable/],
    [{ ...flavor(t.name('f')), spec: { topologyName: 't' } }, /needs at least one of nodeLabels/],
  ]) {
    const apply = t.kubectl(['apply', '--dry-run=server', '--validate=strict', '--filename=-'], manifest);
    const isAccepted = await apply.then(Boolean, () => false);
    const { status, stdout } = await planOf(t, manifest);
    expect(stdout).toMatch(cause ?? /Nothing was written/);
    expect([status, isAccepted]).toEqual(cause ? [1, false] : [0, true]);
  }
});

test('plan looks up what a snapshot does not hold', async ({ t, expect }) => {
  const [apiVersion, kind, name] = ['kueue.x-k8s.io/v1beta2', 'ProvisioningRequestConfig', t.name('config')];
  const parameters = { apiGroup: 'kueue.x-k8s.io', kind, name };
  const check = object(apiVersion, 'AdmissionCheck', {
    controllerName: 'kueue.x-k8s.io/provisioning-request',
    parameters,
  });
  expect(await planOf(t, check)).toMatchObject({ status: 1, stdout: expect.stringContaining(`no ${kind} ${name}`) });
  await t.create(object(apiVersion, kind, { provisioningClassName: 'any' }, name));
  expect(await planOf(t, check)).toMatchObject({ status: 0 });
});
