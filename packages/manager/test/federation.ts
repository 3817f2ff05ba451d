// A hub and its workers in memory, for the pure decisions of MultiKueue. Quota is granted by the test.
import { batchJob } from '@sluice/adapter-batch-job';
import { Keys, isTrue, keyOf, kinds } from '@sluice/api';
import {
  ownerKeyOf,
  dispatchOf,
  getIn,
  reconcileHub,
  reconcileOrphan,
  reconcileWorker,
  reconcileWorkload,
} from '@sluice/core/internal';
import { Stage, manifest, template } from '@sluice/testing';

const clusterWide = (kind, name, spec) => ({ apiVersion: kind.apiVersion, kind: kind.kind, metadata: { name }, spec });
const parameters = { apiGroup: 'kueue.x-k8s.io', kind: 'MultiKueueConfig', name: 'fleet' };

export const job = (name = 'train', spec = {}) =>
  manifest(batchJob.kind, { spec: { template: template(), ...spec } }, { name });

function frozen({ store }, jobKind) {
  const objects = [...store.all(kinds.Workload), ...store.all(jobKind)];
  return {
    get: ({ kind }, name) => objects.find((object) => object.kind === kind && object.metadata.name === name),
    list: ({ kind }, index, value) => objects.filter((object) => object.kind === kind && index(object).includes(value)),
  };
}

export class Federation {
  readonly hub: Stage;
  readonly workers: Record<string, Stage>;
  readonly #adapter;
  readonly #outages = new Map();
  readonly #queues = new Map();

  constructor({
    names = ['east', 'west'],
    multiKueue = {},
    otherChecks = [],
    adapter = batchJob,
    featureGates = {},
  } = {}) {
    const localQueue = manifest(
      kinds.LocalQueue,
      { spec: { clusterQueue: 'shared', stopPolicy: 'None' } },
      { name: 'main' },
    );
    const stageOf = (checks, objects = []) => {
      const admissionChecksStrategy = { admissionChecks: checks.map((name) => ({ name })) };
      const clusterQueue = clusterWide(kinds.ClusterQueue, 'shared', { stopPolicy: 'None', admissionChecksStrategy });
      const stage = new Stage([adapter], {
        configuration: { multiKueue, featureGates },
        objects: [localQueue, clusterQueue, ...objects],
      });
      this.#queues.set(stage, { localQueue, clusterQueue });
      return stage;
    };
    this.#adapter = adapter;
    this.hub = stageOf(
      ['workers', ...otherChecks],
      [
        clusterWide(kinds.AdmissionCheck, 'workers', { controllerName: Keys.multiKueue, parameters }),
        clusterWide(kinds.MultiKueueConfig, 'fleet', { clusters: names }),
      ],
    );
    this.workers = Object.fromEntries(names.map((name) => [name, stageOf([])]));
  }

  get context() {
    const adapters = [this.#adapter, ...(this.#adapter.requires ?? [])];
    const workerOf = (name) => ({
      name,
      since: 0,
      connectivity: 'connected',
      cluster: this.workers[name].store,
      createErrorOf() {},
      hasPendingStatusWrite: () => false,
      ...this.#outages.get(name),
    });
    return {
      ...this.hub.context,
      workerOf,
      jobKinds: adapters.map((adapter) => ({ kind: adapter.kind, delegation: adapter.delegation, adapter })),
      unservedKinds: new Set(),
    };
  }

  connectivityOf(name) {
    return this.#outages.get(name)?.connectivity ?? 'connected';
  }

  setConnectivity(name, connectivity) {
    const cluster = this.#outages.get(name)?.cluster ?? frozen(this.workers[name], this.#adapter.kind);
    if (connectivity === 'connected') this.#outages.delete(name);
    else this.#outages.set(name, { connectivity, cluster });
  }

  pass(ms) {
    for (const { store } of this.#queues.keys()) store.now += ms;
  }

  /** Gives quota to the Workloads of a cluster that wait for it. */
  reserve(stage, workloads = stage.workloads) {
    const waits = (w) => w.spec.active && !isTrue(w, 'QuotaReserved') && !isTrue(w, 'Finished');
    for (const workload of workloads.filter(waits)) {
      const podSetAssignments = workload.spec.podSets.map(({ name, count }) => ({ name, count, flavors: {} }));
      const [effect] = this.#lifeCycle(stage, workload, { reservation: { clusterQueue: 'shared', podSetAssignments } });
      if (effect) stage.store.perform(effect);
    }
  }

  /** Every write that some manager or Job controller would make now, as a function that makes it. */
  due() {
    const { context, hub } = this;
    const on = (stage) => (effect) => () => stage.store.perform(effect);
    const local = [...this.#queues.keys()].flatMap((stage) =>
      [...stage.reconcile().effects, ...stage.workloads.flatMap((w) => this.#lifeCycle(stage, w))].map(on(stage)),
    );
    const dispatches = hub.workloads.flatMap((workload) => dispatchOf(workload, context) ?? []);
    const remote = Object.entries(this.workers).flatMap(([name, stage]) => {
      if (this.connectivityOf(name) !== 'connected') return this.#operate(stage);
      const keys = new Set([
        ...[...hub.workloads, ...stage.workloads].map(keyOf),
        ...stage.store.all(this.#adapter.kind).map(ownerKeyOf),
      ]);
      const effects = [...keys].flatMap((key) => reconcileWorker(key, context.workerOf(name), context).effects);
      return [...effects.map(on(stage)), ...this.#operate(stage)];
    });
    return [
      ...local,
      ...dispatches.flatMap((dispatch) => reconcileHub(dispatch, context).effects).map(on(hub)),
      ...remote,
    ];
  }

  settle() {
    for (let writes = 0, [write] = this.due(); write; [write] = this.due()) {
      if (++writes > 300) throw new Error('The writes never end');
      write();
    }
  }

  /** Settles with the hub's quota granted, and that of the named workers. */
  grant(...names) {
    for (const stage of [this.hub, ...names.map((name) => this.workers[name])]) {
      this.settle();
      this.reserve(stage);
    }
    this.settle();
  }

  /** The workers that hold any object of the kind. */
  holding(kind) {
    return Object.keys(this.workers).filter((name) => this.workers[name].store.all(kind).length > 0);
  }

  #lifeCycle(stage, workload, standing = {}) {
    const { configuration, now } = stage.context;
    const circumstances = {
      standing: { ...standing, queue: this.#queues.get(stage) },
      configuration,
      hasManagedJob: true,
    };
    const orphaned =
      isTrue(workload, 'Finished') && !workload.metadata.finalizers
        ? []
        : reconcileOrphan(workload, () => true, stage.context).effects;
    return orphaned.length > 0 ? orphaned : reconcileWorkload(workload, circumstances, now).effects;
  }

  #operate(stage) {
    return stage.store.all(batchJob.kind).flatMap((one) => {
      const active = one.spec.suspend || isTrue(one, 'Complete') ? undefined : 1;
      return getIn(one, ['status', 'active']) === active ? [] : [() => stage.set(one, ['status', 'active'], active)];
    });
  }
}
