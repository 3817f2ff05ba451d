// All nodes of a cluster are kept, so each is cut down to what bears on topology.
import type { Node } from '@sluice/api';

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
