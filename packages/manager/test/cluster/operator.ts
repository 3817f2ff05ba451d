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
  /** Whether a deleted Pod is still running. */
  isDraining: boolean;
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
  /** A patch for its status. */
  status?(job, progress: Progress): object;
  /** The controller of its Pods, if that is not the job. */
  ownerOf?(job, cluster: Cluster): Stored | undefined;
  /** A Pod is named after its slot, so its replacement waits until it is gone. */
  hasFixedNames?: boolean;
}

export const slotsOf = (prefix: string, count: number, template: PodTemplate): Slot[] =>
  Array.from({ length: count }, (_, index) => ({ name: `${prefix}-${index}`, template }));

const slotOf = ({ metadata }: Pod) => metadata.labels[SLOT_LABEL];
const isLive = (pod: Pod) => !hasEnded(pod) && !pod.metadata.deletionTimestamp;

/** The controller of one kind of job. It keeps a Pod in every slot, and reports on them. */
export class Operator {
  readonly #cluster: Cluster;
  readonly #kind: JobKind;
  readonly #jobs = new Map<string, { ref: ObjectRef; isDue?: boolean; outcome?: Progress['outcome'] }>();
  #made = 0;

  constructor(cluster: Cluster, kind: JobKind) {
    this.#cluster = cluster;
    this.#kind = kind;
    cluster.store.listeners.add(({ plural, before, after }) => {
      const { metadata } = after ?? before;
      if (plural === 'pods') this.#syncSoon(metadata.labels?.[JOB_LABEL]);
      if (plural !== kind.type.plural) return;
      if (!before) this.#jobs.set(metadata.uid, { ref: metadata });
      if (before?.metadata.generation !== after?.metadata.generation) this.#syncSoon(metadata.uid);
    });
  }

  #syncSoon(uid: string): void {
    const state = this.#jobs.get(uid);
    if (!state || state.isDue) return;
    state.isDue = true;
    this.#cluster.soon(() => {
      state.isDue = false;
      this.#sync(uid, state);
    });
  }

  #sync(uid: string, state): void {
    const { store, dice, faults, timeline } = this.#cluster;
    const kind = this.#kind;
    const podsNow = () => store.list<Pod>('pods').filter(({ metadata }) => metadata.labels?.[JOB_LABEL] === uid);
    const [job, pods] = [store.get(kind.type.plural, state.ref), podsNow()];
    if (job?.metadata.uid !== uid) return pods.forEach(({ metadata }) => store.delete('pods', metadata));

    const kept = pods.filter(({ metadata }) => !metadata.deletionTimestamp);
    const inPhase = (phase) => kept.filter(({ status }) => status?.phase === phase);
    const done = new Set(inPhase('Succeeded').map(slotOf));
    if (kind.hasSucceeded?.(job, done)) state.outcome ??= 'succeeded';
    if (kind.hasSucceeded && faults.isOn && inPhase('Failed').length > 0 && dice.chance(0.1))
      state.outcome ??= 'failed';

    const slots = state.outcome || kind.isSuspended?.(job) ? [] : kind.slots(job, done);
    const surplus = pods.filter((pod) => isLive(pod) && !slots.some(({ name }) => name === slotOf(pod)));
    const broken = kind.hasFixedNames ? inPhase('Failed') : [];
    for (const { metadata } of [...surplus, ...broken]) store.delete('pods', metadata);
    const taken = new Set([...done, ...pods.filter((pod) => kind.hasFixedNames || isLive(pod)).map(slotOf)]);
    for (const slot of slots) if (!taken.has(slot.name)) this.#create(job, slot);

    const all = podsNow();
    const isDraining = all.some((pod) => !isLive(pod) && !hasEnded(pod));
    const progress = { live: all.filter(isLive), isDraining, done, outcome: state.outcome };
    const status = kind.status?.(job, { ...progress, now: timestamp(timeline.now) });
    if (status) store.patchStatus(kind.type.plural, state.ref, { status });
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
    if (store.get('pods', metadata)) return this.#syncSoon(job.metadata.uid);
    store.create('pods', this.#cluster.admit({ apiVersion: 'v1', kind: 'Pod', metadata, spec: template.spec }));
  }
}

export function controlledBy({ apiVersion, kind, metadata: { name, uid } }: Stored) {
  return { apiVersion, kind, name, uid, controller: true };
}
