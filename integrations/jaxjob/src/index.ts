import { describeKubeflowKind, type KubeflowJob } from '@sluice/adapter-kubeflow';
import { refusePrebuilt, suspendAdapter, type Adapter } from '@sluice/core';

export const jaxJob: Adapter<KubeflowJob> = suspendAdapter<KubeflowJob>({
  ...describeKubeflowKind({ kind: 'JAXJob', rolesField: 'jaxReplicaSpecs', roles: ['Worker'] }),
  refusals: refusePrebuilt,
});

export default jaxJob;
