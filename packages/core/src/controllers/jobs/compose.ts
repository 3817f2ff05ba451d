import { CONTAINER_LISTS, Keys, USER_ANNOTATION, kinds } from '@sluice/api';
import type {
  Configuration,
  Container,
  KubeObject,
  OwnerReference,
  PodSet,
  PodTemplate,
  Workload,
  WorkloadSpec,
} from '@sluice/api';
import { pickEntries, setIn, unlessEmpty } from '../../base/json.ts';
import { referenceTo, wholeNumber } from '../../base/metadata.ts';
import { POD_DETAILS, writePodDetails } from '../../scheduler/topology/pod-details.ts';
import { topologyRequestOf } from '../../scheduler/topology/request.ts';
import type { JobPodSet, Unit } from '../../sdk/contract.ts';
import { queueNameOf } from '../../sdk/naming.ts';
import { withDependenciesOf } from '../dependencies/copying.ts';
import { timeoutsAnnotationOf } from '../workloads/pods-ready-timeouts.ts';
import type { Priority } from './priority.ts';

const OWN_LABELS: readonly string[] = [Keys.jobUid, Keys.multiKueueOrigin];

const isCopiedAnnotation = (key: string): boolean =>
  key.startsWith(Keys.provisioningParameterPrefix) || key === Keys.admissionGatedBy || key === USER_ANNOTATION;

/** A job may repeat an environment variable, and the last value wins. A Workload's schema allows each name once. */
function withUniqueEnv(container: Container): Container {
  const { env } = container;
  const unique = new Map(env?.map((variable) => [variable.name, variable]));
  return env && unique.size < env.length ? setIn(container, ['env'], [...unique.values()]) : container;
}

function storable(template: PodTemplate): PodTemplate {
  return CONTAINER_LISTS.reduce(
    (edited, field) => setIn(edited, ['spec', field], template.spec?.[field]?.map(withUniqueEnv)),
    template,
  );
}

export function podSetOf({ name, count, minCount, template, specOnly, ranks }: JobPodSet): PodSet {
  const copy = storable(specOnly ? { spec: template.spec } : template);
  return { name, count, minCount, template: copy, topologyRequest: topologyRequestOf(template, ranks) };
}

export function timeLimitOf({ metadata }: KubeObject): number | undefined {
  return wholeNumber(metadata.labels?.[Keys.maxExecTimeSeconds]) || undefined;
}

export function ownersOf({ job, group }: Unit): OwnerReference[] {
  return group ? group.owners.map(referenceTo) : [{ ...referenceTo(job), controller: true, blockOwnerDeletion: true }];
}

export function specOf(unit: Unit, podSets: readonly JobPodSet[], priority: Priority): WorkloadSpec {
  return {
    active: true,
    queueName: queueNameOf(unit.job),
    podSets: podSets.map(podSetOf),
    maximumExecutionTimeSeconds: timeLimitOf(unit.job),
    ...priority,
  };
}

export function workloadFor(unit: Unit, spec: WorkloadSpec, configuration: Configuration): Workload {
  const { integrations } = configuration;
  const timeouts = timeoutsAnnotationOf(unit.job, configuration);
  const details = writePodDetails(unit.podSets ?? []);
  const { namespace, uid = '', labels, annotations } = unit.job.metadata;
  const workload = {
    apiVersion: kinds.Workload.apiVersion,
    kind: 'Workload',
    metadata: {
      name: unit.workloadName,
      namespace,
      labels: unlessEmpty({
        ...pickEntries(labels, (key) => !OWN_LABELS.includes(key) && !!integrations.labelKeysToCopy?.includes(key)),
        ...(!unit.group && { [Keys.jobUid]: uid }),
        ...unit.labels,
      }),
      annotations: unlessEmpty({
        ...pickEntries(annotations, isCopiedAnnotation),
        ...(timeouts !== undefined && { [Keys.waitForPodsReady]: timeouts }),
        ...(details && { [POD_DETAILS]: details }),
        ...(unit.group && { [Keys.isGroupWorkload]: 'true' }),
        ...unit.annotations,
      }),
      finalizers: [Keys.resourceInUse],
      ownerReferences: ownersOf(unit),
    },
    spec,
  } as Workload;
  return withDependenciesOf(unit, workload);
}
