import { defaultConfiguration, type KubeObject } from '@sluice/api';
import { silentLog, systemClock, type Transport } from '@sluice/kube';
import { Controller } from '@sluice/manager';
import { liveHeap } from './measure.ts';

/** By plural name, what the API server lists. */
export type Lists = Record<string, () => KubeObject[]>;

/** The manager selects Pods by one label that they have, or lack. */
function isSelected({ metadata }: KubeObject, selector: unknown): boolean {
  if (typeof selector !== 'string') return true;
  return selector.replace('!', '') in (metadata.labels ?? {}) !== selector.startsWith('!');
}

/** The heap of a manager that has listed these, as JSON. */
export async function heapWith(lists: Lists): Promise<number> {
  const transport: Transport = {
    request({ path, query }) {
      const all = lists[path.slice(path.lastIndexOf('/') + 1)]?.() ?? [];
      const items = all.filter((object) => isSelected(object, query?.labelSelector));
      return Promise.resolve(JSON.parse(JSON.stringify({ metadata: { resourceVersion: '1' }, items })));
    },
    watch: () => new Promise(() => {}),
  };
  const before = liveHeap();
  const configuration = defaultConfiguration();
  const tools = { transport, clock: systemClock, random: Math.random, log: silentLog };
  const controller = new Controller({ configuration, adapters: [], ...tools });
  await controller.watch();
  await new Promise(setImmediate);
  const heap = liveHeap() - before;
  await controller.stop();
  return heap;
}
