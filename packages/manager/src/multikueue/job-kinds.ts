import { KubeObject } from '@sluice/api';
import { getIn, parseTypeName, typeKey, type DispatchableKind } from '@sluice/core/internal';
import { messageOf, retry } from '@sluice/kube';
import type { Runtime } from '../runtime.ts';

const DISCOVERY_MS = 10_000;

/** All that is known of an external framework's jobs is that they have `spec.managedBy` and a status. */
const delegation: DispatchableKind['delegation'] = { statusOf: (job, remote) => getIn(remote ?? job, ['status']) };

/** The kinds that MultiKueue can dispatch. An external framework joins them once the hub serves it. */
export class JobKinds {
  readonly all: DispatchableKind[];
  readonly awaited: Set<string>;
  readonly #runtime: Runtime;
  readonly #externals: ReturnType<typeof parseTypeName>[];

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
    this.#externals = runtime.configuration.multiKueue.externalFrameworks.map(({ name }) => parseTypeName(name));
    this.all = runtime.adapters.flatMap((adapter) =>
      adapter.delegation ? [{ kind: adapter.kind, delegation: adapter.delegation, adapter }] : [],
    );
    this.awaited = new Set(this.#externals.map(typeKey));
  }

  /** Looks for each external framework until it is found. */
  discover(onFound: () => void): void {
    const { apiReader, cache, log, signal } = this.#runtime;
    for (const type of this.#externals) {
      void retry(this.#runtime, DISCOVERY_MS, async (failures) => {
        const served = await apiReader.discovery.typeOf(type).catch(messageOf);
        if (typeof served !== 'object') {
          if (failures === 0)
            log.info('A resource is not installed; waiting for it.', { resource: typeKey(type), error: served });
          return false;
        }
        const kind = { ...served, schema: KubeObject };
        cache.watch(kind, { isOptional: true });
        await cache.start();
        this.all.push({ kind, delegation });
        this.awaited.delete(typeKey(type));
        if (!signal.aborted) onFound();
        return true;
      });
    }
  }
}
