import { isDeepStrictEqual } from 'node:util';

import { keyOf, type KubeObject, timestamp } from '@sluice/api';
import { ApiError, type ObjectRef } from '@sluice/kube';

import { validateJob } from './batch-job.ts';
import { FINALIZERS } from './garbage.ts';
import { applied, merged, type Owners, ownersAfterUpdate } from './patches.ts';
import { validatePod } from './kubelets.ts';
import { conformed, schemaOf } from './schemas.ts';
import type { Timeline } from './timeline.ts';

export type Stored = KubeObject & { spec?: unknown; status?: unknown };

/** One commit. A creation has no `before`, and a deletion no `after`. */
export interface Change<T = Stored> {
  version: number;
  plural: string;
  before?: T;
  after?: T;
}

interface Preconditions {
  uid?: string;
  resourceVersion?: string;
}

interface DeleteOptions {
  preconditions?: Preconditions;
  propagationPolicy?: string;
  gracePeriodSeconds?: number;
}

/** The API server's rules for storing objects, in memory. A stored object is never edited. */
export class Store {
  readonly history: Change[] = [];
  readonly listeners = new Set<(change: Change) => void>();
  readonly #timeline: Timeline;
  readonly #tables = new Map<string, Map<string, Stored>>();
  readonly #statusOwners = new WeakMap<Stored, Owners>();

  constructor(timeline: Timeline) {
    this.#timeline = timeline;
  }

  get version(): number {
    return this.history.length;
  }

  get plurals(): string[] {
    return [...this.#tables.keys()];
  }

  get<T = Stored>(plural: string, metadata: ObjectRef): T | undefined {
    return this.#table(plural).get(keyOf({ metadata })) as T | undefined;
  }

  list<T = Stored>(plural: string): T[] {
    return [...this.#table(plural).values()] as T[];
  }

  create(plural: string, given: Stored): Stored {
    const { status: _, ...object } = given;
    if (this.get(plural, object.metadata)) throw new ApiError(409, 'AlreadyExists', `${keyOf(object)} already exists`);
    const birth = { uid: `uid-${this.version + 1}`, generation: 1, creationTimestamp: timestamp(this.#timeline.now) };
    return this.#commit(plural, undefined, conformed({ ...object, metadata: { ...object.metadata, ...birth } }));
  }

  /** Stores an object of another cluster as it is, status and all. */
  restore(plural: string, object: Stored): void {
    this.#commit(plural, undefined, object);
  }

  patch(plural: string, ref: ObjectRef, patch: object): Stored {
    const before = this.#expect(plural, ref, (patch as Partial<Stored>).metadata);
    const after = merged(before, patch) as Stored;
    const { deletionTimestamp, finalizers = [] } = before.metadata;
    if (deletionTimestamp && after.metadata.finalizers?.some((name) => !finalizers.includes(name))) {
      throw new ApiError(422, 'Invalid', 'no finalizer may be added to an object that is being deleted');
    }
    return this.#update(plural, before, { ...after, status: before.status });
  }

  patchStatus(plural: string, ref: ObjectRef, patch: Partial<Stored>): Stored {
    const before = this.#expect(plural, ref, patch.metadata);
    const status = merged(before.status, patch.status ?? {});
    // Only the status of a Workload is ever applied, so no other needs owners.
    const owners =
      plural === 'workloads'
        ? ownersAfterUpdate(before.status, status, this.#owners(before), statusSchemaOf(before))
        : undefined;
    return this.#update(plural, before, { ...before, status }, owners);
  }

  applyStatus(plural: string, ref: ObjectRef, wanted: Stored, manager: string): Stored {
    const before = this.#expect(plural, ref, wanted.metadata);
    const result = applied(before.status, this.#owners(before), manager, wanted.status, statusSchemaOf(before));
    return this.#update(plural, before, { ...before, status: result.status }, result.owners);
  }

  /** Binds a Pod to a node and starts it. One commit stands for two, which makes a run cheaper. */
  bind(pod: Stored, nodeName: string, status: object): void {
    this.#commit('pods', pod, { ...pod, spec: { ...pod.spec, nodeName }, status });
  }

  delete(plural: string, ref: ObjectRef, options: DeleteOptions = {}): Stored {
    const before = this.#expect(plural, ref, options.preconditions);
    const { deletionGracePeriodSeconds = Infinity, finalizers = [], generation = 0 } = before.metadata;
    const grace = plural === 'pods' && before.status?.phase === 'Running' ? (options.gracePeriodSeconds ?? 30) : 0;
    if (grace >= deletionGracePeriodSeconds) return before;
    const mark = {
      deletionTimestamp: timestamp(this.#timeline.now + grace * 1000),
      deletionGracePeriodSeconds: grace,
      generation: generation + 1,
      finalizers: finalizers.concat(FINALIZERS[options.propagationPolicy] ?? []),
    };
    return this.#update(plural, before, { ...before, metadata: { ...before.metadata, ...mark } });
  }

  #table(plural: string): Map<string, Stored> {
    const table = this.#tables.get(plural) ?? new Map<string, Stored>();
    this.#tables.set(plural, table);
    return table;
  }

  #owners(object: Stored): Owners {
    return this.#statusOwners.get(object) ?? new Map();
  }

  #expect(plural: string, ref: ObjectRef, { uid, resourceVersion }: Preconditions = {}): Stored {
    const object = this.get(plural, ref);
    if (!object) throw new ApiError(404, 'NotFound', `${plural} "${ref.name}" not found`);
    if (
      (uid && uid !== object.metadata.uid) ||
      (resourceVersion && resourceVersion !== object.metadata.resourceVersion)
    ) {
      throw new ApiError(409, 'Conflict', `${plural} "${ref.name}" has been modified`);
    }
    return object;
  }

  #update(plural: string, before: Stored, wanted: Stored, owners = this.#owners(before)): Stored {
    const after = { ...conformed(wanted, before), metadata: { ...wanted.metadata } };
    if (after.status === undefined) delete after.status;
    if (after.metadata.finalizers?.length === 0) delete after.metadata.finalizers;
    if (plural === 'jobs') validateJob(before, after);
    if (plural === 'pods') validatePod(before, after);
    if (isDeepStrictEqual(before, after) && isDeepStrictEqual(owners, this.#owners(before))) return before;
    if (after.metadata.deletionGracePeriodSeconds === 0 && !after.metadata.finalizers) {
      this.#table(plural).delete(keyOf(before));
      this.#publish({ version: this.version + 1, plural, before });
      // As from the real server, the answer has the old version, and only the watch tells of the deletion.
      return after;
    }
    if (!isDeepStrictEqual(before.spec, after.spec)) after.metadata.generation = (before.metadata.generation ?? 0) + 1;
    return this.#commit(plural, before, after, owners);
  }

  #commit(plural: string, before: Stored | undefined, object: Stored, owners: Owners = new Map()): Stored {
    const version = this.version + 1;
    const after = { ...object, metadata: { ...object.metadata, resourceVersion: String(version) } };
    this.#statusOwners.set(after, owners);
    this.#table(plural).set(keyOf(after), after);
    this.#publish({ version, plural, before, after });
    return after;
  }

  #publish(change: Change): void {
    this.history.push(change);
    for (const listener of this.listeners) listener(change);
  }
}

function statusSchemaOf({ kind }: Stored) {
  return schemaOf(kind)?.properties?.status;
}
