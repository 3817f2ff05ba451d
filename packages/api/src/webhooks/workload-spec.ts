import { z } from 'zod';
import { checkAmount, checkAnnotations, checkLabels, type FieldErrors } from '../input/checks.ts';
import { entryPath, fieldErrorsOf } from '../input/field-error.ts';
import { isTrue } from '../kubernetes/conditions.ts';
import { PodTemplate, type ResourceList, type ResourceRequirements } from '../kubernetes/pod-template.ts';
import { Keys } from '../kueue/keys.ts';
import { PodSet, WorkloadSpec } from '../kueue/workload-spec.ts';
import { Workload } from '../kueue/workload.ts';
import { compiled } from '../schema/compiled.ts';
import { isEquivalent } from '../values/equivalence.ts';
import { asInvalid } from './refusal.ts';

/** A Workload with its templates unparsed, so that a malformed template does not block other changes. */
export const WorkloadOutline = Workload.extend({
  spec: z
    .looseObject({
      ...WorkloadSpec.pick({ queueName: true, priorityClassRef: true, maximumExecutionTimeSeconds: true }).shape,
      podSets: z.array(PodSet.extend({ template: z.unknown() })).default([]),
    })
    .prefault({}),
});
export type WorkloadOutline = z.infer<typeof WorkloadOutline>;

export function isElastic({ metadata }: WorkloadOutline): boolean {
  return metadata.annotations?.[Keys.elasticJob] === 'true';
}

/** The fields besides the pod sets that cannot change while the Workload has quota. */
export function* checkImmutableFields(workload: WorkloadOutline, old: WorkloadOutline | undefined): FieldErrors {
  if (!old) return;
  const [now, before] = [workload.spec, old.spec];
  const holdsThroughout = (type: string): boolean => isTrue(old, type) && isTrue(workload, type);
  if (now.queueName !== before.queueName && holdsThroughout('QuotaReserved')) {
    yield { path: 'spec.queueName', message: 'is immutable while quota is reserved' };
  }
  if (now.maximumExecutionTimeSeconds !== before.maximumExecutionTimeSeconds && holdsThroughout('Admitted')) {
    yield { path: 'spec.maximumExecutionTimeSeconds', message: 'is immutable while the Workload is admitted' };
  }
  const classes = [now.priorityClassRef, before.priorityClassRef] as const;
  const mayBeRenamed = classes.every((ref) => ref?.kind === 'WorkloadPriorityClass');
  if (isTrue(old, 'QuotaReserved') && !mayBeRenamed && !isEquivalent(...classes)) {
    const message = 'is immutable while quota is reserved, except for the name of a WorkloadPriorityClass';
    yield { path: 'spec.priorityClassRef', message };
  }
}

export function* checkPodSets(workload: WorkloadOutline, old: WorkloadOutline | undefined): FieldErrors {
  const { podSets } = workload.spec;
  const before = old?.spec.podSets ?? [];
  const hasQuota = isTrue(old, 'QuotaReserved');
  if (hasQuota && podSets.length !== before.length) {
    return yield* asInvalid([{ path: 'spec.podSets', message: 'is immutable while quota is reserved' }]);
  }

  let reshaped = false;
  for (const [index, podSet] of podSets.entries()) {
    const path = `spec.podSets[${index}]`;
    const previous = before[index];
    if (hasQuota && previous && podSet.count > previous.count) {
      yield { path: `${path}.count`, message: 'cannot rise while quota is reserved' };
    }
    if (previous && isEquivalent({ ...podSet, count: previous.count }, previous)) continue;
    reshaped = true;
    if (hasQuota) yield { path, message: 'is immutable while quota is reserved, except that count may fall' };
    yield* checkTemplate(podSet.template, `${path}.template`);
    const { podSetSliceRequiredTopology: level, podSetSliceSize: size } = podSet.topologyRequest ?? {};
    if ((level === undefined) !== (size === undefined)) {
      const message = 'must be set if, and only if, podSetSliceRequiredTopology is';
      yield { path: `${path}.topologyRequest.podSetSliceSize`, message };
    }
  }

  const partial = podSets.filter(({ minCount }) => minCount !== undefined).length;
  if (partial > 1 && reshaped) yield { path: 'spec.podSets', message: 'only one pod set can have a minCount' };
  if (partial > 0 && isElastic(workload) && (reshaped || !old || !isElastic(old))) {
    yield { path: 'spec.podSets', message: 'an elastic Workload cannot have a minCount' };
  }
}

function* checkTemplate(template: unknown, path: string): FieldErrors {
  const parsed = compiled(PodTemplate).safeParse(template);
  if (!parsed.success) return yield* asInvalid(fieldErrorsOf(parsed.error, path));
  const { metadata, spec = {} } = parsed.data;
  yield* checkLabels(metadata?.labels, `${path}.metadata.labels`);
  yield* checkAnnotations(metadata?.annotations, `${path}.metadata.annotations`);
  for (const field of ['initContainers', 'containers'] as const) {
    for (const [index, { resources }] of (spec[field] ?? []).entries()) {
      yield* checkRequirements(resources, `${path}.spec.${field}[${index}].resources`);
    }
  }
  yield* checkRequirements(spec.resources, `${path}.spec.resources`);
  yield* checkAmounts(spec.overhead, `${path}.spec.overhead`);
}

function* checkRequirements(resources: ResourceRequirements | undefined, path: string): FieldErrors {
  for (const field of ['requests', 'limits'] as const) {
    yield* checkAmounts(resources?.[field], `${path}.${field}`);
    if (resources?.[field]?.pods !== undefined) {
      yield { path: `${path}.${field}[pods]`, message: 'this name is reserved for the count of Pods' };
    }
  }
}

function* checkAmounts(amounts: ResourceList | undefined, path: string): FieldErrors {
  for (const [name, quantity] of Object.entries(amounts ?? {})) yield* checkAmount(quantity, entryPath(path, name));
}

export function* checkPriorityBoost(workload: WorkloadOutline, old: WorkloadOutline | undefined): FieldErrors {
  const boost = workload.metadata.annotations?.[Keys.priorityBoost];
  if (boost === undefined || boost === old?.metadata.annotations?.[Keys.priorityBoost]) return;
  if (!/^[+-]?\d+$/.test(boost) || !z.int32().validate(Number(boost))) {
    yield { path: entryPath('metadata.annotations', Keys.priorityBoost), message: 'must be a 32-bit integer' };
  }
}
