import { InputError, defaultConfiguration, parseConfiguration, type Configuration } from '@sluice/api';
import { connect, type Log } from '@sluice/kube';
import { createLog, runManager } from '@sluice/manager';
import type { RunFlags } from './commands/run.ts';
import { readText } from './files/text.ts';
import { intermediateKinds, loadAdapters } from './integrations.ts';
import { version } from './version.ts';

async function readConfiguration({ config, featureGates }: RunFlags): Promise<Configuration> {
  if (config === undefined) return defaultConfiguration({}, { featureGates });
  return parseConfiguration(await readText(config), config, { featureGates });
}

function withVisibilityPort(configuration: Configuration, bindPort: number | undefined): Configuration {
  if (bindPort === undefined) return configuration;
  return { ...configuration, visibilityServer: { ...configuration.visibilityServer, bindPort } };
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
  const configuration = withVisibilityPort(await readConfiguration(flags), flags.visibilityServerPort);
  const adapters = await loadAdapters(configuration, flags.config ?? '');
  const log = logFor(flags);
  const { kubeconfig, context } = flags;
  const transport = await connect({
    kubeconfig,
    context,
    ...configuration.clientConnection,
    userAgent: `sluice/${version}`,
  });
  log.info('Starting.', { version, context: transport.context, server: transport.server });

  const stopping = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => stopping.abort());
  try {
    const local = flags.local ? { takeOver: flags.takeOver } : undefined;
    await runManager({ configuration, adapters, intermediateKinds, transport, log, local, signal: stopping.signal });
  } finally {
    await transport.close();
  }
}
