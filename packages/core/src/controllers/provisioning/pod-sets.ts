// Which Pods of a Workload the autoscaler is asked to provision nodes for.
import { isEquivalent, kinds } from '@sluice/api';
import type { Container, PodSpec, PodTemplate, ProvisioningRequestConfig, Workload } from '@sluice/api';
import { mergeTolerations } from '../../sdk/templates.ts';
import { flavorsOf } from '../../base/flavors.ts';
import { unlessEmpty } from '../../base/json.ts';
import type { Lookup } from '../../base/lookup.ts';

export type Settings = ProvisioningRequestConfig['spec'];

/** One entry of a request's `spec.podSets`. Its template is named after the first of the pod sets merged into it. */
export interface RequestPodSet {
  readonly podSets: [string, ...string[]];
  readonly template: PodTemplate;
  count: number;
}

export function requestPodSetsOf({ spec, status }: Workload, settings: Settings, cluster: Lookup): RequestPodSet[] {
  const entries: RequestPodSet[] = [];
  for (const podSet of spec.podSets) {
    const assignment = status?.admission?.podSetAssignments.find(({ name }) => name === podSet.name);
    const count = assignment?.count ?? podSet.count;
    if (!assignment || count === 0 || !usesAny(podSet.template, settings.managedResources ?? [])) continue;
    const template = withFlavors(podSet.template, flavorsOf(assignment), cluster);
    const earlier = entries.find((entry) => merges(settings.podSetMergePolicy, entry.template, template));
    if (earlier) {
      earlier.podSets.push(podSet.name);
      earlier.count += count;
    } else {
      entries.push({ podSets: [podSet.name], template, count });
    }
  }
  return entries;
}

function usesAny({ spec: { containers = [], initContainers = [] } = {} }: PodTemplate, managed: string[]): boolean {
  const named = [...containers, ...initContainers].flatMap((container) => Object.keys(requestsOf(container)));
  return managed.length === 0 || named.some((resource) => managed.includes(resource));
}

/** The API server lets a limit stand in for a missing request in a Pod, but not in a template. */
const requestsOf = ({ resources }: Container): object => ({ ...resources?.limits, ...resources?.requests });

function withRequests<T extends Pick<Container, 'resources'>>(part: T): T {
  return part.resources?.limits ? { ...part, resources: { ...part.resources, requests: requestsOf(part) } } : part;
}

function withFlavors(template: PodTemplate, flavors: readonly string[], cluster: Lookup): PodTemplate {
  const pod = template.spec ?? {};
  let { nodeSelector, tolerations = [] } = pod;
  for (const name of flavors) {
    const flavor = cluster.get(kinds.ResourceFlavor, name)?.spec;
    nodeSelector = { ...nodeSelector, ...flavor?.nodeLabels };
    tolerations = mergeTolerations(tolerations, flavor?.tolerations ?? []);
  }
  const spec: PodSpec = {
    ...withRequests(pod),
    containers: pod.containers?.map(withRequests),
    initContainers: pod.initContainers?.map(withRequests),
    nodeSelector: unlessEmpty(nodeSelector),
    tolerations: unlessEmpty(tolerations),
  };
  return { ...template, spec };
}

function merges(policy: Settings['podSetMergePolicy'], a: PodTemplate, b: PodTemplate): boolean {
  if (policy === undefined) return false;
  return policy === 'IdenticalPodTemplates' ? isEquivalent(a, b) : needSameNodes(a, b);
}

export const needSameNodes = (a: PodTemplate, b: PodTemplate): boolean =>
  isEquivalent(requirementsOf(a), requirementsOf(b));

function requirementsOf({ spec: pod = {} }: PodTemplate): object {
  const { resources, nodeSelector, tolerations, affinity, resourceClaims } = pod;
  const requests = [pod.containers, pod.initContainers].map((list = []) => list.map(requestsOf));
  return { requests, resources, nodeSelector, tolerations, affinity, resourceClaims };
}
