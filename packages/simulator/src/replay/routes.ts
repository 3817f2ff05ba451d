import { defined, InputError, keyOf, kinds, type KubeObject, type LocalQueue } from '@sluice/api';
import { getOrCreate } from '@sluice/core/internal';
import { is } from '../model/state.ts';
import type { Route } from '../trace/trace.ts';

export interface Destination {
  readonly namespace: string;
  readonly queueName: string;
  readonly clusterQueue: string;
  readonly priority: number | undefined;
}

/** Finds the LocalQueue and the priority of each route, or says why there is none. */
export function router(
  objects: readonly KubeObject[],
  fallback: string | undefined,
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
      throw new InputError(`several LocalQueues are called ${name}. Name one as NAMESPACE/${name}`);
    return matches[0];
  }
  if (fallback && !queues.some((queue) => [keyOf(queue), queue.metadata.name].includes(fallback))) {
    throw new InputError(`--queue: there is no LocalQueue ${fallback}. There are: ${choices}`);
  }

  function defaultQueue(namespace: string | undefined): LocalQueue {
    const local = queues.filter(({ metadata }) => metadata.namespace === namespace);
    const only = [local, queues].find(({ length }) => length === 1)?.[0];
    const queue = fallback ? (named(fallback, namespace) ?? named(fallback, undefined)) : only;
    if (!queue) throw new InputError(`some jobs name no queue. Choose one with --queue, from: ${choices}`);
    return queue;
  }

  function resolve({ namespace, queue: name, partition, priority }: Route): Destination | string {
    const queue = name ? named(name, namespace) : (partition && named(partition, namespace)) || defaultQueue(namespace);
    if (!queue) return `LocalQueue ${name} does not exist`;
    const value =
      typeof priority === 'string'
        ? classes.find(({ metadata }) => metadata.name === priority.toLowerCase())?.value
        : priority;
    if (priority !== undefined && value === undefined) return `WorkloadPriorityClass ${priority} does not exist`;
    const { metadata, spec } = queue;
    const home = defined(metadata.namespace, 'A LocalQueue has no namespace');
    return { namespace: home, queueName: metadata.name, clusterQueue: spec.clusterQueue, priority: value };
  }

  const known = new Map<Route, Destination | string>();
  return (route) => getOrCreate(known, route, () => resolve(route));
}
