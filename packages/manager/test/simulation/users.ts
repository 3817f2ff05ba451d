import { type ClusterQueue, HOSTNAME_LABEL, isTrue, Keys, kinds, type ResourceType, type Workload } from '@sluice/api';

import { CHECK, runCheck } from './checks.ts';
import type { Job } from './jobs.ts';
import { groupOf, hasEnded } from './pods.ts';
import type { Stored } from './store.ts';
import type { World } from './world.ts';

const namespace = 'team';
const flavors = ['reserved', 'spot'];
const priorities = { low: 0, normal: 100, high: 1000 };
const jobType = { apiVersion: 'batch/v1', kind: 'Job', plural: 'jobs', namespaced: true };

/** An administrator who sets up queues, and people who submit jobs to them and meddle with both. */
export class Users {
  readonly #world: World;
  readonly #queues: string[];
  /** Each action appears as often as it should be picked. */
  readonly #actions = [
    ...Array.from({ length: 6 }, () => () => this.#submit()),
    () => this.#with('jobs', (job) => this.#delete('jobs', job)),
    () => this.#with('pods', (pod) => hasEnded(pod) || this.#delete('pods', pod)),
    () => this.#with('pods', (pod) => this.#withdraw(groupOf(pod))),
    () => this.#with('localqueues', (queue) => this.#toggleHold('localqueues', queue)),
    () => this.#with('jobs', (job) => this.#replace(job)),
    () => this.#with('jobs', (job) => this.#annotate('jobs', job)),
    () => this.#with<Job>('jobs', (job) => this.#resize(job)),
    () => this.#with('workloads', (workload) => this.#annotate('workloads', workload)),
    () => this.#with('workloads', (workload) => this.#delete('workloads', workload)),
    () => this.#with<Workload>('workloads', (workload) => this.#toggleActive(workload)),
    () => this.#with<ClusterQueue>('clusterqueues', (queue) => this.#toggleHold('clusterqueues', queue)),
    () => this.#with<ClusterQueue>('clusterqueues', (queue) => this.#raiseQuota(queue)),
  ];
  #submitted = 0;

  constructor(world: World) {
    this.#world = world;
    this.#queues = ['a', 'b', 'c'].slice(0, world.dice.between(1, 3));
  }

  /** Sets the queues up, in any order, and then acts now and then for the given time. */
  start(durationMs: number): void {
    const { timeline, dice, story } = this.#world;
    const soon = (type: ResourceType, name: string, fields: object) =>
      timeline.after(dice.between(0, 2000), () => this.#create(type, name, fields));
    this.#create(kinds.Namespace, namespace, {});
    for (const [name, value] of Object.entries(priorities)) soon(kinds.WorkloadPriorityClass, name, { value });
    for (const name of flavors) {
      const placed = story.hasTopology && name === 'reserved' && { topologyName: 'hosts' };
      soon(kinds.ResourceFlavor, name, { spec: { nodeLabels: { pool: name }, ...placed } });
    }
    if (story.hasTopology) {
      soon(kinds.Topology, 'hosts', { spec: { levels: [{ nodeLabel: HOSTNAME_LABEL }] } });
      for (const name of ['n1', 'n2', 'n3']) timeline.after(dice.between(0, 10_000), () => this.#addNode(name));
    }
    if (story.hasCheck) runCheck(this.#world);
    for (const name of this.#queues) {
      soon(kinds.ClusterQueue, name, { spec: this.#queueSpec() });
      soon(kinds.LocalQueue, name, { spec: { clusterQueue: name } });
    }
    for (let left = dice.between(10, 35); left > 0; left--) {
      timeline.after(dice.between(0, durationMs), dice.pick(this.#actions));
    }
  }

  liftHolds(): void {
    for (const plural of ['clusterqueues', 'localqueues']) {
      for (const queue of this.#world.store.list(plural))
        if (queue.spec.stopPolicy !== 'None') this.#toggleHold(plural, queue);
    }
  }

  deleteEverything(): void {
    for (const group of this.#world.pods.groups.keys()) this.#withdraw(group);
    for (const plural of ['topologies', 'admissionchecks', 'resourceflavors', 'clusterqueues', 'localqueues', 'jobs']) {
      for (const object of this.#world.store.list(plural)) this.#delete(plural, object);
    }
  }

  #queueSpec(): object {
    const { dice } = this.#world;
    const inCohort = dice.chance(0.75);
    const quota = (nominalQuota: number) => ({
      name: 'cpu',
      nominalQuota,
      ...(inCohort && dice.chance(0.3) && { borrowingLimit: dice.between(0, 3) }),
      ...(inCohort && dice.chance(0.2) && { lendingLimit: dice.between(0, nominalQuota) }),
    });
    // Pods that ask for no topology get one only where every flavor has one.
    const offered = flavors.slice(0, this.#world.story.hasTopology ? 1 : dice.between(1, 2));
    return {
      ...(inCohort && { cohortName: 'shared' }),
      ...(this.#world.story.hasCheck && { admissionChecksStrategy: { admissionChecks: [{ name: CHECK }] } }),
      namespaceSelector: {},
      queueingStrategy: dice.chance(0.2) ? 'StrictFIFO' : 'BestEffortFIFO',
      preemption: {
        withinClusterQueue: dice.pick(['Never', 'LowerPriority', 'LowerPriority']),
        reclaimWithinCohort: dice.pick(['Never', 'LowerPriority', 'Any']),
      },
      resourceGroups: [
        {
          coveredResources: ['cpu'],
          flavors: offered.map((name) => ({ name, resources: [quota(dice.between(1, 5))] })),
        },
      ],
    };
  }

  /** The Job is suspended already, as the webhook would have it. */
  #submit(name = `job-${++this.#submitted}`): void {
    const { dice } = this.#world;
    const labels = {
      [Keys.queueName]: dice.pick(this.#queues),
      [Keys.priorityClass]: dice.pick(Object.keys(priorities)),
    };
    if (this.#world.story.hasPods) return this.#world.pods.submit(name, labels, dice.between(1, 3));
    const container = { name: 'main', image: 'work', resources: { requests: { cpu: String(dice.pick([1, 1, 2])) } } };
    const parallelism = dice.between(1, 3);
    const template = { metadata: {}, spec: { restartPolicy: 'Never', containers: [container] } };
    const spec = { suspend: true, parallelism, completions: parallelism + dice.between(0, 1), template };
    this.#create(jobType, name, { metadata: { labels }, spec });
  }

  #addNode(name: string): void {
    const { store, dice } = this.#world;
    this.#create(kinds.Node, name, { metadata: { labels: { pool: 'reserved', [HOSTNAME_LABEL]: name } }, spec: {} });
    const allocatable = { cpu: String(dice.between(1, 2)), pods: '110' };
    store.patchStatus('nodes', { name }, { status: { allocatable, conditions: [{ type: 'Ready', status: 'True' }] } });
  }

  #withdraw(group: string): void {
    this.#world.trace.note(`a user deletes the group ${group}`);
    this.#world.pods.withdraw(group);
  }

  #replace(job: Stored): void {
    this.#delete('jobs', job);
    this.#submit(job.metadata.name);
  }

  #resize({ metadata, spec }: Job): void {
    this.#patch('jobs', metadata, { spec: { parallelism: this.#world.dice.between(1, spec.completions) } });
  }

  #annotate(plural: string, { metadata }: Stored): void {
    this.#patch(plural, metadata, { metadata: { annotations: { note: String(this.#world.timeline.elapsed) } } });
  }

  #toggleActive(workload: Workload): void {
    // Reactivating before the release takes the freed quota back at once, which no manager could prevent.
    if (!workload.spec.active && isTrue(workload, 'QuotaReserved')) return;
    this.#patch('workloads', workload.metadata, { spec: { active: !workload.spec.active } });
  }

  #toggleHold(plural: string, { metadata, spec }: ClusterQueue): void {
    const stopPolicy = spec.stopPolicy === 'None' ? this.#world.dice.pick(['Hold', 'HoldAndDrain']) : 'None';
    this.#patch(plural, metadata, { spec: { stopPolicy } });
  }

  /** Quota never falls here: an admission that is already on its way could not be blamed for missing that. */
  #raiseQuota({ metadata, spec }: ClusterQueue): void {
    const resourceGroups = structuredClone(spec.resourceGroups);
    const quota = resourceGroups?.[0]?.flavors[0]?.resources[0];
    if (quota) quota.nominalQuota = Number(quota.nominalQuota) + 1;
    this.#patch('clusterqueues', metadata, { spec: { resourceGroups } });
  }

  #with<T = Stored>(plural: string, act: (object: T) => void): void {
    const objects = this.#world.store.list<T>(plural);
    if (objects.length > 0) act(this.#world.dice.pick(objects));
  }

  #create({ apiVersion, kind, plural, namespaced }: ResourceType, name: string, fields: { metadata?: object }): void {
    const metadata = { ...fields.metadata, name, ...(namespaced && { namespace }) };
    this.#world.trace.note(`a user creates ${plural}/${name} ${JSON.stringify(fields)}`);
    this.#world.store.create(plural, { apiVersion, kind, ...fields, metadata });
  }

  #patch(plural: string, ref: Stored['metadata'], patch: object): void {
    this.#world.trace.note(`a user patches ${plural}/${ref.name} ${JSON.stringify(patch)}`);
    this.#world.store.patch(plural, ref, patch);
  }

  #delete(plural: string, { metadata }: Stored): void {
    this.#world.trace.note(`a user deletes ${plural}/${metadata.name}`);
    this.#world.store.delete(plural, metadata);
  }
}
