// How an explanation names other jobs to its reader.
import { defined, type Workload } from '@sluice/api';
import { titleOf } from '../model/state.ts';

/** Whether the reader may list the Workloads of a namespace. */
export type MayRead = (namespace: string) => boolean;

const MAX_LISTED = 4;
const LIST = new Intl.ListFormat('en-GB');

const shortened = (names: readonly string[]): readonly string[] =>
  names.length > MAX_LISTED ? [...names.slice(0, MAX_LISTED - 1), `${names.length - MAX_LISTED + 1} more`] : names;

/** `a, b and c`, or `a, b, c and 7 more`. */
export const listed = (names: readonly string[]): string => LIST.format(shortened(names));

/** Names the jobs that the owner of one Workload may read, and counts the others. */
export class Names {
  readonly #workloads: ReadonlyMap<string, Workload>;
  readonly #here: string | undefined;
  readonly #mayRead: MayRead;

  constructor(workloads: ReadonlyMap<string, Workload>, asked: Workload, mayRead: MayRead) {
    this.#workloads = workloads;
    this.#here = asked.metadata.namespace;
    this.#mayRead = mayRead;
  }

  mayName(key: string): boolean {
    const namespace = key.slice(0, key.indexOf('/'));
    return namespace === this.#here || this.#mayRead(namespace);
  }

  /** The titles of those that the reader may read. */
  titles(keys: readonly string[]): string[] {
    return keys
      .filter((key) => this.mayName(key))
      .map((key) => titleOf(defined(this.#workloads.get(key), 'An unknown Workload is named'), this.#here));
  }

  /** `job/a, job/b and 2 jobs of other namespaces`. */
  list(keys: readonly string[]): string {
    const titles = this.titles(keys);
    const hidden = keys.length - titles.length;
    const counted = hidden === 1 ? 'a job of another namespace' : `${hidden} jobs of other namespaces`;
    return LIST.format([...shortened(titles), ...(hidden > 0 ? [counted] : [])]);
  }
}

const NAMED_WORKLOAD = /Workload ([^\s/]+)\/\S+( of ClusterQueue \S+)?/g;

/** The message of a condition or an Event, without the Workloads that the reader may not read. */
export const hideNames = (message: string, mayRead: MayRead): string =>
  message.replaceAll(NAMED_WORKLOAD, (named, namespace: string) =>
    mayRead(namespace) ? named : 'a job of another namespace',
  );

/** A Workload's conditions name no job of another namespace, except the one that preempted it. */
export function withoutHiddenNames(workload: Workload, mayRead: MayRead): Workload {
  const mayName: MayRead = (namespace) => namespace === workload.metadata.namespace || mayRead(namespace);
  const conditions = workload.status?.conditions?.map((condition) => ({
    ...condition,
    message: hideNames(condition.message, mayName),
  }));
  return { ...workload, status: { ...workload.status, conditions } };
}
