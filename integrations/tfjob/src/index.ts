import { describeKubeflowKind, type KubeflowJob } from '@sluice/adapter-kubeflow';
import { suspendAdapter, type Adapter } from '@sluice/core';

export const tfJob: Adapter<KubeflowJob> = suspendAdapter(
  describeKubeflowKind({
    kind: 'TFJob',
    rolesField: 'tfReplicaSpecs',
    roles: ['Chief', 'Master', 'PS', 'Worker', 'Evaluator'],
  }),
);

export default tfJob;
