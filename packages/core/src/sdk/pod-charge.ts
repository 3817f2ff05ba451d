// What one Pod of an admitted Workload is charged, and whether a Pod keeps within that.
import { CONTAINER_LISTS, kinds, toAmount, type Container, type PodSpec, type Workload } from '@sluice/api';
import { largest, type Amounts } from '../base/amounts.ts';
import type { Context } from '../base/lookup.ts';
import { getOrCreate } from '../base/maps.ts';
import { podCharges } from '../base/requests/charges.ts';
import { podRequests } from '../base/requests/pod-requests.ts';

export interface PodCharge {
  /** The Pod without the containers that an operator or another webhook has added to its template. */
  withoutInjected(spec: PodSpec): PodSpec;
  /** The resources of which the Pod requests more than is charged, and more than it did `before`. */
  exceededBy(spec: PodSpec, before?: PodSpec): readonly string[];
}

/**
 * The containers of a Pod that its template lacks. One that was renamed, by its operator or in a rolling update, takes
 * the place of one that is missing.
 */
export function injectedContainers(actual: readonly Container[] = [], known: readonly Container[] = []): Container[] {
  const names = new Set(known.map(({ name }) => name));
  const others = actual.filter(({ name }) => !names.has(name));
  return others.slice(Math.max(0, known.length - (actual.length - others.length)));
}

function templated(containers: readonly Container[] = [], known?: readonly Container[]): Container[] {
  const injected = injectedContainers(containers, known);
  return containers.filter((container) => !injected.includes(container));
}

const costKeyOf = (spec: PodSpec): string =>
  JSON.stringify([
    spec.resources,
    spec.overhead,
    CONTAINER_LISTS.map((list) => spec[list]?.map(({ resources, restartPolicy }) => [resources, restartPolicy])),
  ]);

/** The charge for one Pod of a pod set. It is zero without an admission. */
export function podChargeOf(workload: Workload | undefined, podSet: string, context: Context): PodCharge {
  const { resources: rules } = context.configuration;
  const { clusterQueue = '', podSetAssignments } = workload?.status?.admission ?? {};
  const assignment = podSetAssignments?.find(({ name }) => name === podSet);
  const stated = assignment && workload?.spec.podSets.find(({ name }) => name === podSet);
  const template = stated?.template.spec ?? {};
  const chargesOf = (spec: PodSpec): Amounts => podCharges(podRequests(spec), rules);

  // The admission includes the LimitRange defaults of its time. The template adds what is charged as a device.
  const count = BigInt((assignment?.count ?? stated?.count) || 1);
  const usage = Object.entries(assignment?.resourceUsage ?? {});
  const admitted = new Map(usage.map(([resource, total]) => [resource, toAmount(resource, total) / count]));
  const charged = largest(admitted, chargesOf(template));

  function hasQuota(resource: string): boolean {
    if (rules.quotaCheckStrategy !== 'IgnoreUndeclared' || admitted.has(resource)) return true;
    const queue = context.cluster.get(kinds.ClusterQueue, clusterQueue);
    return queue?.spec.resourceGroups?.some(({ coveredResources }) => coveredResources.includes(resource)) ?? !queue;
  }

  const above = (spec: PodSpec, bound: Amounts): string[] =>
    [...chargesOf(spec)]
      .filter(([resource, amount]) => amount > (bound.get(resource) ?? 0n) && hasQuota(resource))
      .map(([resource]) => resource);

  // The Pods of a large group are nearly all alike.
  const cache = new Map<string, string[]>();
  return {
    withoutInjected: (spec) => ({
      ...spec,
      containers: templated(spec.containers, template.containers),
      initContainers: templated(spec.initContainers, template.initContainers),
    }),
    exceededBy(spec, before) {
      if (before) return above(spec, largest(charged, chargesOf(before)));
      return getOrCreate(cache, costKeyOf(spec), () => above(spec, charged));
    },
  };
}
