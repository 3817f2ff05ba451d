import { InputError, formatAmount, kinds, type ResourceType } from '@sluice/api';
import { hasStatus, pathOf, silentLog, sleep, systemClock, type Client, type Log } from '@sluice/kube';
import type { ConnectionFlags } from '../arguments/connection.ts';
import { listing, mirroring, type Collect } from '../cluster/collect.ts';
import { interruption } from '../cluster/interruption.ts';
import { openCluster } from '../cluster/open.ts';
import { clusterQueueNameOf } from '../cluster/stored.ts';
import { printJson, paint } from '../terminal/text.ts';
import { drawForest } from './draw.ts';
import { clusterQueueFacts, cohortFacts, workloadFacts, type Facts } from './facts.ts';
import { branchesNamed, forestOf, type Branch, type Forest } from './forest.ts';
import { openScreen } from './screen.ts';

export interface StatusFlags extends ConnectionFlags {
  watch?: boolean;
  waiting: number;
  output?: 'json';
}

export async function showStatus(name: string | undefined, flags: StatusFlags): Promise<void> {
  await using cluster = await openCluster(flags);
  const { client } = cluster;
  const readable = await readableKinds(client, flags);
  const view = (facts: Facts): Forest => {
    const forest = forestOf(facts);
    return name === undefined ? forest : { roots: branchesNamed(forest.roots, name), withoutQueue: [] };
  };
  const draw = (forest: Forest): string[] => drawForest(forest, { ...flags, now: Date.now() });
  if (flags.watch) return await watch(client, readable, (facts) => draw(view(facts)));

  const forest = view((await gather(readable, listing(client)))());
  if (name !== undefined && forest.roots.length === 0)
    throw new InputError(`there is no Cohort or ClusterQueue "${name}"`);
  if (flags.output) printJson(jsonOf(forest, flags));
  else console.log(draw(forest).join('\n'));
}

/** Only ClusterQueues are required. Someone who may read less than all still gets the usage and the counts. */
async function readableKinds(client: Client, { waiting }: StatusFlags): Promise<Set<ResourceType>> {
  const mayRead = async (type: ResourceType): Promise<boolean> => {
    try {
      await client.request({ method: 'GET', path: pathOf(type), query: { limit: 1 } });
      return true;
    } catch (error) {
      if (type === kinds.ClusterQueue || !hasStatus(error, 403)) throw error;
      console.error(`You may not list all ${type.kind}s, so what they would add is left out.`);
      return false;
    }
  };
  await mayRead(kinds.ClusterQueue);
  const namesWaiters = waiting > 0 && (await mayRead(kinds.LocalQueue)) && (await mayRead(kinds.Workload));
  return new Set([
    kinds.ClusterQueue,
    ...((await mayRead(kinds.Cohort)) ? [kinds.Cohort] : []),
    ...(namesWaiters ? [kinds.LocalQueue, kinds.Workload] : []),
  ]);
}

async function gather(readable: Set<ResourceType>, collect: Collect): Promise<() => Facts> {
  const ifReadable: Collect = (type, keep) => (readable.has(type) ? collect(type, keep) : Promise.resolve(new Map()));
  const [queues, cohorts, clusterQueueNames, workloads] = await Promise.all([
    ifReadable(kinds.ClusterQueue, clusterQueueFacts),
    ifReadable(kinds.Cohort, cohortFacts),
    ifReadable(kinds.LocalQueue, clusterQueueNameOf),
    ifReadable(kinds.Workload, workloadFacts),
  ]);
  return () => ({
    nodes: [...cohorts.values(), ...queues.values()],
    clusterQueueNames,
    waiters: workloads.values().filter((each) => 'localQueue' in each),
    held: workloads.values().filter((each) => 'pods' in each),
  });
}

async function watch(client: Client, readable: Set<ResourceType>, draw: (facts: Facts) => string[]): Promise<void> {
  const signal = interruption();
  let hasChanged = true;
  let watchError: string | undefined;
  const note = (message: string | undefined): void => void ([watchError, hasChanged] = [message, true]);
  // Watch errors are shown, or a stale view would look like an idle cluster.
  const log: Log = { ...silentLog, warn: note, error: note, info: () => note(undefined) };
  const facts = await gather(readable, mirroring({ client, log, signal, onChange: () => (hasChanged = true) }));

  using screen = openScreen();
  while (!signal.aborted) {
    // On a terminal the ages tick.
    if (hasChanged || process.stdout.isTTY) {
      const warning = watchError === undefined ? [] : [paint('red', `This may be out of date. ${watchError}`)];
      screen.show([...warning, ...draw(facts())]);
    }
    hasChanged = false;
    await sleep(systemClock, 1000, signal);
  }
}

function jsonOf({ roots, withoutQueue }: Forest, { waiting }: StatusFlags): object {
  const branchJson = ({ usages, waiters, heldForPods, children, ...branch }: Branch): object => ({
    ...branch,
    usage: usages.map(({ flavor, resource, quota, used }) => ({
      flavor,
      resource,
      quota: formatAmount(resource, quota),
      used: formatAmount(resource, used),
    })),
    heldForPods: heldForPods.slice(0, waiting),
    waiters: waiters.slice(0, waiting),
    children: children.map(branchJson),
  });
  return { roots: roots.map(branchJson), withoutQueue: withoutQueue.slice(0, waiting) };
}
