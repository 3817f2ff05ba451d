import { PodTemplate, looseMap, looseObject } from '@sluice/api';
import { JobConditions, jobSchema, outcomeFromConditions, type SuspendDescription } from '@sluice/core';
import { z } from 'zod';

export const REPLICA_INDEX_LABEL = 'training.kubeflow.org/replica-index';

const ReplicaSpecs = looseMap(looseObject({ replicas: z.int().optional(), template: PodTemplate.optional() }));
type ReplicaSpecs = z.infer<typeof ReplicaSpecs>;

const SPEC = {
  runPolicy: looseObject({
    schedulingPolicy: looseObject({ priorityClass: z.string().optional() }).optional(),
  }).optional(),
};
const STATUS = {
  conditions: JobConditions,
  replicaStatuses: looseMap(looseObject({ active: z.int().optional(), succeeded: z.int().optional() })).optional(),
};

export type KubeflowJob = z.infer<ReturnType<typeof jobSchema<typeof SPEC, typeof STATUS>>>;

export interface KubeflowKind {
  readonly kind: string;
  /** `v1` unless stated. */
  readonly version?: string;
  /** The field of `spec` that holds the roles. */
  readonly rolesField: string;
  /** In the order of their pod sets. */
  readonly roles: readonly string[];
}

/** Describes a kind of `kubeflow.org`, for `suspendAdapter`. They differ only in their roles. */
export function describeKubeflowKind(variant: KubeflowKind): SuspendDescription<KubeflowJob> {
  const { kind, version = 'v1', rolesField, roles } = variant;
  const schema = jobSchema({ ...SPEC, [rolesField]: ReplicaSpecs.optional() }, STATUS);
  return {
    name: `kubeflow.org/${kind.toLowerCase()}`,
    kind: { apiVersion: `kubeflow.org/${version}`, kind, plural: `${kind.toLowerCase()}s`, namespaced: true, schema },
    suspendPath: ['spec', 'runPolicy', 'suspend'],
    delegation: { operator: 'kubeflow.org/training-operator', managedByPath: ['spec', 'runPolicy', 'managedBy'] },
    podSets({ spec }) {
      const stated = Object.entries((spec[rolesField] as ReplicaSpecs | undefined) ?? {});
      // The training operator runs a role in whatever letter case it is written.
      return roles.flatMap((role) =>
        stated
          .filter(([key]) => key.toLowerCase() === role.toLowerCase())
          .map(([key, { replicas = 1, template = {} }]) => ({
            name: role.toLowerCase(),
            count: replicas,
            template,
            path: ['spec', rolesField, key, 'template'],
            ranks: { podIndexLabel: REPLICA_INDEX_LABEL, countsFromZero: true },
          })),
      );
    },
    isActive: ({ status }) => Object.values(status?.replicaStatuses ?? {}).some(({ active = 0 }) => active > 0),
    // The condition `Running` needs only one Pod.
    isReady: ({ status }, podSets) =>
      podSets.every(({ name, count }) => {
        const [, counts] =
          Object.entries(status?.replicaStatuses ?? {}).find(([role]) => role.toLowerCase() === name) ?? [];
        return (counts?.active ?? 0) + (counts?.succeeded ?? 0) >= count;
      }),
    countsRunningPods: true,
    reusesPodNames: true,
    outcome: outcomeFromConditions({ succeeded: 'Succeeded', failed: 'Failed' }),
    priorityClassName: ({ spec }) => spec.runPolicy?.schedulingPolicy?.priorityClass,
  };
}
