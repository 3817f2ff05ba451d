// A cluster has many Pods, so each is cut down to what quota, topology, elastic jobs and recovery read.
import { Keys, type Container, type Pod } from '@sluice/api';
import { hasGate } from '../adapter/templates.ts';
import { unlessEmpty } from '../plan/json.ts';
import { controllerOf } from '../plan/metadata.ts';
import { mayBeForced } from '../recovery/stranded-pods.ts';
import { PLACED_BY } from '../topology/room/pods.ts';
import { hasEnded, runsUnready } from './activity.ts';
import { lineageOf } from './lookup.ts';

type Entries = Record<string, string> | undefined;

const ANNOTATIONS: readonly string[] = [Keys.workload, Keys.workloadSliceName, Keys.podIndexOffset, ...PLACED_BY];

const pick = (entries: Entries, isKept: (key: string, value: string) => boolean): Entries =>
  unlessEmpty(Object.fromEntries(Object.entries(entries ?? {}).filter(([key, value]) => isKept(key, value))));

/** Once a Pod is bound, nothing but its end, its deletion or a spell of unreadiness changes the result. */
export function trimPod(pod: Pod): Pod {
  const { metadata, spec, status } = pod;
  const { name, namespace, uid, creationTimestamp, deletionTimestamp, deletionGracePeriodSeconds } = metadata;
  const isPlaced = hasGate(pod, Keys.topologyGate) || PLACED_BY.some((key) => metadata.annotations?.[key]);
  // These may be written to, which takes their version and all that the write must keep.
  const isWritable = mayBeForced(pod) || hasGate(pod, Keys.elasticJob) || (isPlaced && !spec.nodeName);
  const owner = lineageOf(pod) && !hasGate(pod, Keys.elasticJob) ? undefined : controllerOf(pod);
  // A rank may be in any label.
  const isRead = (key: string, value: string): boolean => key === Keys.podSet || (isPlaced && /^[+-]?\d+$/.test(value));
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
      labels: pick(metadata.labels, isRead),
      annotations: isWritable ? metadata.annotations : pick(metadata.annotations, (key) => ANNOTATIONS.includes(key)),
      ...(owner && { ownerReferences: [owner] }),
      ...(deletionTimestamp && { deletionTimestamp, deletionGracePeriodSeconds }),
      ...(isWritable && { resourceVersion: metadata.resourceVersion }),
    },
    spec: {
      nodeName: spec.nodeName,
      nodeSelector: lineageOf(pod) || isWritable ? spec.nodeSelector : undefined,
      containers: spec.containers && trimContainers(spec.containers),
      ...(spec.initContainers && { initContainers: trimContainers(spec.initContainers) }),
      ...(spec.resources && { resources: spec.resources }),
      ...(spec.overhead && { overhead: spec.overhead }),
      ...(spec.schedulingGates && { schedulingGates: spec.schedulingGates }),
    },
  };
}

/** The Pods of a cluster come in few sizes, so each size is kept once. */
const knownSizes = new Map<string, Container[]>();
const MOST_KNOWN_SIZES = 1000;

function trimContainers(containers: readonly Container[]): Container[] {
  // The API server has already made limits stand in for missing requests.
  const trimmed = containers.map(({ restartPolicy, resources }) => ({
    restartPolicy,
    resources: { requests: resources?.requests },
  }));
  const text = JSON.stringify(trimmed);
  if (knownSizes.size >= MOST_KNOWN_SIZES) knownSizes.clear();
  if (!knownSizes.has(text)) knownSizes.set(text, trimmed);
  return knownSizes.get(text)!;
}
