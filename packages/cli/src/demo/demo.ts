import { setTimeout as sleep } from 'node:timers/promises';
import { Keys, assert, keyOf, kinds, type ResourceType } from '@sluice/api';
import type { Client, ObjectRef } from '@sluice/kube';
import { PodAnnotations, SandboxError, setPodState, type SimulatedPod } from '@sluice/sandbox';
import { explain } from '@sluice/simulator';
import { drawExplanation } from '../answers/draw-explanation.ts';
import { listParsed, readCluster } from '../answers/live.ts';
import { JOB } from '../cluster/resource-types.ts';
import { GPU, NODE_GROUP, nodeSize } from '../sandbox/nodes.ts';
import { overviewOf, isSettled, type Overview, type JobState } from './overview.ts';
import { gpuQuota, jobSpec } from './manifests.ts';
import { drawOverview } from './table.ts';

interface QueueSettings {
  gpus: number;
  cohort?: string;
  /** Gives the queue a flavor with a topology of these node labels. */
  levels?: string[];
}

interface JobSettings {
  /** The Job's time limit. */
  hours?: number;
  queue: string;
  gpus: number;
  /** For the Pod template. */
  annotations?: Record<string, string>;
}

const namespace = 'default';
const timeoutMs = 40_000;
/** Time to read. The pause also keeps Jobs in order, since their timestamps count whole seconds. */
const pauseMs = 2000;

/** What a chapter can do: act as the cluster's users, and print what Sluice decided. */
export class Demo {
  readonly client: Client;
  readonly #signal: AbortSignal;

  constructor(client: Client, signal: AbortSignal) {
    this.client = client;
    this.#signal = signal;
  }

  /** Creates or changes a team's ClusterQueue, and its LocalQueue of the same name. */
  async setQueue(name: string, { gpus, cohort, levels }: QueueSettings): Promise<void> {
    const flavor = levels ? 'racked-gpu' : 'gpu';
    const apply = (type: ResourceType, metadata: ObjectRef, spec: object): Promise<unknown> =>
      this.client.apply(type, { metadata, spec }, { fieldManager: 'sluice-demo' });
    if (levels) await apply(kinds.Topology, { name: flavor }, { levels: levels.map((nodeLabel) => ({ nodeLabel })) });
    await apply(kinds.ResourceFlavor, { name: flavor }, levels ? { topologyName: flavor, nodeLabels: NODE_GROUP } : {});
    const preemption = { withinClusterQueue: 'LowerPriority', reclaimWithinCohort: 'Any' };
    const spec = { cohortName: cohort, namespaceSelector: {}, preemption, resourceGroups: gpuQuota(flavor, gpus) };
    await apply(kinds.ClusterQueue, { name }, spec);
    await apply(kinds.LocalQueue, { namespace, name }, { clusterQueue: name });
  }

  /** Creates a Job whose Pods each fill a node, and waits until its Workload has a status, so that Jobs queue in order. */
  async submit(name: string, { queue, gpus, hours, annotations }: JobSettings): Promise<void> {
    const pods = Math.ceil(gpus / nodeSize[GPU]);
    const labels = { [Keys.queueName]: queue, [Keys.maxExecTimeSeconds]: hours && `${hours * 3600}` };
    const spec = jobSpec(pods, gpus / pods, annotations);
    await this.client.create(JOB, { metadata: { namespace, name, labels }, spec });
    await this.#until(({ jobs }) => jobs.some((job) => job.name === name && job.why !== ''));
  }

  /** Lets a Job's Pods succeed. They run until then, so that the output is the same on a slow machine. */
  async finish(name: string): Promise<void> {
    const running = { namespace, labelSelector: `job-name=${name}`, fieldSelector: 'status.phase=Running' };
    for (const pod of await this.client.list<SimulatedPod>(kinds.Pod, running)) {
      await setPodState(this.client, pod, { phase: 'Succeeded' });
    }
  }

  /** Lets the terminating Pods of a Job go, which `slowStop` has kept until now. */
  async letStop(name: string): Promise<void> {
    for (const { metadata } of await this.client.list(kinds.Pod, { namespace, labelSelector: `job-name=${name}` })) {
      await this.client.patch(kinds.Pod, metadata, { metadata: { annotations: { [PodAnnotations.slowStop]: null } } });
    }
  }

  /** Waits until the named Jobs are in these states, and prints the cluster. A finished Job is shown only if named. */
  async show(states: Record<string, JobState>): Promise<void> {
    const isReached = ({ jobs }: Overview): boolean =>
      Object.entries(states).every(([name, state]) => jobs.some((job) => job.name === name && job.state === state));
    const { queues, jobs } = await this.#until((overview) => isSettled(overview) && isReached(overview));
    const shown = jobs.filter(({ name, state }) => state !== 'finished' || name in states);
    console.log(`\n${drawOverview({ queues, jobs: shown })}\n`);
    await sleep(pauseMs, undefined, { signal: this.#signal });
  }

  /** Prints what `sluice explain` says of a Job. */
  async explain(name: string): Promise<void> {
    const state = await readCluster(this.client, undefined);
    const workload = state.objects.find(
      ({ kind, metadata }) => kind === 'Workload' && metadata.ownerReferences?.[0]?.name === name,
    );
    assert(workload, `Job ${name} has no Workload`);
    const text = `$ sluice explain job/${name}\n${drawExplanation(explain(state, keyOf(workload)), state.now)}`;
    console.log(`\n${text.replaceAll(/^/gm, '  ')}\n`);
    await sleep(pauseMs, undefined, { signal: this.#signal });
  }

  async #until(isReached: (overview: Overview) => boolean): Promise<Overview> {
    const deadline = performance.now() + timeoutMs;
    for (;;) {
      const overview = await this.#read();
      if (isReached(overview)) return overview;
      if (performance.now() > deadline)
        throw new SandboxError(`The demo got no further than this:\n${drawOverview(overview)}`);
      await sleep(200, undefined, { signal: this.#signal });
    }
  }

  async #read(): Promise<Overview> {
    const [clusterQueues, workloads, pods] = await Promise.all([
      listParsed(this.client, kinds.ClusterQueue),
      listParsed(this.client, kinds.Workload, { namespace }),
      this.client.list(kinds.Pod, { namespace, fieldSelector: 'status.phase=Running' }),
    ]);
    return overviewOf(clusterQueues, workloads, pods);
  }
}
