import {
  InputError,
  defaultConfiguration,
  describeFieldError,
  keyOf,
  kinds,
  fieldErrorsOf,
  withCondition,
} from '@sluice/api';
import type { ConfigurationInput, KubeObject, Pod, PodSetAssignment, FieldError, Workload } from '@sluice/api';
import { byOwnerUid, setIn } from '@sluice/core';
import {
  ancestryOf,
  byWorkloadLink,
  defaultEdit,
  defaultJob,
  validateJob,
  NO_PODS,
  reconcileJobs,
  workloadLinksOf,
  mergeResults,
  typeKey,
  expandFallbacks,
  type JobContext,
  type PodContext,
} from '@sluice/core/internal';
import type { Adapter, Effect, KubeEvent, Path, ReconcileResult, Unit } from '@sluice/core';
import { Store } from './store.ts';

export interface StageOptions {
  readonly configuration?: ConfigurationInput;
  /** What else the cluster holds, besides the namespace `default` and the flavor `spot`. */
  readonly objects?: readonly KubeObject[];
}

/** What `Stage.admit` assigns. */
export const FLAVOR = {
  apiVersion: kinds.ResourceFlavor.apiVersion,
  kind: 'ResourceFlavor',
  metadata: { name: 'spot' },
  spec: {
    nodeLabels: { 'example.com/pool': 'spot' },
    tolerations: [{ key: 'example.com/spot', operator: 'Exists', effect: 'NoSchedule' }],
  },
};

const MAX_WRITES = 1000;

/** Runs adapters through the webhooks and the job life cycle, in memory. The test plays the scheduler and the operator. */
export class Stage {
  readonly store: Store;
  /** The Events of the writes so far. */
  readonly events: KubeEvent[] = [];
  /** Says which writes the API server refuses, as a third party's webhook might. */
  refuses: (effect: Effect) => boolean = () => false;
  /** How long the life cycle waits for the operator to acknowledge a start or a stop. The manager waits 10 s. */
  operatorTimeoutMs = 0;
  readonly #adapters: readonly Adapter[];
  readonly #settings: Pick<JobContext, 'configuration' | 'ancestry'>;

  constructor(enabled: readonly Adapter[], { configuration: fields, objects = [] }: StageOptions = {}) {
    const all = [...enabled, ...enabled.flatMap(({ requires = [] }) => requires)];
    this.#adapters = all.filter(({ kind }, i) => all.findIndex((other) => typeKey(other.kind) === typeKey(kind)) === i);
    const integrations = { frameworks: enabled.map(({ name }) => name), ...fields?.integrations };
    const configuration = defaultConfiguration({ ...fields, integrations });
    const external = configuration.integrations.externalFrameworks ?? [];
    const ancestry = ancestryOf(enabled, external, [{ apiVersion: 'apps/v1', kind: 'ReplicaSet' }]);
    this.#settings = { configuration, ancestry };
    this.store = new Store([kinds.Workload, ...all.flatMap(({ kind, reads = [] }) => [kind, ...reads])]);
    const labels = { 'kubernetes.io/metadata.name': 'default' };
    const namespace = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'default', labels } };
    for (const object of [namespace, FLAVOR, ...objects]) this.store.put(object);
  }

  get context(): JobContext & PodContext {
    const { store, operatorTimeoutMs } = this;
    const of = (workload: Workload): Pod[] =>
      workloadLinksOf(workload).flatMap((link) => store.list(kinds.Pod, byWorkloadLink, link));
    const deletedOf = (workload: Workload): Pod[] => of(workload).filter(({ metadata }) => metadata.deletionTimestamp);
    const pods = { ...NO_PODS, of, deletedOf, operatorTimeoutMs };
    return { ...this.#settings, cluster: store, now: store.now, pods };
  }

  get workloads(): Workload[] {
    return this.store.all(kinds.Workload);
  }

  get units(): Unit[] {
    return this.#subjects().flatMap(([adapter, jobs]) => adapter.units(jobs, this.context));
  }

  /** What the webhooks make of a creation or, if the job is stored, of an update. Nothing is stored. */
  review<T extends KubeObject>(manifest: T): { job: T; refusals: FieldError[] } {
    const adapter = this.#adapters.find(({ kind }) => typeKey(kind) === typeKey(manifest));
    if (!adapter) return { job: manifest, refusals: [] };
    const parsed = adapter.kind.schema.safeParse(manifest);
    if (parsed.error) return { job: manifest, refusals: fieldErrorsOf(parsed.error) };
    const old = this.store.latest(parsed.data);
    const job = old
      ? defaultEdit(adapter, parsed.data, old, this.context)
      : defaultJob(adapter, parsed.data, this.context);
    return { job: job as T, refusals: validateJob(adapter, job, old, this.context) };
  }

  /** The fields for which a write would be refused. */
  refusedFields(manifest: KubeObject): string[] {
    return this.review(manifest).refusals.map(({ path }) => path);
  }

  /** Creates or updates a job as a user does. Throws if that is refused. */
  submit<T extends KubeObject>(manifest: T): T {
    const { job, refusals } = this.review(manifest);
    if (refusals.length > 0) throw new InputError(refusals.map(describeFieldError).join('; '));
    return this.store.put(job);
  }

  /** The stored version of an object that must exist. */
  latest<T extends KubeObject>(object: T): T {
    const stored = this.store.latest(object);
    if (!stored) throw new Error(`${object.kind} ${keyOf(object)} does not exist`);
    return stored;
  }

  /** Sets one field past the webhooks, as an operator writes a status. */
  set<T extends KubeObject>(object: T, path: Path, value: unknown): T {
    return this.store.put(setIn(this.latest(object), path, value));
  }

  reconcile(): ReconcileResult {
    return mergeResults(this.#subjects().map(([adapter, jobs]) => reconcileJobs(adapter, jobs, this.context)));
  }

  /** Makes writes until none is due, or `limit` are made. Each is decided afresh, as after a crash. */
  settle(limit = Infinity): Effect[] {
    const made: Effect[] = [];
    while (made.length < limit) {
      const effect = expandFallbacks(this.reconcile().effects, this.refuses).find((one) => !this.refuses(one));
      if (!effect) break;
      if (made.length === MAX_WRITES) throw new Error(`The writes never end: ${JSON.stringify(effect)}`);
      this.store.perform(effect);
      this.events.push(...(effect.events ?? []));
      made.push(effect);
    }
    return made;
  }

  /** Admits a Workload on the flavor `spot`. `assigned` adds to each pod set's assignment. */
  admit(workload: Workload, assigned: Partial<PodSetAssignment> = {}): Workload {
    const { podSets } = this.latest(workload).spec;
    const flavors = { cpu: FLAVOR.metadata.name };
    const podSetAssignments = podSets.map(({ name, count }) => ({ name, count, flavors, ...assigned }));
    this.set(workload, ['status', 'admission'], { clusterQueue: 'shared', podSetAssignments });
    this.mark(workload, 'Evicted', 'False', 'QuotaReserved');
    this.mark(workload, 'QuotaReserved');
    return this.mark(workload, 'Admitted');
  }

  /** Creates a job, admits its Workload and lets it start. */
  start<T extends KubeObject>(manifest: T, assigned?: Partial<PodSetAssignment>): T {
    const job = this.submit(manifest);
    this.settle();
    for (const workload of this.store.list(kinds.Workload, byOwnerUid, job.metadata.uid ?? '')) {
      this.admit(workload, assigned);
    }
    this.settle();
    return this.latest(job);
  }

  evict(workload: Workload, reason = 'Preempted'): Workload {
    return this.mark(workload, 'Evicted', 'True', reason);
  }

  /** Sets a condition of a Workload. */
  mark(workload: Workload, type: string, status: 'True' | 'False' = 'True', reason = type): Workload {
    const present = this.latest(workload).status?.conditions;
    const conditions = withCondition(present, { type, status, reason, message: reason }, this.store.now);
    return this.set(workload, ['status', 'conditions'], conditions);
  }

  #subjects(): (readonly [Adapter, [KubeObject, ...KubeObject[]]])[] {
    return this.#adapters.flatMap((adapter) => {
      const groups = Map.groupBy(this.store.all(adapter.kind), (job) => {
        const group = adapter.groupOf?.(job);
        return group === undefined ? job : `${job.metadata.namespace}/${group}`;
      });
      return [...groups.values()].map((jobs) => [adapter, jobs as [KubeObject, ...KubeObject[]]] as const);
    });
  }
}
