import { spawn } from 'node:child_process';
import { isatty } from 'node:tty';

import { systemClock } from '../runtime/clock.ts';
import type { Cluster, Exec } from './entries.ts';
import { Fields, isMapping } from './fields.ts';
import { pemOf } from './tls.ts';

/** A credential that a plugin or an identity provider has issued. */
export interface Issued {
  token?: string | undefined;
  cert?: string | undefined;
  key?: string | undefined;
  /** In milliseconds since the epoch. */
  expiresAt: number;
}

export interface PluginLimits {
  /** It does not hold for a plugin that may be asking at the terminal. */
  timeoutMs: number;
  signal: AbortSignal;
}

const mostOutputBytes = 1024 * 1024;

/** Runs a kubeconfig's exec plugin, by the protocol `client.authentication.k8s.io`. */
export async function runPlugin(exec: Exec, cluster: Cluster, { timeoutMs, signal }: PluginLimits): Promise<Issued> {
  const { apiVersion, command, interactiveMode, provideClusterInfo } = exec;
  if (!command) throw new Error('its exec plugin has no command');
  const interactive = interactiveMode !== 'Never' && isatty(0);
  if (interactiveMode === 'Always' && !interactive) {
    throw new Error('its exec plugin has interactiveMode Always, and standard input is not a terminal');
  }
  const spec = { interactive, cluster: provideClusterInfo ? await clusterInfo(cluster) : undefined };
  const info = JSON.stringify({ apiVersion, kind: 'ExecCredential', spec });
  const limits = { signal, timeoutMs: interactive ? Infinity : timeoutMs };
  return issuedIn(await outputOf(exec, info, interactive, limits), apiVersion);
}

async function clusterInfo(cluster: Cluster): Promise<object> {
  return {
    server: cluster.server,
    'tls-server-name': cluster.tlsServerName,
    'insecure-skip-tls-verify': cluster.skipTlsVerify || undefined,
    'certificate-authority-data': (await pemOf(cluster.caFile, cluster.caData))?.toString('base64'),
    'proxy-url': cluster.proxyUrl,
    'disable-compression': cluster.disableCompression || undefined,
    config: cluster.execConfig ?? null,
  };
}

function outputOf(exec: Exec, info: string, interactive: boolean, limits: PluginLimits): Promise<string> {
  const { command, args, env, installHint } = exec;
  const { promise, resolve, reject } = Promise.withResolvers<string>();
  const child = spawn(command, args, {
    env: { ...process.env, ...env, KUBERNETES_EXEC_INFO: info },
    stdio: [interactive ? 'inherit' : 'ignore', 'pipe', 'inherit'],
    signal: limits.signal,
    killSignal: 'SIGKILL',
  });
  function fail(cause: string): void {
    reject(new Error(`its exec plugin ${command} ${cause}`));
    child.kill('SIGKILL');
    // A process that the plugin started may hold the pipe open.
    child.stdout.destroy();
  }
  const chunks: Buffer[] = [];
  let bytes = 0;
  child.stdout.on('data', (chunk: Buffer) => {
    chunks.push(chunk);
    if ((bytes += chunk.length) > mostOutputBytes) fail('printed more than 1 MiB');
  });
  child.on('error', ({ code, message }: NodeJS.ErrnoException) =>
    fail(code === 'ENOENT' ? `was not found${installHint ? `. ${installHint}` : ''}` : `cannot run: ${message}`),
  );
  child.on('close', (code, signal) =>
    code === 0 ? resolve(Buffer.concat(chunks).toString()) : fail(`ended with ${signal ?? `exit code ${code}`}`),
  );
  const cancel = systemClock.after(limits.timeoutMs, () => fail(`did not end within ${limits.timeoutMs / 1000}s`));
  return promise.finally(cancel);
}

async function issuedIn(output: string, apiVersion: string | undefined): Promise<Issued> {
  // kubectl takes YAML too. The parser's messages are not shown, since they quote the credential.
  const document = (await import('yaml')).parseDocument(output, { uniqueKeys: false });
  const answer: unknown = document.errors.length === 0 && document.toJS();
  if (!isMapping(answer)) throw new Error('its exec plugin did not print JSON');
  if (answer.apiVersion && answer.apiVersion !== apiVersion) {
    throw new Error(`its exec plugin did not answer in the apiVersion that the kubeconfig names, ${apiVersion}`);
  }
  const status = new Fields(answer.status, "its exec plugin's status");
  const [token, cert, key] = ['token', 'clientCertificateData', 'clientKeyData'].map((field) => status.text(field));
  if (!cert !== !key || !(token || cert)) {
    throw new Error('its exec plugin must print a token, or a certificate and its key');
  }
  const expiry = status.text('expirationTimestamp');
  const expiresAt = expiry ? Date.parse(expiry) : Infinity;
  if (Number.isNaN(expiresAt)) throw new Error('its exec plugin printed an expirationTimestamp that is not a time');
  return { token, cert, key, expiresAt };
}
