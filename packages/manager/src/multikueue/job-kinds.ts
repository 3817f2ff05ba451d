import { KubeObject } from '@sluice/api';
import { getIn, parseTypeName, typeKey, type DispatchableKind } from '@sluice/core/internal';
import { messageOf, sleep } from '@sluice/kube';
import type { Runtime } from '../runtime.ts';

const DISCOVERY_MS = 10_000;

/** All that is known of an external framework's jobs is that they have `spec.managedBy` and a status. */
const delegation: DispatchableKind['delegation'] = { statusOf: (job, remote) => getIn(remote ?? job, ['status']) };

/** The kinds that MultiKueue can dispatch. An external framework joins them once the hub serves it. */
export class JobKinds {
  readonly all: DispatchableKind[];
  readonly awaited: Set<string>;
  readonly #runtime: Runtime;

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
    this.all = runtime.adapters.flatMap((adapter) =>
      adapter.delegation ? [{ kind: adapter.kind, delegation: adapter.delegation, adapter }] : [],
    );
    this.awaited = new Set(this.#externals().map(typeKey));
  }

  /** Looks for each external framework until it is found. */
  discover(onFound: () => void): void {
    for (const type of this.#externals()) void this.#await(type).then((isFound) => isFound && onFound());
  }

  #externals(): ReturnType<typeof parseTypeName>[] {
    return this.#runtime.configuration.multiKueue.externalFrameworks.map(({ name }) => parseTypeName(name));
  }

  async #await(type: ReturnType<typeof parseTypeName>): Promise<boolean> {
    const { apiReader, cache, clock, log, signal } = this.#runtime;
    for (let attempts = 0; !signal.aborted; attempts++) {
      const served = await apiReader.discovery.typeOf(type).catch(messageOf);
      if (typeof served === 'object') {
        const kind = { ...served, schema: KubeObject };
        cache.watch(kind, { isOptional: true });
        await cache.start();
        this.all.push({ kind, delegation });
        this.awaited.delete(typeKey(type));
        return !signal.aborted;
      }
      if (attempts === 0)
        log.info('A resource is not installed; waiting for it.', { resource: typeKey(type), error: served });
      await sleep(clock, DISCOVERY_MS, signal);
    }
    return false;
  }
}
