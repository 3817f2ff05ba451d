import { describeKubeflowKind, type KubeflowJob } from '@sluice/adapter-kubeflow';
import { suspendAdapter, type Adapter } from '@sluice/core';

export const xgBoostJob: Adapter<KubeflowJob> = suspendAdapter(
  describeKubeflowKind({ kind: 'XGBoostJob', rolesField: 'xgbReplicaSpecs', roles: ['Master', 'Worker'] }),
);

export default xgBoostJob;
