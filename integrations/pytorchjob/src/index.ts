import { describeKubeflowKind, type KubeflowJob } from '@sluice/adapter-kubeflow';
import { suspendAdapter, type Adapter } from '@sluice/core';

export const pyTorchJob: Adapter<KubeflowJob> = suspendAdapter(
  describeKubeflowKind({ kind: 'PyTorchJob', rolesField: 'pytorchReplicaSpecs', roles: ['Master', 'Worker'] }),
);

export default pyTorchJob;
