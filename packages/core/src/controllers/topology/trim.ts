// All nodes and volumes of a cluster are kept, so each is cut down to what placement reads.
import type { Node, PersistentVolume, PersistentVolumeClaim, PodSet, Workload } from '@sluice/api';
import { pickEntries, setIn, unlessEmpty, type Path } from '../../base/json.ts';
import { essentialPodSets } from '../../base/requests/pod-sets.ts';
import { antiAffinityOf, hostPortsOf } from '../../scheduler/topology/conflicts.ts';
import { SELECTED_NODE, ZONE_LABELS } from '../../scheduler/topology/nodes/volumes.ts';

/** A heartbeat changes nothing of the result. */
export function trimNode({ apiVersion, kind, metadata: { name, labels }, spec, status }: Node): Node {
  const conditions = status?.conditions
    ?.filter(({ type }) => type === 'Ready')
    .map(({ type, status, lastTransitionTime }) => ({
      type,
      status,
      ...(status !== 'True' && { lastTransitionTime }),
    }));
  return {
    apiVersion,
    kind,
    metadata: { name, labels },
    spec: { unschedulable: spec.unschedulable, taints: spec.taints },
    status: { allocatable: status?.allocatable, conditions },
  };
}

export function trimVolume({ apiVersion, kind, metadata: { name, labels }, spec }: PersistentVolume): PersistentVolume {
  const zones = unlessEmpty(pickEntries(labels, (key) => ZONE_LABELS.has(key)));
  return { apiVersion, kind, metadata: { name, labels: zones }, spec: { nodeAffinity: spec.nodeAffinity } };
}

export function trimClaim({ apiVersion, kind, metadata, spec }: PersistentVolumeClaim): PersistentVolumeClaim {
  const { name, namespace } = metadata;
  const node = spec.volumeName ? undefined : metadata.annotations?.[SELECTED_NODE];
  const annotations = node === undefined ? undefined : { [SELECTED_NODE]: node };
  return { apiVersion, kind, metadata: { name, namespace, annotations }, spec: { volumeName: spec.volumeName } };
}

/** A Workload's `essentialPodSets`, plus the labels, ports, anti-affinity, claims and grace period that scheduling reads. */
export function placeablePodSets(workload: Workload): PodSet[] {
  return essentialPodSets({ ...workload, status: undefined }).map((podSet, index) => {
    const { metadata, spec = {} } = workload.spec.podSets[index]!.template;
    const volumes = spec.volumes?.flatMap(({ name, persistentVolumeClaim: claim }) =>
      claim ? { name, persistentVolumeClaim: { claimName: claim.claimName } } : [],
    );
    const parts: [Path, object | undefined][] = [
      [['metadata', 'labels'], metadata?.labels],
      [['spec', 'containers', 0, 'ports'], hostPortsOf(spec)],
      [['spec', 'affinity', 'podAntiAffinity', 'requiredDuringSchedulingIgnoredDuringExecution'], antiAffinityOf(spec)],
      [['spec', 'volumes'], volumes],
    ];
    const graceful = setIn(
      podSet,
      ['template', 'spec', 'terminationGracePeriodSeconds'],
      spec.terminationGracePeriodSeconds,
    );
    return parts.reduce(
      (all, [path, part]) => (unlessEmpty(part) ? setIn(all, ['template', ...path], part) : all),
      graceful,
    );
  });
}
