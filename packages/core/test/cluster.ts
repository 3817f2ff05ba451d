import { defaultConfiguration, isTrue, keyOf, kinds, timestamp, withCondition } from '@sluice/api';
import { describeVerdict, Scheduler, schedulerOptions } from '../src/index.ts';
import { Draft } from '../src/controllers/workloads/draft.ts';
import { recordLimit } from '../src/controllers/workloads/time-limit.ts';

const START = Date.parse('2026-01-01T00:00:00Z');

/** Feeds a scheduler with objects and stores its decisions, as a manager would. Workloads go by their names. */
export class Cluster {
  now = START;
  objects = new Map();
  namespace = 'default';
  #uids = 0;

  constructor(config = {}, ...manifests) {
    this.configuration = defaultConfiguration(config);
    this.options = schedulerOptions(this.configuration);
    this.scheduler = new Scheduler(this.options);
    this.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: this.namespace } }, ...manifests);
  }

  /** Each object is a second younger than the one before. An object that exists keeps its identity and status. */
  apply(...manifests) {
    for (const manifest of manifests.flat()) {
      this.now += 1000;
      const { schema, namespaced } = kinds[manifest.kind];
      const metadata = { namespace: namespaced ? this.namespace : undefined, ...manifest.metadata };
      const old = this.objects.get(`${manifest.kind} ${keyOf({ metadata })}`);
      const { uid = `uid-${1e6 + this.#uids++}`, creationTimestamp = timestamp(this.now) } = old?.metadata ?? {};
      this.store(schema.parse({ status: old?.status, ...manifest, metadata: { uid, creationTimestamp, ...metadata } }));
    }
    return this;
  }

  store(object) {
    this.objects.set(`${object.kind} ${keyOf(object)}`, object);
    this.scheduler.upsert(object, this.now);
  }

  /** A new scheduler takes over, which knows only what is stored. */
  restart() {
    this.scheduler = new Scheduler(this.options);
    for (const object of this.objects.values()) this.scheduler.upsert(object, this.now);
    return this;
  }

  get(name, kind = 'Workload') {
    return this.objects.get(`${kind} ${this.keyOf(name, kind)}`);
  }

  keyOf(name, kind = 'Workload') {
    return kinds[kind].namespaced && !name.includes('/') ? `${this.namespace}/${name}` : name;
  }

  delete(name, kind = 'Workload') {
    const object = this.get(name, kind);
    this.objects.delete(`${kind} ${this.keyOf(name, kind)}`);
    if (object) this.scheduler.remove(object, this.now);
    return this;
  }

  /** Changes a Workload's status. `conditions` maps types to true or false, or to that and a reason. */
  patch(name, { conditions = {}, ...fields }) {
    const workload = this.get(name);
    const status = { ...workload.status, ...fields };
    for (const [type, value] of Object.entries(conditions)) {
      const [holds, reason = type] = [value].flat();
      const condition = { type, status: holds ? 'True' : 'False', reason, message: '' };
      status.conditions = withCondition(status.conditions, condition, this.now);
    }
    this.store({ ...workload, status });
    return this;
  }

  /** Runs cycles until the scheduler rests, and stores nothing. */
  decide() {
    const all = [];
    for (let cycles = 0, decisions; (decisions = this.scheduler.cycle(this.now)); cycles++) {
      if (cycles > 100_000) throw new Error('The scheduler does not come to rest');
      all.push(...decisions);
    }
    return all;
  }

  commit({ kind, workload, admission, reason }) {
    const granted = { QuotaReserved: true, Admitted: true, Evicted: false };
    if (kind === 'evict') return void this.patch(workload, { conditions: { Evicted: [true, reason] } });
    if (kind !== 'reserve') {
      this.patch(workload, { conditions: { Evicted: [true, 'Preempted'], Preempted: [true, reason] } });
      return;
    }
    const { lacksLimitRecord, timeLimitSeconds } = this.scheduler.standingOf(workload);
    const draft = new Draft(this.patch(workload, { admission, conditions: granted }).get(workload), this.now);
    if (!lacksLimitRecord) return;
    recordLimit(draft, timeLimitSeconds);
    this.store({ ...draft.workload, status: draft.status });
  }

  /** Decides and stores until nothing is left to decide. Victims keep their quota. */
  settle() {
    const outcome = { admitted: [], preempted: {} };
    for (let decisions = this.decide(); decisions.length > 0; decisions = this.decide()) {
      for (const decision of decisions) {
        const { name } = this.get(decision.workload).metadata;
        if (decision.kind === 'reserve') outcome.admitted.push(name);
        else outcome.preempted[name] = decision.reason;
        this.commit(decision);
      }
    }
    return outcome;
  }

  submit(...workloads) {
    return this.apply(...workloads).settle();
  }

  /** Admits the Workloads one after another. */
  run(...workloads) {
    for (const workload of workloads.flat()) {
      this.submit(workload);
      if (!this.holds(workload.metadata.name)) throw new Error(`${workload.metadata.name} was not admitted`);
    }
    return this;
  }

  /** An evicted Workload's Pods have stopped. */
  release(name) {
    return this.patch(name, { admission: undefined, conditions: { QuotaReserved: false, Admitted: false } });
  }

  holds(name) {
    return isTrue(this.get(name), 'QuotaReserved');
  }

  /** The `QuotaReserved=False` condition that it would get. */
  why(name) {
    const { verdict } = this.scheduler.standingOf(this.keyOf(name));
    return verdict && describeVerdict(verdict);
  }

  /** The flavor of one resource in each pod set. */
  flavorsOf(name, resource = 'cpu') {
    return this.get(name).status?.admission?.podSetAssignments.map(({ flavors }) => flavors?.[resource]);
  }

  /** What a ClusterQueue reports as reserved, by `flavor/resource`. */
  reserved(clusterQueue) {
    const { flavorsReservation } = this.scheduler.clusterQueueReport(clusterQueue);
    return Object.fromEntries(
      flavorsReservation.flatMap(({ name, resources }) =>
        resources.map((each) => [`${name}/${each.name}`, each.total]),
      ),
    );
  }
}
