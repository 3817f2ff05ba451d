import { allKinds, isTrue, type KubeObject, type Workload } from '@sluice/api';
import type { Kind } from '@sluice/core';

/** What must be in the state that `explain` is given. */
export interface ExplainReads {
  /** All objects of these kinds, priority classes among them. An `onDemand` kind matters only if a flavor has a topology. */
  readonly kinds: readonly Kind<KubeObject>[];
  /** These Pods too, with their owners and status, which says why they do not start. */
  readonly pods?: { readonly namespace: string | undefined; readonly fieldSelector: string };
}

const KINDS = allKinds.filter(({ snapshot }) => snapshot);

/** The objects that the explanation of a Workload depends on. */
export function explainReads(workload: Workload): ExplainReads {
  const isRunning = isTrue(workload, 'Admitted') && !isTrue(workload, 'Finished');
  const pods = { namespace: workload.metadata.namespace, fieldSelector: 'status.phase=Pending' };
  return { kinds: KINDS, pods: isRunning ? pods : undefined };
}
