import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { createAuthority, issueCertificate } from '@sluice/kube';

type CertificateFiles = Record<'ca' | 'cert' | 'key', string>;

/** The paths of the files by which a control plane and its users know each other. */
export interface Credentials {
  serving: CertificateFiles;
  /** What the API server shows to an aggregated API. Kubernetes demands a separate authority for it. */
  frontProxy: CertificateFiles;
  tokens: string;
  kubeconfig: string;
  managerKubeconfig: string;
}

export async function writeCredentials(directory: string, server: string): Promise<Credentials> {
  function write(name: string, text: string): string {
    writeFileSync(join(directory, name), text, { mode: 0o600 });
    return join(directory, name);
  }

  async function certify(name: string, hosts: string[]): Promise<CertificateFiles & { authority: string }> {
    const authority = await createAuthority({ name: `${name}-ca` });
    const { cert, key } = await issueCertificate(authority, { name, hosts });
    return {
      authority: authority.cert,
      ca: write(`${name}-ca.crt`, authority.cert),
      cert: write(`${name}.crt`, cert),
      key: write(`${name}.key`, key),
    };
  }

  const serving = await certify('apiserver', ['127.0.0.1', 'localhost']);
  const tokens = { admin: randomUUID(), manager: randomUUID() };
  const users = Object.entries(tokens).map(([user, token]) => `${token},${user},${user},system:masters\n`);
  return {
    serving,
    frontProxy: await certify('front-proxy', []),
    tokens: write('tokens.csv', users.join('')),
    kubeconfig: write('kubeconfig', kubeconfigOf(server, serving.authority, tokens.admin)),
    managerKubeconfig: write('manager.kubeconfig', kubeconfigOf(server, serving.authority, tokens.manager)),
  };
}

function kubeconfigOf(server: string, authority: string, token: string): string {
  const name = 'sluice-sandbox';
  return JSON.stringify({
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': name,
    clusters: [{ name, cluster: { server, 'certificate-authority-data': Buffer.from(authority).toString('base64') } }],
    users: [{ name, user: { token } }],
    contexts: [{ name, context: { cluster: name, user: name } }],
  });
}
