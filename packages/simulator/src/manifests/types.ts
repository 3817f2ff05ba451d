import { Keys, allKinds, type FieldError, type KubeObject } from '@sluice/api';
import { getIn, typeKey, type Adapter, type Kind } from '@sluice/core/internal';
import { schemasIn } from './fields.ts';
import { mappingsIn } from './finding.ts';
import type { OpenApi } from './open-api.ts';
import { typeError, type Type } from './served.ts';

export interface TypeOptions {
  readonly adapters: readonly Adapter[];
  /** The kinds for which there is an adapter, enabled or not. */
  readonly jobTypes?: readonly Type[];
  /** What a cluster has said of some types, by `typeKey`: the schema, or false if it does not serve the type. */
  readonly served?: ReadonlyMap<string, OpenApi | false>;
}

const byType = <T extends Type>(types: readonly T[]): Map<string, T> =>
  new Map(types.map((type) => [typeKey(type), type]));

/** What is known of the apiVersion and kind of each manifest. */
export class Types {
  readonly #adapters: ReadonlyMap<string, Adapter>;
  readonly #kinds: ReadonlyMap<string, Kind>;
  readonly #jobTypes: ReadonlyMap<string, Type>;
  readonly #known: readonly Type[];
  readonly #served: ReadonlyMap<string, OpenApi | false>;

  /** CustomResourceDefinitions among `objects` count as served. */
  constructor({ adapters, jobTypes = [], served = new Map() }: TypeOptions, objects: readonly KubeObject[]) {
    // An adapter that is enabled outranks one for the same kind that comes along with another.
    const all = [...adapters.flatMap(({ requires = [] }) => requires), ...adapters];
    this.#adapters = new Map(all.map((adapter) => [typeKey(adapter.kind), adapter]));
    this.#kinds = byType<Kind>([...all.flatMap(({ reads = [] }) => reads), ...allKinds]);
    this.#jobTypes = byType([...jobTypes, ...all.map(({ kind }) => kind)]);
    this.#known = [...this.#kinds.values(), ...this.#jobTypes.values()];
    this.#served = new Map([...served, ...schemasIn(objects)]);
  }

  /** A Pod that is on a node already is no job. */
  adapterOf(object: KubeObject): Adapter | undefined {
    return isBound(object) ? undefined : this.#adapters.get(typeKey(object));
  }

  kindOf(object: KubeObject): Kind | undefined {
    return this.adapterOf(object)?.kind ?? this.#kinds.get(typeKey(object));
  }

  schemaOf(type: Type): OpenApi | undefined {
    return this.#served.get(typeKey(type)) || undefined;
  }

  isRead(type: Type): boolean {
    return this.#kinds.has(typeKey(type));
  }

  errorOf(type: Type): FieldError | undefined {
    const isUnserved = this.#served.get(typeKey(type)) === false;
    const unserved = { path: 'kind', message: `the cluster serves no ${type.kind} in ${type.apiVersion}` };
    return typeError(type, this.#known) ?? (isUnserved ? unserved : undefined);
  }

  /** For an object without an adapter that is, or makes, a job. */
  whyNotQueued(object: KubeObject): string | undefined {
    if (isBound(object)) return undefined;
    if (this.#jobTypes.has(typeKey(object)))
      return 'Its kind is not enabled in integrations.frameworks, so it would not wait for quota';
    if (this.isRead(object) && object.kind !== 'Pod') return undefined;
    const labelled = mappingsIn(object, ['labels']).filter(([, labels]) => Keys.queueName in labels);
    if (labelled.some(([path]) => path.length === 2)) return 'No adapter for its kind is loaded, so it is left out';
    if (labelled.length > 0) return 'Only what it makes later is queued, and that is left out';
    return object.kind === 'CronJob' ? 'Its Jobs name no queue, and are left out' : undefined;
  }
}

const isBound = (object: KubeObject): boolean => object.kind === 'Pod' && !!getIn(object, ['spec', 'nodeName']);
