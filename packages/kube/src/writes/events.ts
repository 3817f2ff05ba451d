import type { Client } from '../client/client.ts';
import type { KubeObject, ResourceType } from '../client/objects.ts';
import { hasStatus } from '../client/transport.ts';
import type { Clock, Random } from '../runtime/clock.ts';
import { KeyQueue } from '../runtime/key-queue.ts';
import { type Outcome, outcomeOf } from './in-flight-write.ts';

export interface EventReport {
  /** What the Event is about. Only its type, name and UID are kept. */
  object: KubeObject;
  /** A second object that is involved. */
  related?: KubeObject;
  type: 'Normal' | 'Warning';
  reason: string;
  message: string;
  /** Who reports it, as `kubectl describe` shows under "From". */
  component?: string;
}

/** What repeats have in common. Its JSON is their key, and the only copy that is kept: a burst leaves many waiting. */
type Content = [
  apiVersion: string,
  kind: string,
  namespace: string | null,
  name: string,
  uid: string | null,
  type: string,
  reason: string,
  message: string,
  component: string,
  related?: object,
];

/** An Event and its repeats. */
interface Series {
  /** It ends the Event's name. */
  salt: number;
  count: number;
  firstAt: number;
  lastAt: number;
  /** When it joined the queue, by the monotonic clock. */
  queuedAt: number;
  isStored: boolean;
  failures: number;
}

export const eventType: ResourceType = { apiVersion: 'v1', kind: 'Event', plural: 'events', namespaced: true };
export const mostWaitingEvents = 250_000;
const mostRemembered = 4096;
const mostAttempts = 5;
const encoder = new TextEncoder();
const messageBytes = new Uint8Array(1024);

/** The Events that wait to be written. A repeat raises the count of the first one instead of making another. */
export class Events {
  dropped = 0;
  /** How long the Event that was last sent had waited. */
  lagMs = 0;
  readonly #clock: Clock;
  readonly #random: Random;
  readonly #series = new Map<string, Series>();
  readonly #waiting = new KeyQueue();
  /** Series that are written, oldest first, kept for a while in case they repeat. */
  readonly #remembered = new KeyQueue();
  readonly #sending = new Set<string>();

  constructor(clock: Clock, random: Random) {
    this.#clock = clock;
    this.#random = random;
  }

  get size(): number {
    return this.#waiting.size;
  }

  add({ object, related, type, reason, message: fullMessage, component = 'sluice' }: EventReport): void {
    const { apiVersion, kind, metadata } = object;
    const { namespace = null, name, uid = null } = metadata;
    const message = fullMessage.slice(0, encoder.encodeInto(fullMessage, messageBytes).read);
    const content: Content = [apiVersion, kind, namespace, name, uid, type, reason, message, component];
    if (related) content.push(referenceTo(related));
    const key = JSON.stringify(content);
    const now = this.#clock.now();
    const series = this.#series.get(key);
    if (series) {
      series.count++;
      series.lastAt = now;
    } else {
      const salt = Math.floor(this.#random() * 2 ** 30);
      this.#series.set(key, { salt, count: 1, firstAt: now, lastAt: now, queuedAt: 0, isStored: false, failures: 0 });
    }
    if (!this.#sending.has(key)) this.#enqueue(key);
  }

  /** Writes the oldest waiting Event. There must be one. */
  async sendNext(client: Client, timeoutMs: number): Promise<Outcome> {
    const key = this.#waiting.shift() as string;
    const series = this.#series.get(key) as Series;
    const { count } = series;
    this.lagMs = this.#waiting.size > 0 ? this.#clock.monotonic() - series.queuedAt : 0;
    this.#sending.add(key);
    try {
      const object = await write(client, JSON.parse(key) as Content, series, timeoutMs);
      Object.assign(series, { isStored: true, failures: 0 });
      if (series.count > count) this.#enqueue(key);
      else this.#remember(key);
      return { kind: 'stored', object };
    } catch (error) {
      const outcome = outcomeOf(error);
      // A deleted namespace takes its Events with it, so one that comes too late is no loss.
      const isMoot = !series.isStored && (hasStatus(error, 404) || isTerminating(error));
      // Either an earlier attempt was stored after all, or the stored Event has expired.
      if (outcome.kind === 'conflict') series.isStored = hasStatus(error, 409);
      if (isMoot) this.#series.delete(key);
      else if (outcome.kind === 'refused' || ++series.failures >= mostAttempts) this.#drop(key);
      else this.#enqueue(key);
      return outcome;
    } finally {
      this.#sending.delete(key);
    }
  }

  #enqueue(key: string): void {
    this.#remembered.delete(key);
    if (!this.#waiting.has(key)) (this.#series.get(key) as Series).queuedAt = this.#clock.monotonic();
    this.#waiting.add(key);
    if (this.#waiting.size > mostWaitingEvents) this.#drop(this.#waiting.shift() as string);
  }

  #remember(key: string): void {
    this.#remembered.add(key);
    if (this.#remembered.size > mostRemembered) this.#series.delete(this.#remembered.shift() as string);
  }

  #drop(key: string): void {
    this.#series.delete(key);
    this.dropped++;
  }
}

function referenceTo({ apiVersion, kind, metadata: { namespace, name, uid } }: KubeObject): object {
  return { apiVersion, kind, namespace, name, uid };
}

function write(client: Client, content: Content, series: Series, timeoutMs: number): Promise<KubeObject> {
  const [apiVersion, kind, namespace, name, uid, type, reason, message, component, related] = content;
  const { count, firstAt, salt } = series;
  const involvedObject = { apiVersion, kind, namespace, name, uid };
  const suffix = Math.floor(firstAt).toString(16) + salt.toString(16);
  const metadata = { namespace: namespace ?? 'default', name: `${name.slice(0, 230).replace(/[.-]+$/, '')}.${suffix}` };
  const latest = { count, lastTimestamp: new Date(series.lastAt).toISOString() };
  if (series.isStored) return client.patch(eventType, metadata, latest, { timeoutMs });
  const firstTimestamp = new Date(firstAt).toISOString();
  const origin = { source: { component }, reportingComponent: component };
  const event = { metadata, involvedObject, related, type, reason, message, firstTimestamp, ...latest, ...origin };
  return client.create(eventType, event, { timeoutMs, fieldValidation: 'Ignore' });
}

function isTerminating(error: unknown): boolean {
  return hasStatus(error, 403) && error.message.includes('being terminated');
}
