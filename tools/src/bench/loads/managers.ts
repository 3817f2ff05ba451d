// The managers that the loads can run against.
import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseDocuments } from '@sluice/api';
import type { KubeObject } from '@sluice/kube';
import { startManager, type Manager, type Sandbox } from '@sluice/sandbox';
import { providePrograms } from '@sluice/sandbox/toolchain';
import { ROOT, run } from '../../release/workspace.ts';

type LocalConfiguration = Manager['config'];
export type ManagerUnderTest = (sandbox: Sandbox, ownSettings?: object) => Promise<Manager>;

/** Kueue's tuned form has more workers than its defaults. The sandbox turns the client's rate limit off for both. */
const settings = {
  integrations: { frameworks: ['batch/job'] },
  controller: {
    groupKindConcurrency: {
      'Job.batch': 16,
      'Workload.kueue.x-k8s.io': 16,
      'LocalQueue.kueue.x-k8s.io': 5,
      'ClusterQueue.kueue.x-k8s.io': 5,
    },
  },
};

const BUNDLE = join(ROOT, 'node_modules', '.cache', 'sluice-bench');
let isBuilt = false;

/** The built command, since stripping types at start-up would cost time and memory that users never pay. */
export function builtCommand(): string[] {
  if (!isBuilt) run(process.execPath, 'tools/src/release/bundle.ts', BUNDLE);
  isBuilt = true;
  return [process.execPath, join(BUNDLE, 'node_modules/@sluice/cli/bin/sluice.js')];
}

export const sluice: ManagerUnderTest = (sandbox, ownSettings) =>
  startManager(sandbox, { command: [...builtCommand(), 'run', '--local'], settings: { ...settings, ...ownSettings } });

/** Records in the database of a URL, or else in a file. */
export const recordingSluice =
  (url: string | undefined): ManagerUnderTest =>
  (sandbox, ownSettings) =>
    startManager(sandbox, {
      command: [...builtCommand(), 'run', '--local', `--history=${url ?? join(sandbox.directory, 'history.db')}`],
      settings: { ...settings, ...ownSettings },
    });

interface Installed extends KubeObject {
  spec?: { versions?: { name: string }[]; version?: string; service?: { port: number }; conversion?: unknown };
  webhooks?: { clientConfig: { service: { port: number } } }[];
}

/** What `config/default` installs, pointed at this machine. Converting to v1beta1 too would slow an older build unfairly. */
async function manifestsOf(directory: string, { webhook, visibilityServer }: LocalConfiguration): Promise<object[]> {
  const env = { ...process.env, PATH: await providePrograms(['kubectl']) };
  const base = join(directory, 'config', 'default');
  const text = execFileSync('kubectl', ['kustomize', base], { env, encoding: 'utf8', maxBuffer: Infinity });
  return (parseDocuments(text, base) as Installed[]).flatMap((object): object[] => {
    const { kind, spec, webhooks = [] } = object;
    if (kind === 'Deployment' || kind === 'Namespace' || spec?.version === 'v1beta1') return [];
    if (kind === 'Service') return [{ ...object, spec: { type: 'ExternalName', externalName: 'localhost' } }];
    if (spec?.service) spec.service.port = visibilityServer.bindPort;
    if (spec?.versions) spec.versions = spec.versions.filter(({ name }) => name !== 'v1beta1');
    for (const { clientConfig } of webhooks) clientConfig.service.port = webhook.port;
    return [object];
  });
}

/** In a Pod, the kubelet would mount the Secret that Kueue fills. */
async function mountCertificate({ client }: Sandbox, directory: string): Promise<void> {
  const type = { apiVersion: 'v1', kind: 'Secret', plural: 'secrets', namespaced: true };
  const secret = { namespace: 'kueue-system', name: 'kueue-webhook-server-cert' };
  let files: Record<string, string> | undefined;
  while (!(files = (await client.get<{ data?: Record<string, string> }>(type, secret))?.data)) await sleep(100);
  mkdirSync(directory, { recursive: true });
  for (const name of ['tls.key', 'tls.crt']) writeFileSync(join(directory, name), Buffer.from(files[name]!, 'base64'));
}

/** A checkout of Kueue in which `bin/manager` has been built. */
export const kueueIn =
  (directory: string): ManagerUnderTest =>
  (sandbox, ownSettings) => {
    let isInstalled = false;
    async function beforeStart(configFile: string): Promise<void> {
      if (isInstalled) return;
      isInstalled = true;
      const config = JSON.parse(readFileSync(configFile, 'utf8')) as LocalConfiguration;
      const input = JSON.stringify({ apiVersion: 'v1', kind: 'List', items: await manifestsOf(directory, config) });
      const env = { ...process.env, PATH: await providePrograms(['kubectl']) };
      execFileSync('kubectl', ['create', '--kubeconfig', sandbox.kubeconfig, '--filename', '-'], { env, input });
      void mountCertificate(sandbox, config.webhook.certDir);
    }
    const command = [join(directory, 'bin', 'manager'), '--zap-log-level=error'];
    return startManager(sandbox, { command, settings: { ...settings, ...ownSettings }, beforeStart });
  };
