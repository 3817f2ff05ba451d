import { keyOf, kinds, type Configuration, type KubeObject, type ResourceType } from '@sluice/api';
import { Scheduler, schedulerOptions, warning, type Adapter } from '@sluice/core';
import { ancestryOf, typeKey } from '@sluice/core/internal';
import { Client, type Clock, type Log, type Random, type Transport, type WriteQueueOptions } from '@sluice/kube';
import { logScheduling } from './logs/scheduler.ts';
import { multiKueue } from './multikueue/module.ts';
import { WorkloadPods } from './pods/workload-pods.ts';
import { Adoption } from './runtime/adoption.ts';
import { Cache } from './runtime/cache.ts';
import { Inquiry } from './runtime/inquiry.ts';
import { Planner } from './runtime/planner.ts';
import type { Duty, Module, Runtime } from './runtime/runtime.ts';
import { Scheduling } from './runtime/scheduling.ts';
import { dynamicQuota } from './subjects/dynamic-quota.ts';
import { elastic } from './subjects/elastic.ts';
import { devices } from './subjects/devices.ts';
import { finalizers } from './subjects/finalizers.ts';
import { importedPods } from './subjects/imported-pods.ts';
import { jobs } from './subjects/jobs.ts';
import { latePods } from './subjects/late-pods.ts';
import { policies } from './subjects/policies.ts';
import { provisioning } from './subjects/provisioning.ts';
import { queues } from './subjects/queues.ts';
import { topology } from './subjects/topology.ts';
import { strandedPods } from './subjects/stranded-pods.ts';
import { unlistedJobs } from './subjects/unlisted-jobs.ts';
import { workloads } from './subjects/workloads.ts';

export interface ControllerOptions extends Pick<WriteQueueOptions, 'mayWrite' | 'timeoutMs'> {
  readonly configuration: Configuration;
  readonly adapters: readonly Adapter[];
  /** Kinds that are not enabled, but through which a job may descend from one that is. */
  readonly intermediateKinds?: readonly ResourceType[];
  readonly transport: Transport;
  readonly clock: Clock;
  readonly random: Random;
  readonly log: Log;
  /** Told of an object that does not parse, in place of the Event that it would get. */
  readonly onUnreadable?: (object: KubeObject, problem: string) => void;
  /** For a preview of a cluster that may have no Workload CRD yet. A manager waits for that one, or it would stop every job. */
  readonly isPreview?: boolean;
}

const MODULES: readonly Module[] = [
  workloads,
  latePods,
  queues,
  policies,
  finalizers,
  jobs,
  unlistedJobs,
  importedPods,
  elastic,
  topology,
  strandedPods,
  multiKueue,
  provisioning,
  devices,
  dynamicQuota,
  logScheduling,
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
  readonly #duties: Duty[] = [];
  readonly #stopping = new AbortController();

  constructor(options: ControllerOptions) {
    const { configuration, clock, random, log, mayWrite, timeoutMs } = options;
    const client = new Client(options.transport);
    const cache: Cache = new Cache({
      client,
      clock,
      random,
      log,
      isRequired: (kind) => kind === kinds.Workload && !options.isPreview,
      onFacts: (facts) => planner.outdate(facts),
      onUnreadable(object, problem) {
        if (options.onUnreadable) return options.onUnreadable(object, problem);
        log.warn('Cannot read an object.', { kind: object.kind, object: keyOf(object), problem });
        planner.record(warning(object, 'Unreadable', `Sluice cannot read this ${object.kind}: ${problem}`));
      },
    });
    const inquiry = new Inquiry(client, cache);
    const planner = new Planner({ client, clock, random, log, mayWrite, timeoutMs, cache, inquiry, configuration });
    const scheduling = new Scheduling({
      scheduler: new Scheduler(schedulerOptions(configuration)),
      clock,
      log,
      unwritten: () => planner.queue.backlog('admit'),
    });
    const external = configuration.integrations.externalFrameworks ?? [];
    const adapters = withRequired(options.adapters);
    const { signal } = this.#stopping;
    this.runtime = {
      configuration,
      adapters,
      ancestry: ancestryOf(options.adapters, external, options.intermediateKinds ?? []),
      client,
      clock,
      random,
      log,
      adoption: new Adoption(),
      cache,
      inquiry,
      planner,
      scheduling,
      pods: new WorkloadPods({ adapters, cache, client, clock, configuration, log, planner, signal }),
      copyListeners: [],
      writeRules: { mayWrite, timeoutMs },
      whileLeading: (duty) => void this.#duties.push(duty),
      signal,
    };
    for (const install of MODULES) install(this.runtime);
  }

  /** Starts watching, and resolves when the cluster is known, but for any job kind that cannot be listed. That is all that webhooks need. */
  watch(): Promise<void> {
    this.runtime.pods.watch.start();
    return this.runtime.cache.start();
  }

  /** Starts deciding and writing. After a change of leader it must list `afresh`, since a warm cache may lag. */
  async lead({ afresh = false } = {}): Promise<void> {
    await this.watch();
    if (afresh) await this.runtime.cache.refresh();
    if (this.#stopping.signal.aborted) return;
    this.runtime.scheduling.start();
    this.runtime.planner.start();
    for (const duty of this.#duties) duty.start();
  }

  /** Stops deciding, and resolves when nothing that was sent can still be stored. */
  async stop(): Promise<void> {
    this.#stopping.abort();
    this.runtime.scheduling.stop();
    await Promise.all([this.runtime.planner.queue.stop(), ...this.#duties.map(async (duty) => duty.stop?.())]);
    this.runtime.cache.stop();
  }
}
