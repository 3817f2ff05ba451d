import { type Pod, type PodTemplate, type ResourceType, timestamp } from '@sluice/api';
import type { ObjectRef } from '@sluice/kube';

import type { Cluster } from './cluster.ts';
import { hasEnded } from './kubelets.ts';
import type { Stored } from './store.ts';

/** On every Pod: the UID of the job that it was made for. */
export const JOB_LABEL = 'example.com/job';
const SLOT_LABEL = 'example.com/slot';

/** The place of one Pod in its job. */
export interface Slot {
  name: string;
  template: PodTemplate;
}

export interface Progress {
  /** The Pods that have neither ended nor been deleted. */
  live: Pod[];
  /** The deleted Pods that have not ended. */
  terminating: Pod[];
  /** The slots whose Pods have succeeded. */
  done: Set<string>;
  outcome?: 'succeeded' | 'failed';
  now: string;
}

/** What an operator knows of its kind. */
export interface JobKind {
  type: ResourceType;
  /** The Pods that the job wants while it is not suspended. */
  slots(job, done: Set<string>): Slot[];
  /** A kind that has none is held by gates. */
  isSuspended?(job): boolean;
  /** A kind that has none never ends. */
  hasSucceeded?(job, done: Set<string>): boolean;
  /** Whether its status says that it has ended. */
  hasFinished?(job): boolean;
  /** Some operators make Pods only once their own status says that they will. */
  mayMakePods?(job): boolean;
  /** Whether its other Pods run on once it has ended. */
  leavesPods?(job): boolean;
  /** A patch for its status. */
  status?(job, progress: Progress): object;
  /** The controller of its Pods, if that is not the job. */
  ownerOf?(job, cluster: Cluster): Stored | undefined;
  /** A Pod is named after its slot, so its replacement waits until it is gone. */
  hasFixedNames?: boolean;
}

export const slotsOf = (prefix: string, count: number, template: PodTemplate): Slot[] =>
  Array.from({ length: count }, (_, index) => ({ name: `${prefix}-${index}`, template }));

/** The `ownerOf` of a kind whose Pods are bare. */
export const nobody = () => undefined;

const slotOf = ({ metadata }: Pod) => metadata.labels[SLOT_LABEL];
const isLive = (pod: Pod) => !hasEnded(pod) && !pod.metadata.deletionTimestamp;

interface Followed {
  ref: ObjectRef;
  /** Something has changed since the last sync began. */
  isDue?: boolean;
  isSyncing?: boolean;
  outcome?: Progress['outcome'];
}

/**
 * The controller of one kind of job. It keeps a Pod in every slot, and reports on them. As in a real one, time passes
 * between reading a job, acting on its Pods and writing its status, and that write conflicts if the job has changed.
 */
export class Operator {
  readonly #cluster: Cluster;
  readonly #kind: JobKind;
  readonly #jobs = new Map<string, Followed>();
  #made = 0;

  constructor(cluster: Cluster, kind: JobKind) {
    this.#cluster = cluster;
    this.#kind = kind;
    cluster.store.listeners.add(({ plural, before, after }) => {
      const { metadata } = after ?? before;
      if (plural === 'pods') this.#syncSoon(metadata.labels?.[JOB_LABEL]);
      if (plural !== kind.type.plural) return;
      if (!before) this.#jobs.set(metadata.uid, { ref: metadata });
      this.#syncSoon(metadata.uid);
    });
  }

  #syncSoon(uid: string): void {
    const state = this.#jobs.get(uid);
    if (!state) return;
    state.isDue = true;
    if (state.isSyncing) return;
    state.isSyncing = true;
    this.#step(() => {
      state.isDue = false;
      const job = this.#cluster.store.get(this.#kind.type.plural, state.ref);
      this.#step(() => {
        const status = job?.metadata.uid === uid ? this.#manage(job, state) : this.#clearUp(uid);
        this.#step(() => {
          if (status) this.#report(job, status);
          state.isSyncing = false;
          if (state.isDue) this.#syncSoon(uid);
        });
      });
    });
  }

  #step(run: () => void): void {
    const { dice, faults, timeline } = this.#cluster;
    if (faults.strikes('stalledOperator')) timeline.after(dice.between(3000, 25_000), run);
    else this.#cluster.soon(run, faults.isOn ? 1000 : 100);
  }

  #podsOf(uid: string): Pod[] {
    return this.#cluster.store.list<Pod>('pods').filter(({ metadata }) => metadata.labels?.[JOB_LABEL] === uid);
  }

  /** No garbage collector takes the Pods that never had an owner. */
  #clearUp(uid: string): undefined {
    if (this.#kind.ownerOf !== nobody) return;
    for (const { metadata } of this.#podsOf(uid)) this.#cluster.store.delete('pods', metadata);
  }

  /** Makes and deletes Pods, and returns a patch for the status. */
  #manage(job: Stored, state: Followed): object | undefined {
    const { dice, faults, timeline } = this.#cluster;
    const kind = this.#kind;
    if (kind.hasFinished?.(job)) return undefined;
    const inPhase = (phase) => this.#podsOf(job.metadata.uid).filter(({ status }) => status?.phase === phase);
    const done = new Set(inPhase('Succeeded').map(slotOf));
    if (kind.hasSucceeded?.(job, done)) state.outcome ??= 'succeeded';
    if (
      kind.hasSucceeded &&
      faults.isOn &&
      inPhase('Failed').some(({ metadata }) => !metadata.deletionTimestamp) &&
      dice.chance(0.1)
    )
      state.outcome ??= 'failed';

    const { outcome } = state;
    const isLeftAlone = job.metadata.deletionTimestamp || (outcome && kind.leavesPods?.(job));
    if (!isLeftAlone) this.#fill(job, outcome || kind.isSuspended?.(job) ? [] : kind.slots(job, done), done);

    const pods = this.#podsOf(job.metadata.uid);
    const terminating = pods.filter((pod) => !isLive(pod) && !hasEnded(pod));
    return kind.status?.(job, { live: pods.filter(isLive), terminating, done, outcome, now: timestamp(timeline.now) });
  }

  #fill(job: Stored, slots: Slot[], done: Set<string>): void {
    const { hasFixedNames } = this.#kind;
    const pods = this.#podsOf(job.metadata.uid);
    const surplus = pods.filter((pod) => isLive(pod) && !slots.some(({ name }) => name === slotOf(pod)));
    const broken = hasFixedNames ? pods.filter(({ status }) => status?.phase === 'Failed') : [];
    for (const { metadata } of [...surplus, ...broken]) this.#cluster.store.delete('pods', metadata);
    if (this.#kind.mayMakePods?.(job) === false) return;
    const taken = new Set([...done, ...pods.filter((pod) => hasFixedNames || isLive(pod)).map(slotOf)]);
    for (const slot of slots) if (!taken.has(slot.name)) this.#create(job, slot);
  }

  /** Whatever makes this conflict also brings the next sync about. */
  #report({ metadata }: Stored, status: object): void {
    const { store } = this.#cluster;
    const { plural } = this.#kind.type;
    if (store.get(plural, metadata)?.metadata.resourceVersion === metadata.resourceVersion)
      store.patchStatus(plural, metadata, { status });
  }

  #create(job: Stored, { name: slot, template }: Slot): void {
    const { store } = this.#cluster;
    const owner = this.#kind.ownerOf ? this.#kind.ownerOf(job, this.#cluster) : job;
    const name = [job.metadata.name, slot, ...(this.#kind.hasFixedNames ? [] : [++this.#made])].join('-');
    const metadata = {
      ...template.metadata,
      name,
      namespace: job.metadata.namespace,
      labels: { ...template.metadata?.labels, [JOB_LABEL]: job.metadata.uid, [SLOT_LABEL]: slot },
      ...(owner && { ownerReferences: [controlledBy(owner)] }),
    };
    // The Pod of an earlier job of this name may still be there.
    if (store.get('pods', metadata))
      return void this.#cluster.timeline.after(3000, () => this.#syncSoon(job.metadata.uid));
    store.create('pods', this.#cluster.admit({ apiVersion: 'v1', kind: 'Pod', metadata, spec: template.spec }));
  }
}

export function controlledBy({ apiVersion, kind, metadata: { name, uid } }: Stored) {
  return { apiVersion, kind, name, uid, controller: true, blockOwnerDeletion: true };
}
