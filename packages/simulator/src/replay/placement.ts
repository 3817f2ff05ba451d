// Turns a trace's GPU types and topology levels into what a Workload would say.
import { kinds, type KubeObject, type PodSet, type ResourceFlavor } from '@sluice/api';
import { setIn } from '@sluice/core';
import { getOrCreate } from '@sluice/core/internal';
import { is } from '../model/state.ts';
import type { Route } from '../trace/trace.ts';

/** A flavor may have no label by which a Pod could choose it, so each gets a taint with its own name. */
const FLAVOR_TAINT = 'sluice.dev/flavor';

export function withFlavorTaints(objects: readonly KubeObject[]): KubeObject[] {
  return objects.map((object) => {
    if (!is(kinds.ResourceFlavor)(object)) return object;
    const taint = { key: FLAVOR_TAINT, value: object.metadata.name, effect: 'NoSchedule' };
    return setIn(object, ['spec', 'nodeTaints'], [...(object.spec.nodeTaints ?? []), taint]);
  });
}

const wordsOf = (text: string): string =>
  ` ${text
    .toLowerCase()
    .replaceAll(/[^a-z0-9]+/g, ' ')
    .trim()} `;

/** Those with that very name or, if there are none, those that have it as words: `a100` is in `NVIDIA-A100-SXM4`. */
function called<T>(name: string, all: readonly T[], namesOf: (each: T) => string[]): T[] {
  const words = wordsOf(name);
  const exact = all.filter((each) => namesOf(each).some((other) => wordsOf(other) === words));
  return exact.length > 0 ? exact : all.filter((each) => namesOf(each).some((other) => wordsOf(other).includes(words)));
}

export interface Placed {
  readonly podSets: PodSet[];
  readonly assumption?: string;
}

interface PlacerOptions {
  /** Whether the flavors have been through `withFlavorTaints`. */
  readonly hasTaints: boolean;
  readonly map: ReadonlyMap<string, string>;
}

/** Gives a job its Pod sets in a ClusterQueue, or says why it cannot have any. */
export function placer(
  objects: readonly KubeObject[],
  { hasTaints, map }: PlacerOptions,
): (podSets: PodSet[], route: Route, clusterQueue: string) => Placed | string {
  const flavors = objects.filter(is(kinds.ResourceFlavor));
  const queues = new Map(objects.filter(is(kinds.ClusterQueue)).map((queue) => [queue.metadata.name, queue]));
  const levels = [
    ...new Set(objects.filter(is(kinds.Topology)).flatMap(({ spec }) => spec.levels.map(({ nodeLabel }) => nodeLabel))),
  ];

  /** The flavors from which these Pods could get their accelerators. */
  function gpuFlavors(podSets: PodSet[], clusterQueue: string): ResourceFlavor[] {
    const containers = podSets.flatMap(({ template }) => template.spec?.containers ?? []);
    const gpus = containers
      .flatMap(({ resources }) => Object.keys(resources?.requests ?? {}))
      .filter((name) => name.includes('/'));
    const names = (queues.get(clusterQueue)?.spec.resourceGroups ?? [])
      .filter(({ coveredResources }) => gpus.some((gpu) => coveredResources.includes(gpu)))
      .flatMap((group) => group.flavors.map(({ name }) => name));
    return flavors.filter(({ metadata }) => names.includes(metadata.name));
  }

  function withGpuTypes(podSets: PodSet[], types: readonly string[], clusterQueue: string): Placed {
    const offered = types.length > 0 ? gpuFlavors(podSets, clusterQueue) : [];
    const chosen = types.flatMap((type) => {
      const mapped = flavors.filter(({ metadata }) => metadata.name === map.get(type));
      if (mapped.length > 0) return mapped;
      return called(type, offered, ({ metadata, spec }) => [metadata.name, ...Object.values(spec.nodeLabels ?? {})]);
    });
    const allowed = flavors.filter((flavor) => chosen.includes(flavor) || !offered.includes(flavor));
    // A job that asks for a type would also tolerate the taints of its nodes.
    const added =
      chosen.length > 0
        ? [
            ...allowed.map(({ metadata }) => ({ key: FLAVOR_TAINT, value: metadata.name })),
            ...chosen.flatMap(({ spec }) => spec.nodeTaints ?? []).map(({ key, value }) => ({ key, value })),
          ]
        : [{ key: FLAVOR_TAINT, operator: 'Exists' }];
    const isUnmatched = offered.length > 0 && chosen.length === 0;
    return {
      podSets: podSets.map((podSet) =>
        setIn(podSet, ['template', 'spec', 'tolerations'], [...(podSet.template.spec?.tolerations ?? []), ...added]),
      ),
      assumption: isUnmatched
        ? `any flavor will do for the GPU type ${types.join(' or ')}, which none in ClusterQueue ${clusterQueue} has. Choose one with --map ${types[0]}=FLAVOR`
        : undefined,
    };
  }

  function place(podSets: PodSet[], route: Route, clusterQueue: string): Placed | string {
    const placed = hasTaints ? withGpuTypes(podSets, route.gpuTypes ?? [], clusterQueue) : { podSets };
    const level = route.topology ?? route.preferredTopology;
    if (level === undefined) return placed;
    const [label, other] = called(level, levels, (each) => [each]);
    if (!label) return `no Topology has the level ${level}`;
    if (other) return `the level ${level} may be ${label} or ${other}`;
    const request = route.topology ? { required: label } : { preferred: label };
    return { ...placed, podSets: placed.podSets.map((podSet) => ({ ...podSet, topologyRequest: request })) };
  }

  // Jobs that are alike must go on sharing their Pod sets.
  const known = new Map<PodSet[], Map<string, Placed | string>>();
  return (podSets, route, clusterQueue) => {
    const { gpuTypes, topology, preferredTopology } = route;
    if (!hasTaints && !topology && !preferredTopology) return { podSets };
    const key = JSON.stringify([clusterQueue, gpuTypes, topology, preferredTopology]);
    const ofSize = getOrCreate(known, podSets, () => new Map<string, Placed | string>());
    return getOrCreate(ofSize, key, () => place(podSets, route, clusterQueue));
  };
}
