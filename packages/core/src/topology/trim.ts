// All nodes and Pods of a cluster are kept, so each is cut down to what bears on topology.
import { Keys, type Container, type Node, type Pod } from '@sluice/api';
import { PLACED_BY } from './room/pods.ts';

const POD_ANNOTATIONS = [Keys.workload, Keys.workloadSliceName, Keys.podIndexOffset, ...PLACED_BY];

/** A heartbeat changes nothing of the result. */
export function trimNode({ apiVersion, kind, metadata: { name, labels }, spec, status }: Node): Node {
  const ready = status?.conditions?.filter(({ type }) => type === 'Ready');
  return {
    apiVersion,
    kind,
    metadata: { name, labels },
    spec: { unschedulable: spec.unschedulable, taints: spec.taints },
    status: { allocatable: status?.allocatable, conditions: ready?.map(({ type, status }) => ({ type, status })) },
  };
}

/** Only a Workload's Pod that is not bound yet is ever written to, so only that keeps its version and conditions. */
export function trimPod({ metadata, spec, status }: Pod): Pod {
  const { name, namespace, uid, labels, annotations, creationTimestamp, deletionTimestamp, resourceVersion } = metadata;
  const { nodeName, nodeSelector, schedulingGates, resources, overhead } = spec;
  const containers = spec.containers?.map(trimContainer);
  const initContainers = spec.initContainers?.map(trimContainer);
  const foreign: Pod = {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name, namespace },
    spec: { nodeName, containers, initContainers, resources, overhead },
    status: { phase: status?.phase },
  };
  if (!annotations?.[Keys.workload] && !annotations?.[Keys.workloadSliceName]) return foreign;

  const kept = Object.fromEntries(
    Object.entries(annotations).filter(([key]) => POD_ANNOTATIONS.some((own) => own === key)),
  );
  return {
    ...foreign,
    metadata: {
      name,
      namespace,
      uid,
      labels,
      annotations: kept,
      creationTimestamp,
      deletionTimestamp,
      resourceVersion: nodeName ? undefined : resourceVersion,
    },
    spec: { ...foreign.spec, nodeSelector, schedulingGates },
    status: { phase: status?.phase, conditions: nodeName ? undefined : status?.conditions },
  };
}

/** The API server has already made limits stand in for missing requests. */
function trimContainer({ restartPolicy, resources }: Container): Container {
  return { restartPolicy, resources: { requests: resources?.requests } };
}
