import { nanosToAmount, reclaimedCount, type Container, type PodSet, type PodSpec, type Workload } from '@sluice/api';
import type { Amounts } from '../amounts.ts';
import { podRequests, type PodDefaults } from './pod-requests.ts';

/** What one Pod takes of a node. Unlike its charge in quota, nothing is excluded or transformed. */
export function podSize(spec: PodSpec | undefined, defaults?: PodDefaults): Amounts {
  const size = new Map([['pods', 1n]]);
  for (const [resource, nanos] of podRequests(spec ?? {}, defaults)) {
    if (nanos > 0n && resource !== 'pods') size.set(resource, nanosToAmount(resource, nanos));
  }
  return size;
}

/** A Workload's pod sets, cut down to what bears on scheduling. */
export function essentialPodSets({ spec, status }: Workload): PodSet[] {
  return spec.podSets.map(({ name, count, minCount, topologyRequest, template: { spec: pod = {} } }) => ({
    name,
    count: Math.max(0, count - reclaimedCount({ status }, name)),
    minCount,
    topologyRequest,
    template: {
      spec: {
        containers: pod.containers?.map(essentialContainer),
        initContainers: pod.initContainers?.map(essentialContainer),
        resources: pod.resources,
        overhead: pod.overhead,
        resourceClaims: pod.resourceClaims,
        runtimeClassName: pod.runtimeClassName,
        nodeSelector: pod.nodeSelector,
        tolerations: pod.tolerations,
        affinity: pod.affinity?.nodeAffinity && { nodeAffinity: pod.affinity.nodeAffinity },
      },
    },
  }));
}

const essentialContainer = ({ resources, restartPolicy }: Container): Container => ({ resources, restartPolicy });
