import { keyOf, kinds, type Node, type Pod } from '@sluice/api';
import { NOTHING, isUnreachable, mayBeForced, planStrandedPod } from '@sluice/core/internal';
import type { Module } from '../runtime/runtime.ts';

// Any Pod may ask for this, queued or not, so all are watched. Only a name is kept of those that do not.
const trimPod = (pod: Pod): Pod =>
  mayBeForced(pod)
    ? pod
    : {
        apiVersion: 'v1',
        kind: 'Pod',
        metadata: { name: pod.metadata.name, namespace: pod.metadata.namespace },
        spec: {},
      };

const trimNode = (node: Node): Node => ({
  apiVersion: 'v1',
  kind: 'Node',
  metadata: { name: node.metadata.name },
  spec: isUnreachable(node) ? node.spec : {},
});

/** The feature gate FailureRecoveryPolicy. */
export const strandedPods: Module = (runtime) => {
  const { cache, planner, configuration } = runtime;
  if (!configuration.featureGates.FailureRecoveryPolicy) return;
  const pods = cache.watchPrivately(kinds.Pod, { trim: trimPod });
  const nodes = cache.watchPrivately(kinds.Node, { trim: trimNode });
  const touch = planner.add('stranded-pod', {
    writesTo: pods.kind,
    plan(key, { cluster, now }) {
      const pod = pods.table.get(key);
      return pod ? planStrandedPod(pod, cluster.get(nodes.kind, pod.spec.nodeName ?? ''), now) : NOTHING;
    },
  });
  pods.table.listen((pod, old) => {
    const concerned = [pod, old].find((side) => side && mayBeForced(side));
    if (concerned) touch(keyOf(concerned));
  });
  runtime.whileLeading({ start: () => [pods, nodes].forEach((watch) => watch.start()) });
};
