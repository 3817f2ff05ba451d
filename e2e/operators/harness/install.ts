// Installs an operator's manifests on a sandbox, for a program that runs on 127.0.0.1 in place of its Deployment.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { createAuthority, issueCertificate } from '@sluice/kube';
import type { Sandbox } from '@sluice/sandbox';

import type { Api } from '../../harness/api.ts';
import { kubectl } from '../../harness/cli.ts';
import { onLoopback } from '../../harness/installation.ts';
import { mapValues } from '../../lib/jobs/builders.ts';

const base64 = (text) => Buffer.from(text).toString('base64');

/** kubectl reads megabytes of YAML far faster than a library does. */
async function readManifests(sandbox: Sandbox, file: string) {
  const unchanged = ['patch', '--local', '--type=merge', '--patch={}', `--filename=${file}`];
  const lines = await kubectl(sandbox.kubeconfig, [...unchanged, '--output=jsonpath={@}{"\\n"}']);
  return lines
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
}

/** The files of a webhook's certificate, as its Secret holds them. */
async function certify(services) {
  const hosts = services.map(({ metadata }) => `${metadata.name}.${metadata.namespace}.svc`);
  const authority = await createAuthority();
  const { cert, key } = await issueCertificate(authority, { hosts });
  return { 'ca.crt': authority.cert, 'ca.key': authority.key, 'tls.crt': cert, 'tls.key': key };
}

export async function install(sandbox: Sandbox, api: Api, file: string, webhook: { port: number; certDir: string }) {
  const objects = await readManifests(sandbox, file);
  const all = (pattern) => objects.filter(({ kind }) => pattern.test(kind));
  const certificate = await certify(all(/^Service$/));
  mkdirSync(webhook.certDir, { recursive: true });
  for (const [name, text] of Object.entries(certificate)) writeFileSync(join(webhook.certDir, name), text);

  const configurations = all(/WebhookConfiguration$/);
  for (const { clientConfig } of configurations.flatMap(({ webhooks }) => webhooks)) {
    clientConfig.service.port = webhook.port;
    clientConfig.caBundle = base64(certificate['ca.crt']);
  }
  // An operator that renews its own certificate keeps a valid one that it finds in its Secret.
  const secrets = all(/^Secret$/).map((secret) => ({ ...secret, data: mapValues(certificate, base64) }));

  for (const definition of all(/^CustomResourceDefinition$/)) await sandbox.define(definition);
  for (const object of [...all(/^Namespace$/), ...secrets, ...all(/^Service$/).map(onLoopback), ...configurations]) {
    await api.apply(object);
  }
}
