import { defined, InputError, keyOf, kinds, type KubeObject, type LocalQueue } from '@sluice/api';
import { getOrCreate } from '@sluice/core/internal';
import { is } from '../model/state.ts';
import type { Route, TraceJob } from '../trace/trace.ts';

export interface Destination {
  readonly namespace: string;
  readonly queueName: string;
  readonly clusterQueue: string;
  readonly priority: number | undefined;
  readonly assumption: string | undefined;
}

interface Choice {
  readonly queue: LocalQueue;
  readonly assumption?: string;
}

/** Refuses a `--map` that would have no effect, and gives the rest in lower case, as a trace's names are. */
export function checkedMap(
  given: Readonly<Record<string, string>>,
  objects: readonly KubeObject[],
  jobs: readonly TraceJob[],
): Map<string, string> {
  const map = new Map(Object.entries(given).map(([from, to]) => [from.toLowerCase(), to.toLowerCase()]));
  if (map.size === 0) return map;
  const [places, types] = [new Set<string | undefined>(), new Set<string>()];
  for (const { route } of jobs) {
    places.add(route.queue).add(route.partition).add(route.account);
    for (const type of route.gpuTypes ?? []) types.add(type);
  }
  const queues = new Set(objects.filter(is(kinds.LocalQueue)).flatMap((queue) => [keyOf(queue), queue.metadata.name]));
  const flavors = new Set(objects.filter(is(kinds.ResourceFlavor)).map(keyOf));
  for (const [from, to] of map) {
    if ((places.has(from) && queues.has(to)) || (types.has(from) && flavors.has(to))) continue;
    const missing = [...(places.has(from) ? ['LocalQueue'] : []), ...(types.has(from) ? ['ResourceFlavor'] : [])];
    const cause =
      missing.length > 0
        ? `there is no ${missing.join(' or ')} ${to}`
        : `no job has the queue, partition, account or GPU type ${from}`;
    throw new InputError(`--map ${from}=${to}: ${cause}`);
  }
  return map;
}

/** Finds the LocalQueue and the priority of each route, or says why there is none. */
export function router(
  objects: readonly KubeObject[],
  fallback: string | undefined,
  map: ReadonlyMap<string, string>,
): (route: Route) => Destination | string {
  const queues = objects.filter(is(kinds.LocalQueue));
  const classes = objects.filter(is(kinds.WorkloadPriorityClass));
  const choices = queues.slice(0, 10).map(keyOf).join(', ');
  if (queues.length === 0) throw new InputError('the files have no LocalQueue for the jobs to go to');

  function named(name: string, namespace: string | undefined): LocalQueue | undefined {
    const matches = queues.filter(
      (queue) =>
        keyOf(queue) === name ||
        (queue.metadata.name === name && (namespace ?? queue.metadata.namespace) === queue.metadata.namespace),
    );
    if (matches.length > 1)
      throw new InputError(
        `several LocalQueues are called ${name}. Name one as NAMESPACE/${name}, in the trace, --queue or --map`,
      );
    return matches[0];
  }
  if (fallback && !queues.some((queue) => [keyOf(queue), queue.metadata.name].includes(fallback))) {
    throw new InputError(`--queue: there is no LocalQueue ${fallback}. There are: ${choices}`);
  }

  function defaultQueue(namespace: string | undefined): LocalQueue {
    const local = queues.filter(({ metadata }) => metadata.namespace === namespace);
    const only = [local, queues].find(({ length }) => length === 1)?.[0];
    const queue = fallback ? (named(fallback, namespace) ?? named(fallback, undefined)) : only;
    if (!queue) throw new InputError(`some jobs name no queue. Choose one with --queue or --map, from: ${choices}`);
    return queue;
  }

  function mapped(value: string | undefined, namespace: string | undefined): LocalQueue | undefined {
    const name = value && map.get(value);
    return name ? (named(name, namespace) ?? named(name, undefined)) : undefined;
  }

  function queueOf({ queue: name, partition, account, ...route }: Route): Choice | undefined {
    const ofAccount = queues.filter(({ metadata }) => account && metadata.namespace === account);
    const namespace = route.namespace ?? ofAccount[0]?.metadata.namespace;
    if (name) {
      const queue = mapped(name, namespace) ?? named(name, namespace) ?? named(name, route.namespace);
      return queue && { queue };
    }
    const queue =
      mapped(account, namespace) ??
      mapped(partition, namespace) ??
      (partition ? named(partition, namespace) : undefined) ??
      (account ? named(account, route.namespace) : undefined) ??
      (ofAccount.length === 1 && !route.namespace ? ofAccount[0] : undefined);
    if (queue) return { queue };
    const chosen = defaultQueue(namespace);
    if (!partition && !account) return { queue: chosen };
    return {
      queue: chosen,
      assumption: `a job goes to LocalQueue ${keyOf(chosen)}, since none matches its partition or account`,
    };
  }

  const choicesByName = new Map<string, Choice | undefined>();
  function resolve(route: Route): Destination | string {
    const { namespace, queue: name, partition, account, priority } = route;
    // Slurm gives nearly every job a priority, and so a route, of its own.
    const key = JSON.stringify([namespace, name, partition, account]);
    const { queue, assumption } = getOrCreate(choicesByName, key, () => queueOf(route)) ?? {};
    if (!queue) return `LocalQueue ${name} does not exist`;
    const value =
      typeof priority === 'string'
        ? classes.find(({ metadata }) => metadata.name === priority.toLowerCase())?.value
        : priority;
    if (priority !== undefined && value === undefined) return `WorkloadPriorityClass ${priority} does not exist`;
    const { metadata, spec } = queue;
    const home = defined(metadata.namespace, 'A LocalQueue has no namespace');
    return { namespace: home, queueName: metadata.name, clusterQueue: spec.clusterQueue, priority: value, assumption };
  }

  const known = new Map<Route, Destination | string>();
  return (route) => getOrCreate(known, route, () => resolve(route));
}
