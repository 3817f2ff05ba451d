import { isInBytes, type Configuration } from '@sluice/api';

const GIBIBYTE = 2 ** 30;

/** The resources that the Configuration derives and shows to be bytes: outputs such as `5Gi`, and devices' memory. */
function derivedInBytes({ transformations, deviceClassMappings }: Configuration['resources']): Set<string> {
  const outputs = transformations
    .flatMap((transformation) => Object.entries(transformation.outputs))
    .filter(([, quantity]) => /(i|[MGTP])$/.test(String(quantity)));
  const mappings = deviceClassMappings.filter(({ sources }) =>
    sources.some(({ counter, capacity }) => /memory$/i.test((counter ?? capacity)?.name ?? '')),
  );
  return new Set([...outputs.map(([name]) => name), ...mappings.map(({ name }) => name)]);
}

/** A stated weight is for one byte, as in Kueue. With none, bytes count by the GiB, or they would outweigh all else. */
export function resourceWeights(
  stated: Readonly<Record<string, number>>,
  resources: Configuration['resources'],
): (resource: string) => number {
  const derived = derivedInBytes(resources);
  return (resource) => stated[resource] ?? (isInBytes(resource) || derived.has(resource) ? 1 / GIBIBYTE : 1);
}
