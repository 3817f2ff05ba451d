import { describeKubeflowKind, type KubeflowJob } from '@sluice/adapter-kubeflow';
import { suspendAdapter, type Adapter } from '@sluice/core';

export const paddleJob: Adapter<KubeflowJob> = suspendAdapter(
  describeKubeflowKind({ kind: 'PaddleJob', rolesField: 'paddleReplicaSpecs', roles: ['Master', 'Worker'] }),
);

export default paddleJob;
