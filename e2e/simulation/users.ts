import { InputError, Keys } from '@sluice/api';
import { hasEnded, JOB_LABEL, nobody, type Stored } from '@sluice/manager/cluster';

import { USER } from '../invariants/users.ts';
import { PRIORITIES } from './administrator.ts';
import { Pipelines } from './pipelines.ts';
import type { Kind } from './kinds.ts';
import { NAMESPACE, type World } from './world.ts';

/** People who submit jobs, and edit or delete them, their Pods and their Workloads. */
export class Users {
  readonly #world: World;
  readonly #queues: string[];
  /** The UIDs of the jobs that were deleted without their dependents. */
  readonly #orphaning = new Set<string>();
  readonly #pipelines: Pipelines;
  #submitted = 0;

  constructor(world: World, queues: string[]) {
    this.#world = world;
    this.#queues = queues;
    this.#pipelines = new Pipelines(world);
    // A group keeps the quota of deleted Pods for replacements, so only deleting its Workload ends it.
    world.store.listeners.add(({ plural, before, after }) => {
      if (plural === 'podgroups' ? !after : plural === 'workloads' && !before)
        world.timeline.after(1, () => this.#endGroups());
    });
  }

  start(durationMs: number): void {
    const world = this.#world;
    const { dice, story } = world;
    for (const object of story.kinds.flatMap(({ needs = [] }) => needs)) {
      world.create(
        { ...object, plural: `${object.kind.toLowerCase()}s`, namespaced: true },
        object.metadata.name,
        object,
      );
    }
    const onJob = (act: (job: Stored, kind: Kind) => void) => () => {
      const kind = dice.pick(story.kinds);
      world.withAny(kind.type.plural, (job) => act(job, kind));
    };
    const resize = onJob((job, kind) => this.#resize(job, kind));
    const meddling = [
      ...Array.from({ length: story.isElastic ? 10 : 2 }, () => resize),
      onJob((job, kind) => this.#delete(job, kind)),
      onJob((job, kind) => this.#delete(job, kind)),
      onJob((job, kind) => this.#replace(job, kind)),
      onJob((job, { type }) => this.#annotate(type.plural, job)),
      () => world.withAny('pods', (pod) => hasEnded(pod) || world.delete('pods', pod)),
      () => world.withAny('pods', (pod) => hasEnded(pod) || world.delete('pods', pod, { gracePeriodSeconds: 0 })),
      () => world.withAny('workloads', (workload) => this.#annotate('workloads', workload)),
      () => world.withAny('workloads', (workload) => world.delete('workloads', workload)),
      () => world.withAny('workloads', (one) => world.patch('workloads', one, { spec: { active: !one.spec.active } })),
    ];
    world.schedule([() => this.#submit(dice.pick(story.kinds))], [2, 7], durationMs * 0.7);
    world.schedule(meddling, [2, story.isElastic ? 20 : 12], durationMs);
  }

  deleteJobs(): void {
    for (const kind of this.#world.story.kinds) {
      for (const job of this.#world.store.list(kind.type.plural)) this.#delete(job, kind);
    }
  }

  /** Deletes what the jobs that were deleted without their dependents have left. */
  deleteOrphans(): void {
    const world = this.#world;
    const wasOrphaned = {
      replicasets: () => true,
      pods: ({ labels }) => this.#orphaning.has(labels[JOB_LABEL]),
      workloads: ({ labels }) => this.#orphaning.has(labels?.[Keys.jobUid]),
    };
    for (const [plural, test] of Object.entries(wasOrphaned)) {
      for (const object of world.store.list(plural))
        if (!object.metadata.ownerReferences && test(object.metadata)) world.delete(plural, object);
    }
  }

  #delete(job: Stored, kind: Kind): void {
    const policies = kind.ownerOf === nobody ? ['Background'] : ['Background', 'Foreground', 'Orphan'];
    const propagationPolicy = this.#world.dice.pick(policies);
    if (propagationPolicy === 'Orphan') this.#orphaning.add(job.metadata.uid);
    this.#world.delete(kind.type.plural, job, { propagationPolicy });
  }

  #submit(kind: Kind, name = `job-${++this.#submitted}`): void {
    const { dice, story } = this.#world;
    const { metadata, spec } = kind.build(name, dice, story.hasTopology);
    const labels = {
      [Keys.queueName]: dice.pick(this.#queues),
      [Keys.priorityClass]: dice.pick(Object.keys(PRIORITIES)),
      ...(story.hasPolicy &&
        !kind.isQueuedByPod &&
        dice.chance(0.5) && { [Keys.maxExecTimeSeconds]: dice.pick(['15', '40', '3000']) }),
    };
    const grows = story.isElastic && kind.canBeElastic && dice.chance(0.8);
    const annotations = {
      ...metadata.annotations,
      ...(story.hasUserLimits && { [USER]: dice.pick(['ann', 'ann', 'ben']) }),
      ...this.#pipelines.dependenciesFor(name),
      ...(grows && { [Keys.elasticJob]: 'true', [Keys.jobMinParallelism]: undefined }),
    };
    this.#world.create(kind.type, name, { metadata: { labels, annotations }, spec });
  }

  #replace(job: Stored, kind: Kind): void {
    if (job.metadata.deletionTimestamp) return;
    this.#world.delete(kind.type.plural, job);
    this.#submit(kind, job.metadata.name);
  }

  #resize(job: Stored, kind: Kind): void {
    const { dice, trace, store } = this.#world;
    if (!kind.resized) return;
    try {
      const { spec } = this.#world.admit(kind.resized(job, dice), job);
      const { metadata } = store.patch(kind.type.plural, job.metadata, { spec });
      trace.note(() => `a user resizes ${metadata.name} to ${kind.slots({ metadata, spec }, new Set()).length} Pods`);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
    }
  }

  #endGroups(): void {
    const { store } = this.#world;
    const wanted = store.list('podgroups').map(({ metadata }) => `group-${metadata.uid}`);
    for (const { metadata } of store.list('workloads')) {
      if (metadata.name.startsWith('group-') && !wanted.includes(metadata.name))
        store.delete('workloads', { namespace: NAMESPACE, name: metadata.name });
    }
  }

  #annotate(plural: string, object: Stored): void {
    this.#world.patch(plural, object, { metadata: { annotations: { note: String(this.#world.timeline.elapsed) } } });
  }
}
