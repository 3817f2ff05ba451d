import { isLater, keyOf, type KubeObject, type ObjectRef, type ResourceType, versionIn } from '../client/objects.ts';
import type { WatchEvent } from '../client/transport.ts';

export interface Consumer {
  /** A consumer that stores the object under `key` shares that string with the informer. */
  onChange(object: KubeObject, key: string): void;
  /** If the deletion itself was missed, the object has only its type, name, UID and last version. */
  onDelete(object: KubeObject): void;
}

interface KnownVersion {
  uid: string | undefined;
  version: string;
}

/**
 * Merges lists, watch events and the responses to writes, which overtake each other, into one history that never
 * goes back. It remembers only which version of each object the consumer has.
 */
export class VersionTracker {
  readonly #type: ResourceType;
  readonly #consumer: Consumer;
  readonly #known = new Map<string, KnownVersion>();
  /** Acknowledged versions that the watch has yet to reach. */
  readonly #unconfirmed = new Map<string, string>();
  #position = '';
  #newest = '';

  constructor(type: ResourceType, consumer: Consumer) {
    this.#type = type;
    this.#consumer = consumer;
  }

  /** The consumer has everything that happened up to this version. */
  get position(): string {
    return this.#position;
  }

  /** The latest version heard of from any source. */
  get newest(): string {
    return this.#newest;
  }

  get size(): number {
    return this.#known.size;
  }

  versionOf(ref: ObjectRef): string | undefined {
    return this.#known.get(keyOf(ref))?.version;
  }

  acknowledge(object: KubeObject): void {
    const version = versionIn(object);
    // The watch has been past this version, so whatever it said since, a deletion included, is newer.
    if (!isLater(version, this.#position)) return;
    if (this.#put(object)) this.#unconfirmed.set(keyOf(object.metadata), version);
  }

  watched({ type, object }: WatchEvent): void {
    const version = versionIn(object);
    if (type === 'DELETED') this.#remove(keyOf(object.metadata), version, object);
    else if (type !== 'BOOKMARK') this.listed(object);
    this.#advance(version);
    for (const [key, acknowledged] of this.#unconfirmed) {
      if (isLater(acknowledged, version)) break;
      // The watch went by without showing it, so it lies outside the selectors.
      this.#remove(key, acknowledged);
    }
  }

  listed(object: KubeObject): void {
    const key = keyOf(object.metadata);
    const acknowledged = this.#unconfirmed.get(key);
    if (acknowledged && !isLater(acknowledged, versionIn(object))) this.#unconfirmed.delete(key);
    this.#put(object);
  }

  /** Ends a list at the given version: what it lacks is gone, unless it was acknowledged at a later one. */
  endList(version: string, present: ReadonlySet<string>): void {
    this.#advance(version);
    for (const key of this.#known.keys()) if (!present.has(key)) this.#remove(key, version);
  }

  /** After etcd is restored from a backup, the versions that we know say nothing about those to come. */
  forgetVersions(): void {
    for (const entry of this.#known.values()) entry.version = '0';
    this.#unconfirmed.clear();
    this.#position = this.#newest = '';
  }

  #advance(version: string): void {
    if (isLater(version, this.#position)) this.#position = version;
    if (isLater(version, this.#newest)) this.#newest = version;
  }

  #put(object: KubeObject): boolean {
    const [key, version, { uid }] = [keyOf(object.metadata), versionIn(object), object.metadata];
    const known = this.#known.get(key);
    if (known && !isLater(version, known.version)) return false;
    if (known && known.uid !== uid) this.#remove(key, version);
    if (isLater(version, this.#newest)) this.#newest = version;
    this.#known.set(key, { uid, version });
    this.#consumer.onChange(trimmed(object), key);
    return true;
  }

  /** An object that leaves the selectors is deleted at the version of that very write, so an equal version counts. */
  #remove(key: string, version: string, last?: KubeObject): void {
    const known = this.#known.get(key);
    if (!known || isLater(known.version, version)) return;
    this.#known.delete(key);
    this.#unconfirmed.delete(key);
    this.#consumer.onDelete(last && last.metadata.uid === known.uid ? trimmed(last) : this.#tombstone(key, known));
  }

  #tombstone(key: string, { uid, version }: KnownVersion): KubeObject {
    const slash = key.indexOf('/');
    const ref = slash < 0 ? { name: key } : { namespace: key.slice(0, slash), name: key.slice(slash + 1) };
    const { apiVersion, kind } = this.#type;
    return { apiVersion, kind, metadata: { ...ref, uid, resourceVersion: version } };
  }
}

function trimmed(object: KubeObject): KubeObject {
  const { managedFields: _, ...metadata } = object.metadata;
  return { ...object, metadata };
}
