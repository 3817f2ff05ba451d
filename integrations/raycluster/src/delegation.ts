import type { KubeObject } from '@sluice/api';
import { getIn, setIn, type Context, type Delegation, type JobPodSet, type Lookup, type Path } from '@sluice/core';
import type { ClusterSpec } from './cluster-spec.ts';
import { REPLICA_SIZES, scalesOnWorker } from './worker-scaling.ts';

/** What counting a job's clusters reads. */
export type ClusterContext = Pick<Context, 'configuration'> & { readonly cluster: Pick<Lookup, 'list'> };

const SIZES = ['metadata', 'annotations', REPLICA_SIZES];

/** A Ray kind under MultiKueue, given where it keeps its cluster's spec, and how the pod sets of that are counted. */
export const rayDelegation = <T extends KubeObject>(
  cluster: Path,
  podSetsOf: (job: KubeObject, spec: ClusterSpec, path: Path, context: ClusterContext) => readonly JobPodSet[],
): Delegation<T> => ({
  operator: 'ray.io/kuberay-operator',
  copy: (remote) => setIn(remote, SIZES, undefined),
  resize(job, remote) {
    const groups = (getIn(job, cluster) as ClusterSpec | undefined)?.workerGroupSpecs ?? [];
    // Where the worker's autoscaler sets the replicas, the hub leaves them alone.
    const sizes = [...(getIn(job, SIZES) ? [] : ['replicas']), 'minReplicas', 'maxReplicas', 'suspend'];
    return groups
      .flatMap((_, i) => sizes.map((size) => [...cluster, 'workerGroupSpecs', i, size]))
      .reduce((resized, path) => setIn(resized, path, getIn(job, path)), remote);
  },
  followRemote(job, remote, worker, context) {
    const [own, theirs] = [job, remote].map((each) => getIn(each, cluster) as ClusterSpec | undefined);
    if (!own || !theirs || !scalesOnWorker(job, own, context)) return setIn(job, SIZES, undefined);
    const onWorker = { configuration: context.configuration, cluster: worker };
    const sizes = podSetsOf(remote, theirs, cluster, onWorker).map(({ name, count }) => ({ name, count }));
    return setIn(job, SIZES, JSON.stringify(sizes));
  },
});
