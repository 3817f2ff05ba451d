import { keyOf, kinds, type Node } from '@sluice/api';
import { NO_EFFECTS, isUnreachable, mayBeForced, reconcileStrandedPod } from '@sluice/core/internal';
import type { Module } from '../runtime.ts';

const trimNode = (node: Node): Node => ({
  apiVersion: 'v1',
  kind: 'Node',
  metadata: { name: node.metadata.name },
  spec: isUnreachable(node) ? node.spec : {},
});

/** The feature gate FailureRecoveryPolicy. */
export const strandedPods: Module = (runtime) => {
  const { cache, reconcilers, configuration } = runtime;
  const pods = runtime.pods.watch;
  if (!configuration.featureGates.FailureRecoveryPolicy) return;
  const nodes = cache.watchPrivately(kinds.Node, { trim: trimNode });
  const enqueue = reconcilers.add('stranded-pod', {
    writesTo: pods.kindOf,
    reconcile(key, { cluster, now }) {
      const pod = pods.get(key);
      return pod ? reconcileStrandedPod(pod, cluster.get(nodes.kind, pod.spec.nodeName ?? ''), now) : NO_EFFECTS;
    },
  });
  pods.listen((pod, old) => {
    const concerned = [pod, old].find((side) => side && mayBeForced(side));
    if (concerned) enqueue(keyOf(concerned));
  });
  runtime.whileLeading({
    start() {
      // Any Pod may ask for this, queued or not.
      pods.needAll('recovery', true);
      nodes.start();
    },
  });
};
