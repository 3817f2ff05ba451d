import { existsSync } from 'node:fs';
import { InputError, type Configuration } from '@sluice/api';
import { setIn } from '@sluice/core';
import { describeTarget } from '@sluice/history';
import { connect, type Log } from '@sluice/kube';
import { createLog, runManager, type LogOptions } from '@sluice/manager';
import { intermediateKinds } from './adapters/bundled.ts';
import { ADAPTER_LOADER, loadAdapters } from './adapters/load.ts';
import { configurationOf, readConfigSource } from './files/configuration.ts';
import { readText } from './files/text.ts';
import { userAgent, version } from './version.ts';

export interface RunFlags {
  config?: string;
  kubeconfig?: string;
  context?: string;
  featureGates?: string;
  history?: string;
  historyRetention?: number;
  local?: boolean;
  takeOver?: boolean;
  visibilityServerPort?: number;
  zapLogLevel?: LogOptions['level'];
  zapEncoder?: LogOptions['encoder'];
  zapStacktraceLevel?: LogOptions['stacktraceLevel'];
  zapTimeEncoding?: LogOptions['timeEncoding'];
  zapDevel?: 'true' | 'false';
}

const POD_NAMESPACE = '/var/run/secrets/kubernetes.io/serviceaccount/namespace';

async function readConfiguration(flags: RunFlags): Promise<Configuration> {
  const { config, featureGates, kubeconfig, visibilityServerPort: port } = flags;
  // With a kubeconfig, the cluster may be another than the one that this Pod is in.
  const isInPod = !kubeconfig && !process.env.KUBECONFIG && existsSync(POD_NAMESPACE);
  const namespace = isInPod ? (await readText(POD_NAMESPACE)).trim() : undefined;
  const configuration = configurationOf(await readConfigSource(config), { featureGates, namespace });
  return port === undefined ? configuration : setIn(configuration, ['visibilityServer', 'bindPort'], port);
}

function logFor(flags: RunFlags): Log {
  const isDevel = flags.zapDevel === 'true';
  return createLog({
    level: flags.zapLogLevel ?? (isDevel ? 2 : 0),
    encoder: flags.zapEncoder ?? (isDevel ? 'console' : undefined),
    stacktraceLevel: flags.zapStacktraceLevel ?? (isDevel ? 'warn' : 'error'),
    timeEncoding: flags.zapTimeEncoding,
  });
}

export async function run(flags: RunFlags): Promise<void> {
  if (flags.takeOver && !flags.local) throw new InputError('--take-over goes with --local');
  const { history: target, historyRetention: retentionMs } = flags;
  if (target !== undefined) describeTarget(target);
  else if (retentionMs) throw new InputError('--history-retention goes with --history');
  const configuration = await readConfiguration(flags);
  const adapters = await loadAdapters(configuration, flags.config ?? '');
  const log = logFor(flags);
  const { kubeconfig, context } = flags;
  const transport = await connect({ kubeconfig, context, ...configuration.clientConnection, userAgent });
  log.info('Starting.', { version, context: transport.context, server: transport.server });

  const stopping = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => stopping.abort());
  try {
    const local = flags.local ? { takeOver: flags.takeOver } : undefined;
    await runManager({
      configuration,
      adapters,
      adapterLoader: { module: ADAPTER_LOADER, argument: flags.config ?? '' },
      intermediateKinds,
      transport,
      log,
      version,
      local,
      history: target === undefined ? undefined : { target, retentionMs },
      signal: stopping.signal,
    });
  } finally {
    await transport.close();
  }
}
