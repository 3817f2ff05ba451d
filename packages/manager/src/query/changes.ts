import { allKinds, keyOf, type KubeObject, type Workload } from '@sluice/api';
import { placeablePodSets, typeKey } from '@sluice/core/internal';
import { relayTo } from '../controllers/inputs.ts';
import type { Runtime } from '../runtime.ts';
import type { Watch } from '../cache/watch.ts';
import type { Update } from './protocol.ts';

/** The longest that the deciding thread spends on one update. */
const SLICE_MS = 4;

type Change = readonly [object: KubeObject, exists: boolean];

/** What the query thread has yet to be told. Nothing is recorded while there is no such thread. */
export class Changes {
  readonly #runtime: Pick<Runtime, 'supervisor' | 'clock'>;
  /** The kinds that questions read, and the scheduler does not. */
  readonly #watches: readonly Watch[];
  /** The last change of each object. */
  #unsent: Map<string, Change> | undefined;

  constructor(runtime: Pick<Runtime, 'supervisor' | 'clock' | 'cache' | 'adapters'>) {
    const { supervisor, cache, adapters } = runtime;
    const settings = allKinds.filter(
      ({ snapshot, namespaced, feeds }) => (snapshot || !namespaced) && feeds !== 'scheduler',
    );
    const read = adapters
      .flatMap(({ reads = [] }) => reads)
      .filter(({ kind }) => kind !== 'Pod' && kind !== 'Workload');
    this.#runtime = runtime;
    this.#watches = [...new Set([...settings, ...read].flatMap((kind) => cache.find(kind) ?? []))];
    supervisor.observe({ onPut: (object, exists) => this.#note(object, exists) });
    for (const watch of this.#watches) watch.listen(relayTo((object, exists) => this.#note(object, exists)));
  }

  /** The next `take` starts from nothing. */
  forget(): void {
    this.#unsent = undefined;
  }

  /** All that has changed since the last call, in slices. */
  *take(): Iterable<Update> {
    const { clock } = this.#runtime;
    const changes = this.#unsent?.values() ?? this.#everything();
    this.#unsent = new Map();
    let [changed, gone, end]: [string[], string[], number] = [[], [], clock.monotonic() + SLICE_MS];
    for (const [object, exists] of changes) {
      (exists ? changed : gone).push(JSON.stringify(trimmed(object)));
      if (clock.monotonic() < end) continue;
      yield { changed, gone };
      [changed, gone, end] = [[], [], clock.monotonic() + SLICE_MS];
    }
    if (changed.length + gone.length > 0) yield { changed, gone };
  }

  #everything(): Iterable<Change> {
    const others = this.#watches.flatMap((watch) => [...watch.values()]);
    return others
      .concat(this.#runtime.supervisor.inputs())
      .values()
      .map((object) => [object, true]);
  }

  #note(object: KubeObject, exists: boolean): void {
    this.#unsent?.set(`${typeKey(object)} ${keyOf(object)}`, [object, exists]);
  }
}

/** Most of a Pod template has no bearing on scheduling. */
function trimmed(object: KubeObject): KubeObject {
  if (object.kind !== 'Workload') return object;
  const workload = object as Workload;
  return { ...workload, spec: { ...workload.spec, podSets: placeablePodSets(workload) } } as Workload;
}
