// How each operator's program is run outside a Pod.
import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { freePort } from '@sluice/sandbox';

import type { Api } from '../../harness/api.ts';
import { mountSecret } from './install.ts';
import { startRayDashboard } from './ray-dashboard.ts';

export interface Context {
  api: Api;
  /** The operator's own temporary folder. */
  directory: string;
  webhook: { host: string; port: number; certDir: string };
  /** Starts the program, and waits for `path` at `health` to answer. */
  run: (options: { name?: string; health: string; path?: string; args: string[]; env?: object }) => Promise<void>;
}

export interface Program {
  /** A fixed port, for a program that has no flag to set it. */
  webhookPort?: number;
  /** Set if the operator cannot be given a certificate. */
  makesCertificate?: boolean;
  start(context: Context): Promise<void>;
}

const freeAddress = async () => `127.0.0.1:${await freePort()}`;

/** A program that takes a Configuration file of that API version. */
const configured = (apiVersion: string, settings: (context: Context) => object): Program => ({
  async start(context) {
    const health = await freeAddress();
    const file = join(context.directory, 'config.json');
    const config = {
      apiVersion,
      kind: 'Configuration',
      leaderElection: { leaderElect: false },
      health: { healthProbeBindAddress: health },
      metrics: { bindAddress: '0' },
      ...settings(context),
    };
    writeFileSync(file, JSON.stringify(config));
    await context.run({ health, args: [`--config=${file}`] });
  },
});

const withOurCertificate = ({ webhook }: Context) => ({ webhook, internalCertManagement: { enable: false } });

export const programs = {
  jobset: configured('config.jobset.x-k8s.io/v1alpha1', withOurCertificate),
  lws: configured('config.lws.x-k8s.io/v1alpha1', withOurCertificate),
  trainer: configured('config.trainer.kubeflow.org/v1alpha1', ({ webhook: { host, port } }) => ({
    webhook: { host, port },
    certManagement: { enable: false },
  })),

  mpi: { start: ({ run }) => run({ health: '127.0.0.1:8080', path: '/healthz', args: [] }) },

  training: {
    makesCertificate: true,
    async start({ api, run, webhook }) {
      // It serves the certificate under TMPDIR, but first waits for one to be here.
      const awaited = '/tmp/k8s-webhook-server/serving-certs';
      using cleanUp = new DisposableStack();
      const made = mkdirSync(awaited, { recursive: true });
      if (made) cleanUp.defer(() => rmSync(made, { recursive: true }));
      const certDirs = [webhook.certDir, ...(existsSync(join(awaited, 'tls.crt')) ? [] : [awaited])];
      const health = await freeAddress();
      const addresses = [`--health-probe-bind-address=${health}`, '--metrics-bind-address=0'];
      await Promise.all([
        run({ health, args: [...addresses, `--webhook-server-port=${webhook.port}`] }),
        mountSecret(api, { namespace: 'kubeflow', name: 'training-operator-webhook-cert' }, certDirs),
      ]);
    },
  },

  kuberay: {
    webhookPort: 9443,
    async start({ run }) {
      const [health, dashboard] = [await freeAddress(), await startRayDashboard()];
      await run({
        health,
        args: [`--health-probe-bind-address=${health}`, '--metrics-addr=0', '--enable-leader-election=false'],
        env: { ENABLE_WEBHOOKS: true, HTTP_PROXY: dashboard, NO_PROXY: 'localhost' },
      });
    },
  },

  appwrapper: {
    webhookPort: 9443,
    makesCertificate: true,
    async start({ api, run, webhook }) {
      const health = await freeAddress();
      const config = {
        controllerManager: { health: { bindAddress: health }, metrics: { bindAddress: '0' } },
        certManagement: { certificateDir: webhook.certDir },
      };
      const metadata = { namespace: 'appwrapper-system', name: 'appwrapper-operator-config' };
      await api.apply({ apiVersion: 'v1', kind: 'ConfigMap', metadata, data: { config: JSON.stringify(config) } });
      await Promise.all([
        run({ health, args: [], env: { NAMESPACE: metadata.namespace } }),
        mountSecret(api, { ...metadata, name: 'appwrapper-webhook-server-cert' }, [webhook.certDir]),
      ]);
    },
  },

  spark: {
    makesCertificate: true,
    async start({ run, directory, webhook }) {
      const submit = `#!/bin/sh\nexec "$NODE" "$SUBMIT" "$@"\n`;
      mkdirSync(join(directory, 'bin'));
      writeFileSync(join(directory, 'bin', 'spark-submit'), submit, { mode: 0o700 });
      const env = {
        SPARK_HOME: directory,
        NODE: process.execPath,
        SUBMIT: join(import.meta.dirname, 'spark-submit.ts'),
        KUBERNETES_SERVICE_HOST: '127.0.0.1',
        KUBERNETES_SERVICE_PORT: 443,
      };
      const parts = {
        controller: [],
        webhook: [
          `--webhook-port=${webhook.port}`,
          `--webhook-cert-dir=${webhook.certDir}`,
          '--webhook-svc-name=spark-operator-webhook-svc',
          '--webhook-svc-namespace=spark-operator',
          '--mutating-webhook-name=mutating-webhook-configuration',
          '--validating-webhook-name=validating-webhook-configuration',
        ],
      };
      for (const [name, args] of Object.entries(parts)) {
        const health = await freeAddress();
        await run({ name, health, env, args: [name, 'start', `--health-probe-bind-address=${health}`, ...args] });
      }
    },
  },
} satisfies Record<string, Program>;

export type OperatorName = keyof typeof programs;
