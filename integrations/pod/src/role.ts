// Pods of a group that have the same shape have one role, and so share a pod set.
import { hash } from 'node:crypto';
import { CONTAINER_LISTS, Keys, formatPath, isEquivalent } from '@sluice/api';
import type { Pod, PodSpec, ResourceRequirements } from '@sluice/api';
import { getIn, unlessEmpty, type Path } from '@sluice/core';
import { compareText } from './pod.ts';

const sorted = (entries: object): object =>
  Object.fromEntries(Object.entries(entries).sort(([a], [b]) => compareText(a, b)));

/** A limit stands in for a missing request. The API server writes that out in a Pod, but not in a template. */
const requestsOf = (resources: ResourceRequirements | undefined): object | null =>
  unlessEmpty(sorted({ ...resources?.limits, ...resources?.requests })) ?? null;

/** All that decides what a Pod costs and where it fits. Spelled as Kueue does, so that hashes survive a takeover. */
function shapeOf(spec: PodSpec): Record<string, unknown> {
  const [containers, initContainers] = CONTAINER_LISTS.map(
    (list) =>
      unlessEmpty(spec[list])?.map(({ ports = null, resources }) => ({
        ports,
        resources: { requests: requestsOf(resources) },
      })) ?? null,
  );
  return {
    affinity: spec.affinity ?? null,
    containers,
    initContainers,
    nodeSelector: spec.nodeSelector ?? null,
    overhead: spec.overhead ?? null,
    priority: spec.priority ?? null,
    resourceClaims: spec.resourceClaims ?? null,
    resources: spec.resources && requestsOf(spec.resources),
    runtimeClassName: spec.runtimeClassName ?? null,
    tolerations: spec.tolerations ?? null,
    topologySpreadConstraints: spec.topologySpreadConstraints ?? null,
  };
}

export const shapeHashOf = (spec: PodSpec): string =>
  hash('sha256', JSON.stringify({ spec: shapeOf(spec) })).slice(0, 8);

export const roleOf = ({ metadata, spec }: Pod): string =>
  metadata.annotations?.[Keys.roleHash]?.toLowerCase() || shapeHashOf(spec);

/** The fields that give two Pod specs different shapes. `base` is where the specs lie in their object. */
export function reshapedFields(before: PodSpec, after: PodSpec, base: Path): string[] {
  const [was, is] = [shapeOf(before), shapeOf(after)];
  const partsOf = (field: string): Path[] => {
    const list = CONTAINER_LISTS.find((name) => name === field);
    const containers = list && before[list]?.length === after[list]?.length ? after[list] : undefined;
    const parts = containers?.flatMap((_, i) => [
      [field, i, 'ports'],
      [field, i, 'resources', 'requests'],
    ]);
    return parts ?? [[field]];
  };
  // Values are compared as quantities only under a field that holds them.
  const valueOf = (shape: object, path: Path): object => ({
    [path.at(-1) === 'resources' ? 'requests' : String(path.at(-1))]: getIn(shape, path),
  });
  return Object.keys(is)
    .flatMap(partsOf)
    .filter((path) => !isEquivalent(valueOf(was, path), valueOf(is, path)))
    .map((path) => formatPath([...base, ...path]));
}
