import { hash } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import type { ClientContext } from '../client/client.ts';
import { resourceType, type ResourceType } from '../client/objects.ts';
import { messageOf } from '../runtime/log.ts';
import { HttpError } from './http-error.ts';

export interface User {
  readonly username: string;
  readonly uid?: string;
  readonly groups?: readonly string[];
  readonly extra?: Readonly<Record<string, readonly string[]>>;
}

/** What a request reads, in the terms of RBAC. */
type Target =
  | { readonly path: string }
  | {
      readonly group: string;
      readonly version?: string;
      readonly resource: string;
      readonly subresource?: string;
      readonly namespace?: string;
      readonly name?: string;
    };

const TOKEN_REVIEW = resourceType('authentication.k8s.io/v1', 'TokenReview');
const ACCESS_REVIEW = resourceType('authorization.k8s.io/v1', 'SubjectAccessReview');
/** As long as Kubernetes' own aggregated servers trust an answer. */
const TRUST_MS = 10_000;
const MOST_REMEMBERED = 4096;
/** Unknown callers can make us ask the API server, and must not crowd out the writes that start jobs. */
const MOST_REVIEWS_AT_ONCE = 16;

/** Leaves it to the API server to say who a caller is, and what they may read. */
export class Gatekeeper {
  readonly #context: Omit<ClientContext, 'random'>;
  /** Oldest first, by a hash, so that no token outlives its request. */
  readonly #reviews = new Map<string, { until: number; status: Promise<unknown> }>();
  #underWay = 0;

  constructor(context: Omit<ClientContext, 'random'>) {
    this.#context = context;
  }

  /** The owner of the request's bearer token, or undefined if it has none. */
  async authenticate({ headers }: IncomingMessage): Promise<User | undefined> {
    const token = /^bearer +(\S+)$/i.exec(headers.authorization ?? '')?.[1];
    if (!token) return undefined;
    type Status = { authenticated?: boolean; user: User };
    const { authenticated, user } = await this.#review<Status>(TOKEN_REVIEW, { token });
    if (!authenticated) throw new HttpError(401, 'The token is not valid.');
    return user;
  }

  /** Refuses a user who may not get the target. */
  async authorize(user: User, target: Target): Promise<void> {
    if (await this.allows(user, 'get', target)) return;
    const what = 'path' in target ? target.path : `${target.resource}/${target.subresource} of "${target.name}"`;
    throw new HttpError(403, `User "${user.username}" may not get ${what}.`);
  }

  async allows({ username, ...user }: User, verb: string, target: Target): Promise<boolean> {
    // The API server never refuses this group, and its health checks of an aggregated API come in it.
    if (user.groups?.includes('system:masters')) return true;
    const field = 'path' in target ? 'nonResourceAttributes' : 'resourceAttributes';
    const spec = { user: username, ...user, [field]: { verb, ...target } };
    return (await this.#review<{ allowed: boolean }>(ACCESS_REVIEW, spec)).allowed;
  }

  #review<Status>(type: ResourceType, spec: object): Promise<Status> {
    const now = this.#context.clock.monotonic();
    for (const [key, { until }] of this.#reviews) {
      if (until > now && this.#reviews.size < MOST_REMEMBERED) break;
      this.#reviews.delete(key);
    }
    const key = hash('sha256', JSON.stringify(spec));
    let status = this.#reviews.get(key)?.status;
    if (!status) {
      if (this.#underWay >= MOST_REVIEWS_AT_ONCE)
        throw new HttpError(429, 'Too many callers are being checked at once.');
      status = this.#ask(type, spec);
      status.catch(() => this.#reviews.delete(key));
      this.#reviews.set(key, { until: now + TRUST_MS, status });
    }
    return status as Promise<Status>;
  }

  async #ask(type: ResourceType, spec: object): Promise<unknown> {
    const { client, log } = this.#context;
    this.#underWay++;
    try {
      return (await client.create<{ status: unknown }>(type, { metadata: {}, spec }, { timeoutMs: 10_000 })).status;
    } catch (error) {
      log.warn('Cannot check a caller.', { kind: type.kind, error: messageOf(error) });
      throw new HttpError(503, `The API server did not answer a ${type.kind}.`);
    } finally {
      this.#underWay--;
    }
  }
}
