import { validateSameShape, servingAdapter, servingUnit } from '@sluice/adapter-pod';
import { Keys, PodTemplate, VolumeClaimTemplates, isTrue, kinds, looseObject, type FieldError } from '@sluice/api';
import { byOwnerUid, controllerOf, jobSchema, errorIf, setIn, withAnnotations, workloadNameOf } from '@sluice/core';
import type { Adapter, JobPodSet, Review } from '@sluice/core';
import { z } from 'zod';

const NAME = 'statefulset';
const TEMPLATE = ['spec', 'template'];
const POD_INDEX_LABEL = 'apps.kubernetes.io/pod-index';

const count = z.int().optional();
const ordinals = looseObject({ start: count }).optional();
const StatefulSet = jobSchema(
  { replicas: count, template: PodTemplate, volumeClaimTemplates: VolumeClaimTemplates, ordinals },
  { replicas: count, readyReplicas: count },
);
type StatefulSet = z.infer<typeof StatefulSet>;

const replicasOf = ({ spec }: StatefulSet): number => spec.replicas ?? 1;
const firstOrdinalOf = ({ spec }: StatefulSet): number => spec.ordinals?.start ?? 0;
const frameworkOf = ({ spec }: StatefulSet): string | undefined =>
  spec.template.metadata?.annotations?.[Keys.podSuspendingParent];

const podSets = (set: StatefulSet): JobPodSet[] => [
  {
    name: 'main',
    count: replicasOf(set),
    template: set.spec.template,
    path: TEMPLATE,
    specOnly: true,
    ranks: { podIndexLabel: POD_INDEX_LABEL },
    claims: set.spec.volumeClaimTemplates && {
      templates: set.spec.volumeClaimTemplates.flatMap(({ metadata }) => metadata?.name ?? []),
      ordinals: [{ statefulSet: set.metadata.name, start: firstOrdinalOf(set), count: replicasOf(set) }],
    },
  },
];

function refusals(set: StatefulSet, { old, managed, cluster }: Review<StatefulSet>): FieldError[] {
  if (!old || !managed) return [];
  const [was, is] = [replicasOf(old), replicasOf(set)];
  const workloads = cluster.list(kinds.Workload, byOwnerUid, set.metadata.uid ?? '');
  const isDraining = !!old.status?.replicas || workloads.some((workload) => isTrue(workload, 'QuotaReserved'));
  return [
    ...errorIf(was > 0 && is > 0 && was !== is, 'spec.replicas', 'can only change to or from 0'),
    ...errorIf(was === 0 && is > 0 && isDraining, 'spec.replicas', 'cannot rise until the scale-down to 0 is over'),
    ...validateSameShape(old.spec.template, set.spec.template, TEMPLATE),
  ];
}

export const statefulSet: Adapter<StatefulSet> = servingAdapter<StatefulSet>({
  name: NAME,
  kind: { apiVersion: 'apps/v1', kind: 'StatefulSet', plural: 'statefulsets', namespaced: true, schema: StatefulSet },
  // Other operators, such as LeaderWorkerSet's, run their Pods in StatefulSets.
  manages: (set) => ((frameworkOf(set) ?? NAME) !== NAME && controllerOf(set) ? false : undefined),
  hold: (set) => setIn(set, TEMPLATE, withAnnotations(set.spec.template, { [Keys.podSuspendingParent]: NAME })),
  podSets,
  refusals,
  delegation: {},
  units([set], context) {
    // A set that predates the webhook makes Pods with no gate, which we could not hold.
    if (frameworkOf(set) !== NAME) return [];
    const group = {
      job: set,
      workloadName: workloadNameOf(set, context.configuration),
      podSets: podSets(set),
      pods: context.cluster.list(kinds.Pod, byOwnerUid, set.metadata.uid ?? ''),
      roleOf: (): string => 'main',
      podAnnotations: {
        [Keys.podGroupFastAdmission]: 'true',
        [Keys.podGroupPodIndexLabel]: POD_INDEX_LABEL,
        ...(firstOrdinalOf(set) > 0 && { [Keys.podIndexOffset]: String(firstOrdinalOf(set)) }),
      },
      onHold: replicasOf(set) === 0 ? 'The StatefulSet is scaled to 0' : undefined,
    };
    return [servingUnit(group, context)];
  },
});

export default statefulSet;
