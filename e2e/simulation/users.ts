import { InputError, isTrue, Keys, type Workload } from '@sluice/api';
import { hasEnded, type Stored } from '@sluice/manager/cluster';

import { PRIORITIES } from './administrator.ts';
import type { Kind } from './kinds.ts';
import { NAMESPACE, type World } from './world.ts';

/** People who submit jobs, and meddle with them, their Pods and their Workloads. */
export class Users {
  readonly #world: World;
  readonly #queues: string[];
  #submitted = 0;

  constructor(world: World, queues: string[]) {
    this.#world = world;
    this.#queues = queues;
    // Deleted Pods keep their places for replacements, so ending a group takes the deletion of its Workload.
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
      onJob((job, { type }) => world.delete(type.plural, job)),
      onJob((job, kind) => (world.delete(kind.type.plural, job), this.#submit(kind, job.metadata.name))),
      onJob((job, { type }) => this.#annotate(type.plural, job)),
      () => world.withAny('pods', (pod) => hasEnded(pod) || world.delete('pods', pod)),
      () => world.withAny('workloads', (workload) => this.#annotate('workloads', workload)),
      () => world.withAny('workloads', (workload) => world.delete('workloads', workload)),
      () => world.withAny('workloads', (workload) => this.#toggleActive(workload)),
    ];
    world.schedule([() => this.#submit(dice.pick(story.kinds))], [2, 7], durationMs * 0.7);
    world.schedule(meddling, [2, story.isElastic ? 20 : 12], durationMs);
  }

  deleteJobs(): void {
    for (const { type } of this.#world.story.kinds) {
      for (const job of this.#world.store.list(type.plural)) this.#world.delete(type.plural, job);
    }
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
    const annotations = grows ? { [Keys.elasticJob]: 'true' } : metadata.annotations;
    this.#world.create(kind.type, name, { metadata: { labels, annotations }, spec });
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

  #toggleActive(workload: Workload): void {
    // Reactivating before the release takes the freed quota back at once, which no manager could prevent.
    if (!workload.spec.active && isTrue(workload, 'QuotaReserved')) return;
    this.#world.patch('workloads', workload, { spec: { active: !workload.spec.active } });
  }
}
