import type { Configuration, Workload } from '@sluice/api';
import type { Adapter, Ancestry } from '@sluice/core/internal';
import type { ClientContext, WriteQueueOptions } from '@sluice/kube';
import type { ApiReader } from './cache/api-reader.ts';
import type { Cache } from './cache/cache.ts';
import type { WorkloadPods } from './pods/workload-pods.ts';
import type { AdoptedJobs } from './reconcile/adopted-jobs.ts';
import type { ReconcileLoop } from './reconcile/loop.ts';
import type { DeviceLoop } from './scheduling/devices.ts';
import type { SchedulingLoop } from './scheduling/loop.ts';
import type { Supervisor } from './scheduling/supervisor.ts';

/** What every part of the manager is handed. */
export interface Runtime extends Readonly<ClientContext> {
  readonly configuration: Configuration;
  /** The enabled adapters and those that they require, one for each kind. */
  readonly adapters: readonly Adapter[];
  readonly ancestry: Ancestry;
  readonly adoptedJobs: AdoptedJobs;
  readonly cache: Cache;
  readonly apiReader: ApiReader;
  readonly reconcilers: ReconcileLoop;
  readonly supervisor: Supervisor;
  readonly scheduling: SchedulingLoop;
  readonly devices: DeviceLoop;
  readonly pods: WorkloadPods;
  /** Told when a copy of a Workload appears or changes on a worker cluster. */
  readonly copyListeners: ((cluster: string, copy: Workload, old: Workload | undefined) => void)[];
  /** What any further write queue must obey, so that it writes only while this manager leads. */
  readonly writeRules: Pick<WriteQueueOptions, 'mayWrite' | 'timeoutMs'>;
  /** Adds work that only the leader does. */
  whileLeading(task: LeaderTask): void;
  /** Aborts when the manager stops. */
  readonly signal: AbortSignal;
}

export interface LeaderTask {
  start(): void;
  /** Resolves when nothing that it has sent can still be stored. */
  stop?(): Promise<void>;
}

/** One concern of the manager. It says what to watch and what to reconcile, before anything is started. */
export type Module = (runtime: Runtime) => void;
