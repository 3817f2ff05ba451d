// Sluice among other webhooks, such as a policy engine that chooses the queue.
/** @module-tag own-manager */
import { createAuthority, issueCertificate, serveWebhooks, silentLog } from '@sluice/kube';

import { suite } from '../harness/suite.ts';
import { key } from '../lib/jobs/builders.ts';
import { gatesOf } from '../lib/jobs/steps.ts';
import { job, pod } from '../lib/objects.ts';

const test = suite({ config: { integrations: { frameworks: ['batch/job', 'pod'] } } });

const labelled = ({ object }) => ({
  object: { ...object, metadata: { ...object.metadata, labels: { [key('queue-name')]: 'main' } } },
});

test('what a later webhook puts in a queue is held', async ({ t, expect, onTestFinished }) => {
  const host = '127.0.0.1';
  const authority = await createAuthority();
  const certificate = await issueCertificate(authority, { hosts: [host] });
  const server = await serveWebhooks({ host, port: 0, certificate, handlers: { '/': labelled }, log: silentLog });
  onTestFinished(() => server.close());
  const webhook = {
    name: 'policy.example.com',
    clientConfig: { url: `https://${host}:${server.port}/`, caBundle: btoa(authority.cert) },
    rules: [{ apiGroups: ['', 'batch'], apiVersions: ['v1'], resources: ['pods', 'jobs'], operations: ['CREATE'] }],
    objectSelector: { matchLabels: { routed: 'yes' } },
    admissionReviewVersions: ['v1'],
    sideEffects: 'None',
  };
  // Configurations are called in the order of their names.
  await t.create({
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind: 'MutatingWebhookConfiguration',
    metadata: { name: 'zz-policy' },
    webhooks: [webhook],
  });

  let attempts = 0;
  const routed = (make) =>
    t.eventually(async () => {
      const created = await t.create(make(`try-${attempts++}`, undefined, { cpu: 1 }, { labels: { routed: 'yes' } }));
      expect(created.metadata.labels[key('queue-name')]).toBe('main');
      return created;
    });
  expect.soft((await routed(job)).spec.suspend).toBe(true);
  expect(gatesOf(await routed(pod))).toContain(key('admission'));
});
