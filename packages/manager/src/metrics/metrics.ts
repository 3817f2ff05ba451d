import { keyOf, kinds, type KubeObject } from '@sluice/api';
import { typeKey, type QueueStats } from '@sluice/core/internal';
import { yieldTurn } from '@sluice/kube';
import type { Runtime } from '../runtime.ts';
import { counts, hasRole, own, type Family, type Owner } from './catalog.ts';
import { startChargeback } from './chargeback.ts';
import { startCounting } from './counting.ts';
import { Page, labelText, type Labels } from './exposition.ts';
import { Labelling } from './labelling.ts';
import { gaugePolicies } from './policy-gauges.ts';
import { gaugeClusterQueue, gaugeCohort, gaugeLocalQueue } from './queue-gauges.ts';
import { Registry, type Recorder } from './registry.ts';
import { gaugeReservations } from './reservation-gauges.ts';
import { countCopies, gaugeWorkerClusters } from './worker-clusters.ts';
import { gaugeWorkloads } from './workload-gauges.ts';

export type Role = 'leader' | 'follower' | 'standalone';

const OWNERS_AT_ONCE = 200;

/** The series of one manager. Gauges are worked out from its state at each scrape, so they cannot drift. */
export class Metrics {
  /** Counts what has no owner. */
  readonly count: Recorder;
  readonly #runtime: Runtime;
  readonly #labelling: Labelling;
  readonly #counted: Registry;
  readonly #writeChargeback: (page: Page) => void;

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
    this.#labelling = new Labelling(runtime.configuration);
    this.#counted = startCounting(runtime, this.#labelling);
    this.#writeChargeback = startChargeback(runtime);
    countCopies(runtime, this.#counted);
    this.count = this.#counted.recorderFor({});
  }

  /** `gaugeMore` adds what only the process knows. */
  scrape(role: Role, gaugeMore?: (set: Recorder) => void): Buffer {
    const page = new Page();
    for (const write of this.#gauge(page, role, gaugeMore)) write();
    return page.bytes();
  }

  /** As `scrape`, but other work gets its turn while the text is made. */
  async scrapeInSlices(role: Role, gaugeMore?: (set: Recorder) => void): Promise<Buffer> {
    const page = new Page();
    for (const [index, write] of this.#gauge(page, role, gaugeMore).entries()) {
      if (index % OWNERS_AT_ONCE === 0) await yieldTurn(this.#runtime.clock);
      write();
    }
    return page.bytes();
  }

  /** Reads all gauges at one moment, and returns the steps that write the page. */
  #gauge(page: Page, role: Role, gaugeMore: ((set: Recorder) => void) | undefined): (() => void)[] {
    const { cache, supervisor, configuration } = this.#runtime;
    const [gauged, stats] = [new Registry(), this.#stats()];
    const steps: (() => void)[] = [];
    const write = (owner: Owner, key: string, names: Labels, object: KubeObject | undefined): void => {
      const rest = { replica_role: role, ...this.#labelling.customLabelsOf(owner, object) };
      // A string that was joined is flat, and so is quick to copy into each of its many lines.
      const common = [labelText(names), labelText(rest)].join(',');
      const commonTo = (family: Family): string =>
        family === counts.preempted ? labelText({ preempting_cluster_queue: key, ...rest }) : common;
      for (const registry of [gauged, this.#counted]) registry.byOwner[owner].get(key)?.writeTo(page, commonTo);
      gauged.byOwner[owner].delete(key);
    };

    const tables = { workloads: cache.watch(kinds.Workload), localQueues: cache.watch(kinds.LocalQueue) };
    gaugeWorkloads(tables, stats, gauged, this.#labelling);
    for (const queue of stats.clusterQueues) {
      const { name } = queue.object.metadata;
      gaugeClusterQueue(queue, gauged, configuration);
      gaugeWorkerClusters(queue.object, gauged, this.#runtime);
      steps.push(() => write('ClusterQueue', name, { cluster_queue: name }, queue.object));
    }
    for (const queue of stats.localQueues.filter(({ object }) => this.#labelling.covers(object))) {
      const { name, namespace = '' } = queue.object.metadata;
      gaugeLocalQueue(queue, gauged);
      steps.push(() => write('LocalQueue', keyOf(queue.object), { name, namespace }, queue.object));
    }
    for (const cohort of stats.cohorts) {
      const object = cache.watch(kinds.Cohort).get(cohort.name);
      gaugeCohort(cohort, object, gauged, configuration);
      steps.push(() => write('Cohort', cohort.name, { cohort: cohort.name }, object));
    }
    // A Cohort needs no object, so no deletion tells of its end.
    const countedCohorts = this.#counted.byOwner.Cohort;
    const cohorts = new Set(stats.cohorts.map(({ name }) => name));
    for (const name of countedCohorts.keys()) if (!cohorts.has(name)) countedCohorts.delete(name);

    const set = gauged.recorderFor({});
    gaugePolicies(cache.watch(kinds.QueuePolicy).values(), set);
    gaugeReservations(cache.watch(kinds.Reservation).values(), set);
    this.#gaugeWrites(set);
    this.#gaugeLists(set);
    set(own.adopted, {}, this.#runtime.adoptedJobs.size);
    for (const name of supervisor.held.keys()) set(own.heldAfterFault, { cluster_queue: name });
    gaugeMore?.(set);
    const roleOf = (family: Family): string => (hasRole(family) ? labelText({ replica_role: role }) : '');
    for (const { general } of [gauged, this.#counted]) steps.push(() => general.writeTo(page, roleOf));
    return [...steps, () => this.#writeChargeback(page)];
  }

  /** A scheduler that fails must not take with it the series that say so. */
  #stats(): QueueStats {
    try {
      return this.#runtime.supervisor.read((scheduler) => scheduler.stats());
    } catch {
      return { clusterQueues: [], localQueues: [], cohorts: [] };
    }
  }

  #gaugeLists(set: Recorder): void {
    const watches = this.#runtime.cache.watches();
    // A kind may have more than one watch.
    const failing = new Set(watches.filter(({ failure }) => failure !== undefined).map(({ kind }) => typeKey(kind)));
    for (const [key, { apiVersion, kind }] of new Map(watches.map(({ kind }) => [typeKey(kind), kind])))
      set(own.unlisted, { api_version: apiVersion, kind }, Number(failing.has(key)));
  }

  #gaugeWrites(set: Recorder): void {
    const { unplanned, lanes, droppedEvents } = this.#runtime.reconcilers.queue.stats();
    set(own.unplanned, {}, unplanned);
    set(own.droppedEvents, {}, droppedEvents);
    for (const [lane, { waiting, inFlight, outcomes }] of Object.entries(lanes)) {
      set(own.writesWaiting, { lane }, waiting);
      set(own.writesInFlight, { lane }, inFlight);
      for (const [outcome, times] of Object.entries(outcomes)) set(own.writes, { lane, outcome }, times);
    }
  }
}
