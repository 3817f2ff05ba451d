import { createAuthority, issueCertificate, serveWebhooks } from '@sluice/kube';

import { configMaps, test } from './fixture.ts';

const configurations = {
  apiVersion: 'admissionregistration.k8s.io/v1',
  kind: 'MutatingWebhookConfiguration',
  plural: 'mutatingwebhookconfigurations',
  namespaced: false,
};

function review({ object }) {
  if (object.data.refuse) return { refusal: { code: 422, message: 'data.refuse: Forbidden' } };
  const { gone: _, ...data } = object.data;
  return { object: { ...object, metadata: { ...object.metadata, labels: { 'example.com/seen': 'yes' } }, data } };
}

test('the API server trusts our authority, and takes our changes and refusals', async ({
  t,
  expect,
  onTestFinished,
}) => {
  const host = '127.0.0.1';
  const authority = await createAuthority();
  const certificate = await issueCertificate(authority, { hosts: [host] });
  const server = await serveWebhooks({ host, port: 0, certificate, handlers: { '/hook': review }, log: t.parts.log });
  onTestFinished(() => server.close());
  const webhook = {
    name: 'hook.example.com',
    clientConfig: { url: `https://${host}:${server.port}/hook`, caBundle: btoa(authority.cert) },
    rules: [{ apiGroups: [''], apiVersions: ['v1'], resources: ['configmaps'], operations: ['CREATE'] }],
    namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': t.namespace } },
    admissionReviewVersions: ['v1'],
    sideEffects: 'None',
  };
  await t.admin.create(configurations, { metadata: { name: t.namespace }, webhooks: [webhook] });

  const metadata = { ...t.ref('a'), labels: { 'example.com/old': 'yes' } };
  const create = (data) => t.admin.create(configMaps, { metadata, data }, { dryRun: true });
  const outcome = () => create({ gone: '1', kept: '€' }).then(({ metadata, data }) => [metadata.labels, data]);
  await expect.poll(outcome).toEqual([{ 'example.com/seen': 'yes' }, { kept: '€' }]);
  const message = expect.stringContaining('data.refuse: Forbidden');
  await expect(create({ refuse: '1' })).rejects.toMatchObject({ status: 422, message });
});
