import type { IncomingMessage } from 'node:http';
import { groupOf, kinds, type ResourceType } from '@sluice/api';
import { bodyOf, HttpError, type Gatekeeper, type Selection, type User } from '@sluice/kube';
import type { Runtime } from '../runtime.ts';
import { Answerer } from './answerer.ts';
import { QUERY_GROUP, QUERY_VERSION, type Topic } from './api.ts';
import { Changes } from './changes.ts';
import type { AdapterLoader } from './protocol.ts';

/** As much as the API server takes for an object. */
const MOST_BYTES = 3 * 2 ** 20;
const MOST_PODS = 5000;

/** The query API: it checks the caller, and leaves the work to another thread. */
export class Queries implements Disposable {
  readonly #runtime: Runtime;
  readonly #gatekeeper: Gatekeeper;
  readonly #answerer: Answerer;

  constructor(runtime: Runtime, gatekeeper: Gatekeeper, adapterLoader: AdapterLoader | undefined) {
    const { configuration } = runtime;
    this.#runtime = runtime;
    this.#gatekeeper = gatekeeper;
    this.#answerer = new Answerer(runtime, new Changes(runtime), { configuration, adapterLoader });
  }

  /** The answer as JSON. */
  async answer(topic: Topic, user: User, request: IncomingMessage): Promise<string> {
    const rights = await this.#rightsOf(user, topic);
    const body = await bodyOf(request, MOST_BYTES);
    if (body === undefined) throw new HttpError(413, 'A question may have at most 3 MiB.');
    const [failing] = this.#runtime.cache.failingRequired();
    if (failing) throw new HttpError(503, `The manager cannot list ${failing.kind.plural}, so it may be out of date.`);

    const question = { ...topic, ...rights, user: user.username, body };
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

  async #rightsOf(
    user: User,
    { resource, namespace }: Topic,
  ): Promise<{ readsAllWorkloads: boolean; readsQueues: boolean }> {
    const gatekeeper = this.#gatekeeper;
    const mayList = ({ apiVersion, plural }: ResourceType, within?: string): Promise<boolean> =>
      gatekeeper.allows(user, 'list', { group: groupOf(apiVersion), resource: plural, namespace: within });
    const refuse = (what: string): never => {
      throw new HttpError(403, `User "${user.username}" may not ${what} in the namespace "${namespace}".`);
    };
    // One at a time, since all callers share a limit on concurrent access reviews.
    const target = { group: QUERY_GROUP, version: QUERY_VERSION, resource, namespace };
    if (!(await gatekeeper.allows(user, 'create', target))) refuse(`create ${resource}`);
    const readsAllWorkloads = await mayList(kinds.Workload);
    if (!readsAllWorkloads && !(await mayList(kinds.Workload, namespace))) refuse('list Workloads');
    return { readsAllWorkloads, readsQueues: resource !== 'explanations' && (await mayList(kinds.ClusterQueue)) };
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
