import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { InputError, type Configuration } from '@sluice/api';
import {
  ApiError,
  Client,
  Gatekeeper,
  LeaderElection,
  delayAfter,
  messageOf,
  serveWebhooks,
  sleep,
  systemClock,
} from '@sluice/kube';
import type { Log, Transport } from '@sluice/kube';
import { tlsOptions } from './certificates/tls.ts';
import { Controller, type ControllerOptions } from './controller.ts';
import { History, type HistoryOptions } from './history/history.ts';
import { installApis, installLocally, refuseForeignInstallation } from './install/local.ts';
import { listInTime, whileAbleToLead } from './list-deadlines.ts';
import { isLive, whileLive } from './liveness.ts';
import { withFields } from './logs/log.ts';
import { dumpQueues } from './logs/scheduler.ts';
import type { Role } from './metrics/metrics.ts';
import { serveMetrics } from './metrics/server.ts';
import { serveProfiles } from './profiles/server.ts';
import { SELF_SUBJECT_REVIEW } from './resource-types.ts';
import type { Runtime } from './runtime.ts';
import { addressOf, listening } from './servers/address.ts';
import { serveHealth } from './servers/health.ts';
import type { AdapterLoader } from './query/protocol.ts';
import { Queries } from './query/queries.ts';
import { localVisibility, withdrawVisibility } from './visibility/local.ts';
import { serveVisibility } from './visibility/server.ts';
import { webhookConfigurations } from './webhooks/configurations.ts';
import { guardDefaultQueues } from './webhooks/default-queues.ts';
import { localEndpoint, serviceEndpoint } from './webhooks/endpoint.ts';
import { webhookHandlers } from './webhooks/handlers.ts';

export interface ManagerOptions extends Pick<ControllerOptions, 'configuration' | 'adapters' | 'intermediateKinds'> {
  readonly transport: Transport;
  readonly log: Log;
  /** For the metric `kueue_build_info`. */
  readonly version?: string;
  /** Set to run outside the cluster: the manager then installs its CRDs and points its webhooks at this machine. */
  readonly local?: { readonly takeOver?: boolean };
  /** How another thread loads the same adapters. Without it the query API does not answer `plan`. */
  readonly adapterLoader?: AdapterLoader;
  /** Where every run is recorded. Without it none is. */
  readonly history?: HistoryOptions;
  /** Ends the manager in good order. */
  readonly signal: AbortSignal;
  /** Called when the webhooks are served. */
  onReady?(): void;
}

/** Runs the manager until `signal` aborts. Rejects if it cannot start, or loses or gives up the Lease. */
export async function runManager(options: ManagerOptions): Promise<void> {
  const { configuration, transport, signal } = options;
  let role: Role = configuration.leaderElection.leaderElect ? 'follower' : 'standalone';
  const log = withFields(options.log, () => ({ 'replica-role': role }));
  const election = electionFor(configuration, transport, log);
  const controller = new Controller({
    ...options,
    log,
    clock: systemClock,
    random: Math.random,
    mayWrite: election && (() => election.isLeading()),
    timeoutMs: election && (() => election.writeTimeoutMs()),
  });

  // Closed in reverse: writes settle, then the Lease is released, and webhooks are served to the last.
  await using servers = new AsyncDisposableStack();
  await using leadership = new AsyncDisposableStack();
  leadership.defer(() => election?.stop());
  leadership.defer(() => controller.stop());

  const { runtime } = controller;
  const history = options.history && servers.use(new History(runtime, options.history, election));
  let isServing = false;
  const health = await serveHealth(configuration, {
    isLive: () => isLive(runtime),
    isReady: () => isServing && runtime.cache.failingRequired().length === 0,
  });
  servers.defer(() => health?.close().closeAllConnections());
  const profiles = addressOf(configuration.pprofBindAddress);
  if (profiles) servers.use(await serveProfiles(profiles, runtime));
  const dump = (): void => runtime.supervisor.change((scheduler) => dumpQueues(scheduler, log));
  process.on('SIGUSR2', dump);
  servers.defer(() => void process.off('SIGUSR2', dump));

  async function run(): Promise<never> {
    await serve(controller, options, () => role, servers, history);
    isServing = true;
    log.info('Ready.', { integrations: options.adapters.map(({ name }) => name).join(',') });
    options.onReady?.();
    if (!election) return controller.lead().then(() => new Promise<never>(() => {}));
    election.start();
    await election.won;
    role = 'leader';
    const term = Promise.race([election.lost, whileAbleToLead(runtime), whileLive(runtime)]);
    await Promise.race([term, listInTime(runtime, controller.lead({ afresh: true }))]);
    await term;
    throw new InputError('Lost the Lease, so another manager may be deciding now. Exiting.');
  }
  const aborted = new Promise((resolve) => signal.addEventListener('abort', resolve));
  if (!signal.aborted) await Promise.race([run().finally(() => (isServing = false)), aborted]);
}

function electionFor(
  { leaderElection, namespace }: Configuration,
  transport: Transport,
  log: Log,
): LeaderElection | undefined {
  if (!leaderElection.leaderElect) return undefined;
  return new LeaderElection({
    client: new Client(transport),
    clock: systemClock,
    random: Math.random,
    log,
    namespace: leaderElection.resourceNamespace || namespace,
    name: leaderElection.resourceName,
    identity: `${hostname()}_${randomUUID()}`,
    leaseDurationMs: leaderElection.leaseDuration,
    renewDeadlineMs: leaderElection.renewDeadline,
    retryPeriodMs: leaderElection.retryPeriod,
  });
}

/** Everything that a follower does too. */
async function serve(
  controller: Controller,
  { local, adapterLoader, version = 'unknown' }: ManagerOptions,
  role: () => Role,
  servers: AsyncDisposableStack,
  history: History | undefined,
): Promise<void> {
  const { runtime } = controller;
  const { configuration, adapters, log } = runtime;
  const tls = tlsOptions(configuration);
  const username = await retrying(runtime, () => whoAmI(runtime.client));
  if (local && !local.takeOver) await retrying(runtime, () => refuseForeignInstallation(runtime));
  if (local) await retrying(runtime, () => installApis(runtime));

  guardDefaultQueues(runtime, username);
  const [endpoint] = await Promise.all([
    (local ? localEndpoint : serviceEndpoint)(runtime),
    listInTime(runtime, controller.watch()),
  ]);
  const { host, port } = configuration.webhook;
  const handlers = webhookHandlers(runtime);
  const certificate = endpoint.certificate.current;
  const webhooks = await listening('webhook.port', serveWebhooks({ host, port, certificate, tls, handlers, log }));
  webhooks.reload(endpoint.certificate.current);
  endpoint.certificate.listen((renewed) => webhooks.reload(renewed));
  servers.defer(() => webhooks.close());

  const gatekeeper = new Gatekeeper(runtime);
  const address = addressOf(configuration.metrics.bindAddress);
  if (address) servers.use(await serveMetrics(runtime, { address, endpoint, gatekeeper, version, role, history }));
  if (configuration.featureGates.VisibilityOnDemand) {
    const queries = servers.use(new Queries(runtime, gatekeeper, adapterLoader, history));
    servers.use(await serveVisibility(runtime, await endpoint.certificateOf('visibility'), gatekeeper, queries));
  }

  const { clientConfig } = endpoint;
  if (!clientConfig) return;
  const configurations = webhookConfigurations({ configuration, adapters, username, clientConfig });
  await retrying(runtime, () => installLocally(runtime, configurations));
  if (!configuration.featureGates.VisibilityOnDemand) return withdrawVisibility(runtime);
  for (const object of localVisibility(configuration)) await retrying(runtime, () => installLocally(runtime, [object]));
  servers.defer(() => withdrawVisibility(runtime));
}

async function whoAmI(client: Client): Promise<string> {
  type Review = { status: { userInfo: { username: string } } };
  const { status } = await client.create<Review>(SELF_SUBJECT_REVIEW, { metadata: {} });
  return status.userInfo.username;
}

/** Retries a step of the start while the API server is out of reach, and says so once. A refusal ends the start. */
async function retrying<T>({ clock, random, log, signal }: Runtime, step: () => Promise<T>): Promise<T> {
  for (let failures = 1; ; failures++) {
    try {
      return await step();
    } catch (error) {
      const isRefusal = error instanceof ApiError && [400, 401, 403, 422].includes(error.status);
      if (isRefusal) throw new InputError(`The API server refused the manager: ${error.message}`);
      if (error instanceof InputError || signal.aborted) throw error;
      if (failures === 1) log.warn('Cannot reach the API server; retrying.', { error: messageOf(error) });
      await sleep(clock, delayAfter(failures, { firstMs: 200, longestMs: 10_000 }, random), signal);
    }
  }
}
