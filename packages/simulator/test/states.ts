import { defaultConfiguration } from '@sluice/api';
import { podSet } from '../../core/test/manifests.ts';
import { takeIn } from '../src/index.ts';
import { Model } from '../src/model/model.ts';

export * from '../../core/test/manifests.ts';

export const NOW = Date.parse('2026-01-01T12:00:00Z');
export const GPU = 'nvidia.com/gpu';

export const sourced = (...objects) => objects.flat(Infinity).map((object) => ({ source: 'test.yaml', object }));

export const pods = (count, requests, rest = {}) => [podSet(requests, { name: 'main', count, ...rest })];

/** The cluster that these manifests lead to. Each Workload is scheduled before the next is created. */
export function stateOf(objects, config = {}) {
  const empty = { configuration: defaultConfiguration(config), objects: [], now: NOW };
  const { settings, submissions, rejections } = takeIn(sourced(objects), empty, { adapters: [] });
  if (rejections.length > 0) throw new Error(JSON.stringify(rejections));
  const model = new Model({ ...empty, objects: settings });
  for (const { job } of submissions) {
    model.apply(job);
    model.settle();
  }
  return { ...empty, objects: [...settings, ...model.workloads.values()] };
}
