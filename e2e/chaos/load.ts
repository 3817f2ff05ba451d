import { randomInt } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';

import { isTrue, Keys } from '@sluice/api';
import { batchJobs } from '@sluice/manager/cluster';
import { PodAnnotations } from '@sluice/sandbox';

import { checkNothingIsLeft, checkRest } from '../invariants/rest.ts';
import { clusterQueue, flavor, job, localQueue, node, priorityClass, range } from '../lib/objects.ts';
import { atRest, untilSuccess, say, type ChaosCluster } from './cluster.ts';

const QUEUES = ['a', 'b'];
const CLASSES = ['low', 'normal', 'high'];
const CPUS = 8;
/** How many Jobs to keep submitted. They average two Pods, so half of them wait. */
const JOBS = QUEUES.length * CPUS;

const anyOf = (choices) => choices[randomInt(choices.length)];

/** An endless stream of short Jobs in two queues that borrow from and preempt each other. */
export class Load {
  readonly #site: ChaosCluster;
  #submitted = 0;
  #isOn = true;
  #churning: Promise<void> | undefined;

  constructor(site: ChaosCluster) {
    this.#site = site;
  }

  async start(): Promise<void> {
    const preemption = { withinClusterQueue: 'LowerPriority', reclaimWithinCohort: 'Any' };
    const objects = [
      node('reserved', { pool: 'reserved' }, { cpu: 1000, memory: '1Ti', pods: 1000 }),
      flavor('reserved', { nodeLabels: { pool: 'reserved' } }),
      ...CLASSES.map((name, value) => priorityClass(name, value)),
      ...QUEUES.map((name) => clusterQueue(name, { reserved: { cpu: CPUS } }, { cohortName: 'shared', preemption })),
      ...QUEUES.map((name) => localQueue(name, name)),
    ];
    for (const object of objects) await untilSuccess(() => this.#site.t.create(object));
    this.#churning = this.#churn();
  }

  /** Ends the churn, overfills the queues with Jobs that run on, and checks the cluster at rest. */
  async settle(): Promise<void> {
    const { history } = this.#site;
    this.#isOn = false;
    await this.#churning;
    for (const _ of range(JOBS)) await untilSuccess(() => this.#submit({}));
    await atRest(
      () => this.#versions(),
      () => checkRest(history, [batchJobs], Date.now()),
    );
    const running = history.list('workloads').filter((one) => isTrue(one, 'Admitted') && !isTrue(one, 'Finished'));
    say(`At rest, ${running.length} Jobs run, and all is in order.`);
  }

  async remove(): Promise<void> {
    const { history, api } = this.#site;
    for (const plural of ['resourceflavors', 'clusterqueues', 'localqueues', 'jobs']) {
      for (const object of history.list(plural)) await api.delete(object, { propagationPolicy: 'Background' });
    }
    await untilSuccess(() => checkNothingIsLeft(history));
    say('Everything is deleted, and nothing is left.');
  }

  #versions() {
    return ['jobs', 'workloads', 'pods', 'clusterqueues'].flatMap((plural) => this.#site.history.list(plural));
  }

  async #churn(): Promise<void> {
    const { history, api } = this.#site;
    while (this.#isOn) {
      await setTimeout(100);
      const unfinished = history.list('jobs').filter((one) => !batchJobs.hasFinished(one));
      // Users are refused while a webhook or the API server is down, and simply go on.
      if (unfinished.length < JOBS)
        await this.#submit({ [PodAnnotations.runSeconds]: `${randomInt(1, 4)}` }).catch(() => {});
      else if (randomInt(30) === 0)
        await api.delete(anyOf(unfinished), { propagationPolicy: anyOf(['Background', 'Foreground']) }).catch(() => {});
    }
  }

  #submit(annotations: object) {
    const labels = { [Keys.priorityClass]: anyOf(CLASSES) };
    const slowness = { [PodAnnotations.slowStop]: `${anyOf([0, 0, 1, 3, 5])}` };
    const template = { annotations: { ...annotations, ...slowness }, terminationGracePeriodSeconds: 5 };
    const spec = { pods: randomInt(1, 4), labels, template, ttlSecondsAfterFinished: 2 };
    return this.#site.t.create(job(`job-${++this.#submitted}`, anyOf(QUEUES), { cpu: 1 }, spec));
  }
}
