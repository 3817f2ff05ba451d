import { type ClusterQueue, HOSTNAME_LABEL, kinds, type ResourceType } from '@sluice/api';

import { CHECK, runCheck } from './approver.ts';
import { NAMESPACE, type World } from './world.ts';

export const PRIORITIES = { low: 0, normal: 100, high: 1000 };
const FLAVORS = ['reserved', 'spot'];

/** Sets up queues and their policy, and changes them while they are in use. */
export class Administrator {
  readonly queues: string[];
  readonly #world: World;

  constructor(world: World) {
    this.#world = world;
    this.queues = ['a', 'b', 'c'].slice(0, world.dice.between(1, 3));
  }

  start(durationMs: number): void {
    const world = this.#world;
    const { timeline, dice, story } = world;
    // Things arrive in any order.
    const soon = (type: ResourceType, name: string, fields: object) =>
      timeline.after(dice.between(0, 2000), () => world.create(type, name, fields));
    world.create(kinds.Namespace, NAMESPACE, {});
    for (const [name, value] of Object.entries(PRIORITIES)) soon(kinds.WorkloadPriorityClass, name, { value });
    for (const name of FLAVORS) {
      const placed = story.hasTopology && name === 'reserved' && { topologyName: 'hosts' };
      soon(kinds.ResourceFlavor, name, { spec: { nodeLabels: { pool: name }, ...placed } });
    }
    if (story.hasTopology) soon(kinds.Topology, 'hosts', { spec: { levels: [{ nodeLabel: HOSTNAME_LABEL }] } });
    if (story.hasCheck) runCheck(world);
    if (story.hasPolicy) world.create(kinds.QueuePolicy, 'policy', { spec: this.#policySpec() });
    for (const name of this.queues) {
      soon(kinds.ClusterQueue, name, { spec: this.#queueSpec() });
      soon(kinds.LocalQueue, name, { spec: { clusterQueue: name } });
    }
    const changes = [
      () => world.withAny('localqueues', (queue) => this.#toggleHold('localqueues', queue)),
      () => world.withAny('clusterqueues', (queue) => this.#toggleHold('clusterqueues', queue)),
      () => world.withAny('clusterqueues', (queue) => this.#changeQuota(queue)),
      () => world.withAny('clusterqueues', (queue) => this.#changeQuota(queue)),
    ];
    world.schedule(changes, [0, 5], durationMs);
  }

  liftHolds(): void {
    for (const plural of ['clusterqueues', 'localqueues']) {
      const held = this.#world.store.list(plural).filter(({ spec }) => spec.stopPolicy !== 'None');
      for (const queue of held) this.#toggleHold(plural, queue);
    }
  }

  deleteQueues(): void {
    for (const plural of ['topologies', 'admissionchecks', 'resourceflavors', 'clusterqueues', 'localqueues']) {
      for (const object of this.#world.store.list(plural)) this.#world.delete(plural, object);
    }
  }

  #queueSpec(): object {
    const { dice, story } = this.#world;
    const inCohort = dice.chance(0.75);
    const quota = (nominalQuota: number) => ({
      name: 'cpu',
      nominalQuota,
      ...(inCohort && dice.chance(0.3) && { borrowingLimit: dice.between(0, 6) }),
      ...(inCohort && dice.chance(0.2) && { lendingLimit: dice.between(0, nominalQuota) }),
    });
    // Some kinds request memory by default, so its quota is ample.
    const memory = { name: 'memory', nominalQuota: '1Ti' };
    // Pods that ask for no topology get one only where every flavor has one.
    const offered = FLAVORS.slice(0, story.hasTopology ? 1 : dice.between(1, 2));
    const flavors = offered.map((name) => ({ name, resources: [quota(dice.between(2, 9)), memory] }));
    return {
      ...(inCohort && { cohortName: 'shared' }),
      ...(story.hasCheck && { admissionChecksStrategy: { admissionChecks: [{ name: CHECK }] } }),
      namespaceSelector: {},
      queueingStrategy: dice.chance(0.2) ? 'StrictFIFO' : 'BestEffortFIFO',
      preemption: {
        withinClusterQueue: dice.pick(['Never', 'LowerPriority', 'LowerPriority']),
        reclaimWithinCohort: dice.pick(['Never', 'LowerPriority', 'Any']),
      },
      resourceGroups: [{ coveredResources: ['cpu', 'memory'], flavors }],
    };
  }

  #policySpec(): object {
    const { dice, story } = this.#world;
    const mayBeShort = !story.kinds.some(({ isQueuedByPod }) => isQueuedByPod);
    const long = [{ default: '24h' }, { default: '24h', max: '25h' }];
    const runtimes = mayBeShort ? [...long, { default: '25s' }, { default: '25s', max: '60s' }] : long;
    return {
      targetRef: dice.pick([
        { kind: 'Cohort', name: 'shared' },
        { kind: 'ClusterQueue', name: 'a' },
      ]),
      backfill: dice.chance(0.5),
      ...(dice.chance(story.hasExtensions ? 0.8 : 0.5) && { runtime: dice.pick(runtimes) }),
      ...(story.hasUserLimits && { perUser: this.#userLimits() }),
      ...(dice.chance(0.5) && { minRuntime: { withinQueue: '20s', reclaim: '10s' } }),
      ...(dice.chance(0.4) && { budget: { period: 'Month', hours: { cpu: dice.pick(['0.003', '0.02', '1000']) } } }),
      // A queue's status follows its past borrowing, which must decay within the hour that a run may take.
      ...(story.configuration.fairSharing && dice.chance(0.5) && { history: { halfLife: '4m' } }),
    };
  }

  #userLimits(): object {
    const { dice } = this.#world;
    const [count, cpus] = [{ maxRunning: dice.between(1, 2) }, { resources: { cpu: dice.between(2, 7) } }];
    return { ...dice.pick([count, cpus, { ...count, ...cpus }]), takeTurns: dice.chance(0.5) };
  }

  #toggleHold(plural: string, queue: ClusterQueue): void {
    const stopPolicy = queue.spec.stopPolicy === 'None' ? this.#world.dice.pick(['Hold', 'HoldAndDrain']) : 'None';
    this.#world.patch(plural, queue, { spec: { stopPolicy } });
  }

  #changeQuota(queue: ClusterQueue): void {
    const resourceGroups = structuredClone(queue.spec.resourceGroups);
    const [quota] = resourceGroups[0].flavors[0].resources;
    const wanted = Number(quota.nominalQuota) + this.#world.dice.between(-3, 3);
    quota.nominalQuota = Math.max(wanted, Number(quota.lendingLimit ?? 0));
    this.#world.patch('clusterqueues', queue, { spec: { resourceGroups } });
  }
}
