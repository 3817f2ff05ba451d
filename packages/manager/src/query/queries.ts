import type { IncomingMessage } from 'node:http';
import { groupOf, kinds, type ResourceType } from '@sluice/api';
import { chunksOf } from '@sluice/history';
import { bodyOf, HttpError, type Gatekeeper, type Selection, type User } from '@sluice/kube';
import type { History } from '../history/history.ts';
import type { Runtime } from '../runtime.ts';
import { Answerer } from './answerer.ts';
import { isAboutHistory, QUERY_GROUP, QUERY_KINDS, QUERY_VERSION, type HistoryResource, type Topic } from './api.ts';
import { Changes } from './changes.ts';
import { askHistory } from './history.ts';
import type { AdapterLoader } from './protocol.ts';

/** As much as the API server takes for an object. */
const MOST_BYTES = 3 * 2 ** 20;
/** This thread parses it. */
const MOST_BYTES_ABOUT_HISTORY = 2 ** 19;
const MOST_PODS = 5000;
/** All callers share a limit on concurrent access reviews, and this is half of it. */
const REVIEWS_AT_ONCE = 8;

function refuse({ username }: User, { namespace }: Topic, what: string): never {
  throw new HttpError(403, `User "${username}" may not ${what} in the namespace "${namespace}".`);
}

/** The query API: it checks the caller, and leaves the work to another thread. */
export class Queries implements Disposable {
  readonly #runtime: Runtime;
  readonly #gatekeeper: Gatekeeper;
  readonly #answerer: Answerer;
  readonly #history: History | undefined;
  #lastReviews: Promise<unknown> = Promise.resolve();

  constructor(runtime: Runtime, gatekeeper: Gatekeeper, adapterLoader: AdapterLoader | undefined, history?: History) {
    const { configuration } = runtime;
    this.#runtime = runtime;
    this.#gatekeeper = gatekeeper;
    this.#history = history;
    this.#answerer = new Answerer(runtime, new Changes(runtime), { configuration, adapterLoader });
  }

  /** The answer as JSON. */
  async answer(topic: Topic, user: User, request: IncomingMessage): Promise<string> {
    const { resource, namespace } = topic;
    const target = { group: QUERY_GROUP, version: QUERY_VERSION, resource, namespace };
    if (!(await this.#gatekeeper.allows(user, 'create', target))) refuse(user, topic, `create ${resource}`);
    if (isAboutHistory(resource)) return this.#askHistory({ resource, namespace }, user, request);
    const rights = await this.#rightsOf(user, topic);
    const body = await bodyOf(request, MOST_BYTES);
    if (body === undefined) throw new HttpError(413, 'A question may have at most 3 MiB.');
    const [failing] = this.#runtime.cache.failingRequired();
    if (failing) throw new HttpError(503, `The manager cannot list ${failing.kind.plural}, so it may be out of date.`);

    const question = { resource, namespace, ...rights, user: user.username, body };
    let reply = await this.#answerer.ask(question);
    if ('needsPods' in reply)
      reply = await this.#answerer.ask({ ...question, pods: await this.#pods(reply.needsPods) });
    if ('body' in reply) return reply.body;
    if ('status' in reply) throw new HttpError(reply.status, reply.message);
    throw 'fault' in reply ? reply.fault : new Error('The query thread asks for Pods that it was given');
  }

  [Symbol.dispose](): void {
    this.#answerer[Symbol.dispose]();
  }

  #mayList(user: User, { apiVersion, plural }: ResourceType, namespace?: string): Promise<boolean> {
    return this.#gatekeeper.allows(user, 'list', { group: groupOf(apiVersion), resource: plural, namespace });
  }

  /** Callers take turns, with a few namespaces each. */
  async #listable(user: User, namespaces: Iterable<string>): Promise<string[]> {
    const existing = [...namespaces].filter((name) => this.#runtime.cache.watch(kinds.Namespace).get(name));
    const allowed: boolean[] = [];
    for (const names of chunksOf(existing, REVIEWS_AT_ONCE)) {
      const reviews = this.#lastReviews.then(() =>
        Promise.all(names.map((name) => this.#mayList(user, kinds.Workload, name))),
      );
      this.#lastReviews = reviews.catch(() => {});
      allowed.push(...(await reviews));
    }
    return existing.filter((_, index) => allowed[index]);
  }

  async #rightsOf(user: User, topic: Topic): Promise<{ readsAllWorkloads: boolean; readsQueues: boolean }> {
    // One at a time, since all callers share a limit on concurrent access reviews.
    const readsAllWorkloads = await this.#mayList(user, kinds.Workload);
    if (!readsAllWorkloads && !(await this.#mayList(user, kinds.Workload, topic.namespace)))
      refuse(user, topic, 'list Workloads');
    const readsQueues = topic.resource !== 'explanations' && (await this.#mayList(user, kinds.ClusterQueue));
    return { readsAllWorkloads, readsQueues };
  }

  async #askHistory(
    topic: Topic & { resource: HistoryResource },
    user: User,
    request: IncomingMessage,
  ): Promise<string> {
    const body = await bodyOf(request, MOST_BYTES_ABOUT_HISTORY);
    if (body === undefined) throw new HttpError(413, 'A question about the history may have at most 512 KiB.');
    const status = await askHistory(this.#history, {
      ...topic,
      body,
      now: this.#runtime.clock.now(),
      mayList: (namespace) => this.#mayList(user, kinds.Workload, namespace),
      refuse: (what) => refuse(user, topic, what),
      listable: (namespaces) => this.#listable(user, namespaces),
    });
    const type = { apiVersion: `${QUERY_GROUP}/${QUERY_VERSION}`, kind: QUERY_KINDS[topic.resource] };
    // The status is JSON already, and may be large.
    return `${JSON.stringify({ ...type, metadata: { namespace: topic.namespace } }).slice(0, -1)},"status":${status}}`;
  }

  async #pods(selection: Selection): Promise<string[]> {
    const { client, signal } = this.#runtime;
    const pods: string[] = [];
    for await (const { items } of client.pages(kinds.Pod, { ...selection, signal })) {
      if (pods.push(...items.map((pod) => JSON.stringify(pod))) >= MOST_PODS) break;
    }
    return pods;
  }
}
