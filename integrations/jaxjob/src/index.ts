import { describeKubeflowKind, type KubeflowJob } from '@sluice/adapter-kubeflow';
import { forbidPrebuilt, suspendAdapter, type Adapter } from '@sluice/core';

export const jaxJob: Adapter<KubeflowJob> = suspendAdapter<KubeflowJob>({
  ...describeKubeflowKind({ kind: 'JAXJob', rolesField: 'jaxReplicaSpecs', roles: ['Worker'] }),
  refusals: forbidPrebuilt,
});

export default jaxJob;
