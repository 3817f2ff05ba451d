// A cluster has many Pods, so each is cut down to what quota, topology, elastic jobs and recovery read.
import { Keys, type Container, type Pod } from '@sluice/api';
import { hasGate } from '../../sdk/templates.ts';
import { pickEntries, unlessEmpty } from '../../base/json.ts';
import { controllerOf } from '../../base/metadata.ts';
import { mayBeForced } from '../recovery/stranded-pods.ts';
import { TOPOLOGY_ANNOTATIONS } from '../../scheduler/topology/nodes/pods.ts';
import { antiAffinityOf, hostPortsOf, type ConflictSpec } from '../../scheduler/topology/conflicts.ts';
import { hasEnded, runsUnready } from '../../base/pods/activity.ts';
import { firstWorkloadKeyOf } from '../../base/pods/lookup.ts';

type Entries = Record<string, string> | undefined;

const ANNOTATIONS: readonly string[] = [
  Keys.workload,
  Keys.workloadSliceName,
  Keys.podIndexOffset,
  ...TOPOLOGY_ANNOTATIONS,
];

const pick = (entries: Entries, isKept: (key: string, value: string) => boolean): Entries =>
  unlessEmpty(pickEntries(entries, isKept));

/** Once a Pod is bound, only its end, its deletion or a change of readiness changes the result. */
export function trimPod(pod: Pod): Pod {
  const { metadata, spec, status } = pod;
  const { name, namespace, uid, creationTimestamp, deletionTimestamp, deletionGracePeriodSeconds } = metadata;
  const hasWorkload = !!firstWorkloadKeyOf(pod);
  const usesTopology =
    hasGate(pod, Keys.topologyGate) || TOPOLOGY_ANNOTATIONS.some((key) => metadata.annotations?.[key]);
  // Sluice may patch these Pods, so they keep their resourceVersion and the fields that the patch replaces whole.
  const isWritable = mayBeForced(pod) || hasGate(pod, Keys.elasticJob) || (usesTopology && !spec.nodeName);
  const owner = hasWorkload && !isWritable ? undefined : controllerOf(pod);
  const terms = antiAffinityOf(spec);
  // A rank may be in any label.
  const isRead = (key: string, value: string): boolean =>
    key === Keys.podSet || (usesTopology && /^[+-]?\d+$/.test(value));
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    status:
      isWritable || hasEnded(pod) || runsUnready(pod)
        ? { phase: status?.phase, conditions: isWritable ? status?.conditions : undefined }
        : undefined,
    metadata: {
      name,
      namespace,
      uid,
      creationTimestamp,
      // Anti-affinity may select any label. Those of a managed Pod are in its Workload.
      labels: hasWorkload || usesTopology ? pick(metadata.labels, isRead) : intern(unlessEmpty(metadata.labels)),
      annotations: isWritable ? metadata.annotations : pick(metadata.annotations, (key) => ANNOTATIONS.includes(key)),
      ...(owner && { ownerReferences: [owner] }),
      ...(deletionTimestamp && { deletionTimestamp, deletionGracePeriodSeconds }),
      ...(isWritable && { resourceVersion: metadata.resourceVersion }),
    },
    spec: {
      nodeName: spec.nodeName,
      nodeSelector: hasWorkload || isWritable ? spec.nodeSelector : undefined,
      containers: spec.containers && trimContainers(spec.containers, hostPortsOf(spec)),
      ...(spec.initContainers && { initContainers: trimContainers(spec.initContainers) }),
      ...(terms.length > 0 && {
        affinity: intern({ podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [...terms] } }),
      }),
      ...(spec.resources && { resources: spec.resources }),
      ...(spec.overhead && { overhead: spec.overhead }),
      ...(spec.tolerations && hasGate(pod, Keys.elasticJob) && { tolerations: spec.tolerations }),
      ...(spec.schedulingGates && { schedulingGates: spec.schedulingGates }),
    },
  };
}

/** The Pods of a cluster share few distinct labels and containers, so equal values are interned. */
const known = new Map<string | undefined, unknown>();
const MOST_KNOWN = 1000;

function intern<T>(value: T): T {
  const text = JSON.stringify(value);
  if (known.size >= MOST_KNOWN) known.clear();
  if (!known.has(text)) known.set(text, value);
  return known.get(text) as T;
}

/** The host ports of the whole Pod go to its first container. */
function trimContainers(containers: readonly Container[], ports: ConflictSpec['ports'] = []): Container[] {
  // The API server has already made limits stand in for missing requests.
  const trimmed = containers.map(({ restartPolicy, resources }, index) => ({
    restartPolicy,
    resources: { requests: resources?.requests },
    ...(index === 0 && ports.length > 0 && { ports: [...ports] }),
  }));
  return intern(trimmed);
}
