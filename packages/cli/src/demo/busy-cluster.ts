import { setInterval } from 'node:timers/promises';
import { HOSTNAME_LABEL, Keys, kinds, type ResourceType } from '@sluice/api';
import type { Client } from '@sluice/kube';
import { JOB } from '../cluster/resource-types.ts';
import { startDashboard } from '../dashboard/run-dashboard.ts';
import { BLOCK, GPU, NODE_GROUP, RACK, gpuNodes, nodeSize } from '../sandbox/nodes.ts';
import { historyFileOf, withSandbox } from '../sandbox/with-sandbox.ts';
import { gpuQuota, jobSpec } from './manifests.ts';
import { addPastRuns, PAST_DAYS } from './past-runs.ts';

/** Each team's quota of GPUs, and how many unfinished Jobs it keeps submitted. */
const TEAMS = [
  { name: 'vision', cohort: 'research', gpus: 16, jobs: 9 },
  { name: 'language', cohort: 'research', gpus: 24, jobs: 5 },
  { name: 'speech', cohort: 'research', gpus: 8, jobs: 1 },
  { name: 'search', cohort: 'product', gpus: 16, jobs: 2 },
];
const NODES = 16;

const anyOf = <T>(choices: readonly T[]): T => choices[Math.floor(Math.random() * choices.length)]!;

/** Keeps a sandbox full of Jobs that wait, borrow and preempt, and serves its dashboard. */
export async function showBusyCluster(): Promise<void> {
  console.error('Starting a Kubernetes control plane and Sluice on 127.0.0.1 ...');
  await withSandbox({ nodes: gpuNodes(NODES) }, async ({ sandbox, signal }) => {
    const { client } = sandbox;
    await addPastRuns(historyFileOf(sandbox), TEAMS);
    await setUpTeams(client);
    using dashboard = await startDashboard(client, { host: '127.0.0.1', port: 0 });
    console.log(
      `The dashboard is at ${dashboard.url}\n\nFour teams share ${NODES * nodeSize[GPU]} simulated GPUs. The history begins with ${PAST_DAYS} made-up days.\nPress Ctrl-C to stop and remove the cluster.`,
    );
    let submitted = 0;
    for await (const _ of setInterval(1000, undefined, { signal })) {
      const jobs = await client.list<{ metadata: { namespace: string }; status?: { completionTime?: string } }>(JOB);
      for (const { name, jobs: wanted } of TEAMS) {
        const unfinished = jobs.filter(
          ({ metadata, status }) => metadata.namespace === name && !status?.completionTime,
        );
        if (unfinished.length < wanted) await submit(client, name, ++submitted);
      }
    }
  });
}

async function setUpTeams(client: Client): Promise<void> {
  const add = (type: ResourceType, name: string, spec: object, namespace?: string): Promise<unknown> =>
    client.create(type, { metadata: { name, namespace }, spec });
  await add(kinds.Topology, 'racks', { levels: [BLOCK, RACK, HOSTNAME_LABEL].map((nodeLabel) => ({ nodeLabel })) });
  await add(kinds.ResourceFlavor, 'h100', { nodeLabels: NODE_GROUP, topologyName: 'racks' });
  for (const cohort of new Set(TEAMS.map((team) => team.cohort)))
    await add(kinds.Cohort, cohort, { parentName: 'company' });
  await add(kinds.QueuePolicy, 'research', {
    targetRef: { kind: 'Cohort', name: 'research' },
    runtime: { default: '2m' },
    budget: { period: 'Day', hours: { [GPU]: 1600 } },
  });
  for (const { name, cohort, gpus } of TEAMS) {
    await add(kinds.Namespace, name, {});
    await add(kinds.ClusterQueue, name, {
      cohortName: cohort,
      namespaceSelector: {},
      preemption: { reclaimWithinCohort: 'Any' },
      resourceGroups: gpuQuota('h100', gpus),
    });
    await add(kinds.LocalQueue, 'main', { clusterQueue: name }, name);
  }
}

function submit(client: Client, namespace: string, serial: number): Promise<unknown> {
  const [task, pods, gpus, level] = anyOf([
    ['evaluate', 1, 2, RACK],
    ['finetune', 2, 2, RACK],
    ['distill', 4, 2, RACK],
    ['pretrain', 3, 4, BLOCK],
  ] as const);
  const spec = jobSpec(pods, gpus, { [Keys.podSetRequiredTopology]: level }, ['sleep', `${anyOf([20, 40, 60, 90])}`]);
  return client.create(JOB, {
    metadata: { namespace, name: `${task}-${serial}`, labels: { [Keys.queueName]: 'main' } },
    spec: { ...spec, completionMode: 'Indexed', ttlSecondsAfterFinished: 600 },
  });
}
