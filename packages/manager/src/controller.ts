import { keyOf, kinds, type Configuration, type KubeObject, type ResourceType } from '@sluice/api';
import { Scheduler, ancestryOf, schedulerOptions, typeKey, warning } from '@sluice/core/internal';
import type { Adapter } from '@sluice/core/internal';
import { Client, type ClientContext, type Transport, type WriteQueueOptions } from '@sluice/kube';
import { ApiReader } from './cache/api-reader.ts';
import { Cache } from './cache/cache.ts';
import { touchWorkload } from './touch-workload.ts';
import { dynamicQuota } from './controllers/dynamic-quota.ts';
import { elastic } from './controllers/elastic.ts';
import { finalizers } from './controllers/finalizers.ts';
import { importedPods } from './controllers/imported-pods.ts';
import { feedScheduler, watchKinds } from './controllers/inputs.ts';
import { jobs } from './controllers/jobs.ts';
import { latePods } from './controllers/late-pods.ts';
import { policies } from './controllers/policies.ts';
import { provisioning } from './controllers/provisioning.ts';
import { queues } from './controllers/queues.ts';
import { reservations } from './controllers/reservations.ts';
import { strandedPods } from './controllers/stranded-pods.ts';
import { topology } from './controllers/topology.ts';
import { unlistedJobs } from './controllers/unlisted-jobs.ts';
import { unsentAdmissions } from './controllers/unsent-admissions.ts';
import { variants } from './controllers/variants.ts';
import { workloads } from './controllers/workloads.ts';
import { dependencies } from './dependencies/module.ts';
import { logScheduling } from './logs/scheduler.ts';
import { multiKueue } from './multikueue/module.ts';
import { WorkloadPods } from './pods/workload-pods.ts';
import { AdoptedJobs } from './reconcile/adopted-jobs.ts';
import { ReconcileLoop } from './reconcile/loop.ts';
import type { LeaderTask, Module, Runtime } from './runtime.ts';
import { DeviceLoop } from './scheduling/devices.ts';
import { SchedulingLoop } from './scheduling/loop.ts';
import { Supervisor } from './scheduling/supervisor.ts';

export interface ControllerOptions
  extends Omit<ClientContext, 'client'>, Pick<WriteQueueOptions, 'mayWrite' | 'timeoutMs'> {
  readonly configuration: Configuration;
  readonly adapters: readonly Adapter[];
  /** Kinds that are not enabled, but through which a job may descend from one that is. */
  readonly intermediateKinds?: readonly ResourceType[];
  readonly transport: Transport;
  /** Told of an object that does not parse, in place of the Event that it would get. */
  readonly onUnreadable?: (object: KubeObject, problem: string) => void;
  /** For a preview of a cluster that may have no Workload CRD yet. A manager waits for that one, or it would stop every job. */
  readonly isPreview?: boolean;
}

const MODULES: readonly Module[] = [
  feedScheduler,
  workloads,
  unsentAdmissions,
  latePods,
  queues,
  policies,
  reservations,
  finalizers,
  jobs,
  dependencies,
  unlistedJobs,
  importedPods,
  elastic,
  variants,
  topology,
  strandedPods,
  multiKueue,
  provisioning,
  dynamicQuota,
  logScheduling,
  watchKinds,
];

/** The enabled adapters, and for each further kind that they require the first adapter that is offered. */
export function withRequired(enabled: readonly Adapter[]): Adapter[] {
  const byKind = new Map(enabled.map((adapter) => [typeKey(adapter.kind), adapter]));
  for (const { requires = [] } of byKind.values()) {
    for (const adapter of requires) if (!byKind.has(typeKey(adapter.kind))) byKind.set(typeKey(adapter.kind), adapter);
  }
  return [...byKind.values()];
}

/** Watches, decides and writes. It has no server, timer or socket of its own, so a simulation can run it as it is. */
export class Controller {
  readonly runtime: Runtime;
  readonly #leaderTasks: LeaderTask[] = [];
  readonly #stopping = new AbortController();

  constructor(options: ControllerOptions) {
    const { configuration, clock, random, log, mayWrite, timeoutMs } = options;
    const client = new Client(options.transport);
    const context = { client, clock, random, log };
    const isOurs = (kind: ResourceType): boolean => kind === kinds.Workload && !options.isPreview;
    const cache: Cache = new Cache({
      ...context,
      isRequired: isOurs,
      touchOf: (kind) => (isOurs(kind) ? () => touchWorkload(this.runtime) : undefined),
      onInvalidate: (dependencies, change) => reconcilers.invalidate(dependencies, change),
      onUnreadable(object, problem) {
        if (options.onUnreadable) return options.onUnreadable(object, problem);
        log.warn('Cannot read an object.', { kind: object.kind, object: keyOf(object), problem });
        reconcilers.record(warning(object, 'Unreadable', `Sluice cannot read this ${object.kind}: ${problem}`));
      },
    });
    const apiReader = new ApiReader(client, cache);
    const { signal } = this.#stopping;
    const devices = new DeviceLoop({
      ...options,
      signal,
      recharge: (dependencies) => supervisor.change((scheduler) => scheduler.recharge(dependencies)),
      resume: () => reconcilers.resume(),
    });
    const supervisor: Supervisor = new Supervisor({
      ...options,
      cache,
      signal,
      createScheduler() {
        const scheduler = new Scheduler({
          ...schedulerOptions(configuration),
          variants: configuration.featureGates.ConcurrentAdmission,
        });
        scheduler.chargeWith(devices.charger);
        return scheduler;
      },
      settleWrites: () =>
        reconcilers.queue.withdraw(({ type, subresource }) => type.kind === 'Workload' && !!subresource),
      record: (event) => reconcilers.record(event),
    });
    const isPaused = (): boolean => supervisor.isRebuilding || devices.isAwaited;
    const reconcilers = new ReconcileLoop({ ...options, client, cache, apiReader, isPaused });
    supervisor.observe({ onRebuilt: () => reconcilers.resume() });
    const scheduling = new SchedulingLoop({
      ...options,
      supervisor,
      isPaused,
      unwritten: () => reconcilers.queue.backlog('admit'),
    });
    const external = configuration.integrations.externalFrameworks ?? [];
    const adapters = withRequired(options.adapters);
    this.runtime = {
      configuration,
      adapters,
      ancestry: ancestryOf(options.adapters, external, options.intermediateKinds ?? []),
      ...context,
      adoptedJobs: new AdoptedJobs(),
      cache,
      apiReader,
      reconcilers,
      supervisor,
      scheduling,
      devices,
      pods: new WorkloadPods({ adapters, cache, client, clock, configuration, log, reconcilers, signal }),
      copyListeners: [],
      writeRules: { mayWrite, timeoutMs },
      whileLeading: (task) => void this.#leaderTasks.push(task),
      signal,
    };
    for (const install of MODULES) install(this.runtime);
  }

  /** Starts watching, and resolves when the cluster is known, but for any job kind that cannot be listed. That is all that webhooks need. */
  async watch(): Promise<void> {
    this.runtime.pods.watch.start();
    await this.runtime.cache.start();
    this.runtime.devices.start();
  }

  /** Starts deciding and writing. After an election every watch must catch up `afresh`, since a warm cache may lag. */
  async lead({ afresh = false } = {}): Promise<void> {
    await this.watch();
    const { cache } = this.runtime;
    const workloads = cache.watch(kinds.Workload);
    if (afresh) await cache.refresh();
    else if (workloads.informer?.mayLag) await workloads.listed({ afresh: true });
    if (this.#stopping.signal.aborted) return;
    this.runtime.scheduling.start();
    this.runtime.reconcilers.start();
    for (const task of this.#leaderTasks) task.start();
  }

  /** Stops deciding, and resolves when nothing that was sent can still be stored. */
  async stop(): Promise<void> {
    this.#stopping.abort();
    this.runtime.scheduling.stop();
    await Promise.all([this.runtime.reconcilers.queue.stop(), ...this.#leaderTasks.map(async (task) => task.stop?.())]);
    this.runtime.cache.stop();
  }
}
