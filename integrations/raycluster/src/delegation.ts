import type { KubeObject } from '@sluice/api';
import { getIn, setIn, type Delegation, type Path } from '@sluice/core';
import type { ClusterSpec } from './cluster-spec.ts';

/** A Ray kind under MultiKueue, given where it keeps its cluster's spec. */
export const rayDelegation = <T extends KubeObject>(cluster: Path): Delegation<T> => ({
  operator: 'ray.io/kuberay-operator',
  resize(job, remote) {
    const groups = (getIn(job, cluster) as ClusterSpec | undefined)?.workerGroupSpecs ?? [];
    return groups
      .flatMap((_, i) =>
        ['replicas', 'minReplicas', 'maxReplicas', 'suspend'].map((size) => [...cluster, 'workerGroupSpecs', i, size]),
      )
      .reduce((resized, path) => setIn(resized, path, getIn(job, path)), remote);
  },
});
