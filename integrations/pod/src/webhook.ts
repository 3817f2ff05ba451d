import { Keys, isDnsSubdomain, type Pod, type FieldError } from '@sluice/api';
import { annotationPath, labelPath, prebuiltNameOf, errorIf, setIn } from '@sluice/core';
import { withAnnotations, withFinalizer, withLabels, type Context, type Review } from '@sluice/core';
import { hasEnabledParent, namesParent } from './parents.ts';
import { groupNameOf, isGated, isUnretriable, totalOf } from './pod.ts';
import { shapeHashOf } from './role.ts';

const MANAGED = { [Keys.managed]: 'true' };

/** These say which adapter runs a Pod, and which role of its group it has. */
const FIXED_ONCE_STARTED = [Keys.podSuspendingParent, Keys.podGroupServing, Keys.roleHash];

/** Only labelled Pods are watched. */
function markedManaged(pod: Pod, context: Context): Pod {
  if (!namesParent(pod)) {
    const plain = withAnnotations(pod, { [Keys.podSuspendingParent]: undefined });
    return withFinalizer(withLabels(plain, MANAGED), Keys.managed);
  }
  // A parent that wants its Pods queued one by one labels them itself, as does a parent that is not ours.
  if (pod.metadata.labels?.[Keys.managed] || !hasEnabledParent(pod, context)) return pod;
  return withAnnotations(withLabels(pod, MANAGED), { [Keys.podGroupServing]: 'true' });
}

export function hold(pod: Pod, context: Context): Pod {
  const { labels = {}, annotations = {} } = pod.metadata;
  const present = pod.spec.schedulingGates ?? [];
  const wanted = [
    Keys.admissionGate,
    ...(context.configuration.featureGates.TopologyAwareScheduling ? [Keys.topologyGate] : []),
  ];
  const added = wanted.filter((name) => !present.some((gate) => gate.name === name)).map((name) => ({ name }));
  const gated = setIn(markedManaged(pod, context), ['spec', 'schedulingGates'], [...present, ...added]);
  const index = Object.entries(labels).find(([key]) => key === annotations[Keys.podGroupPodIndexLabel])?.[1];
  const indexed = index === undefined ? gated : withLabels(gated, { [Keys.podGroupPodIndex]: index });
  return withAnnotations(indexed, { [Keys.roleHash]: annotations[Keys.roleHash] ?? shapeHashOf(pod.spec) });
}

export function refusals(pod: Pod, { old }: Review<Pod>): FieldError[] {
  const { labels = {}, annotations = {} } = pod.metadata;
  const group = groupNameOf(pod);
  const pathOf = (key: string): string => (key in annotations ? annotationPath : labelPath)(key);
  const prebuilt = prebuiltNameOf(pod) ?? group;
  const wasManaged = old?.metadata.labels?.[Keys.managed] === 'true';
  const started = old && wasManaged && !isGated(old) ? old : undefined;
  const isMislabelled = (wasManaged || Keys.managed in labels) && labels[Keys.managed] !== 'true';
  const becomesRetriable = group && old && isUnretriable(old) && !isUnretriable(pod);
  const total = Keys.podGroupTotalCount;
  const fixed = 'cannot change once the Pod has started';
  return [
    ...FIXED_ONCE_STARTED.flatMap((key) =>
      errorIf(started && started.metadata.annotations?.[key] !== annotations[key], annotationPath(key), fixed),
    ),
    ...errorIf(started && group && !groupNameOf(started), pathOf(Keys.podGroupName), fixed),
    ...errorIf(isMislabelled, labelPath(Keys.managed), wasManaged ? 'cannot change' : 'can only be "true"'),
    ...errorIf(group && !totalOf(pod), annotationPath(total), 'must be a positive whole number in a Pod group'),
    ...errorIf(
      !group && total in annotations,
      labelPath(Keys.podGroupName),
      `is required with the annotation ${total}`,
    ),
    ...errorIf(group && !isDnsSubdomain(group), pathOf(Keys.podGroupName), 'must be a DNS subdomain'),
    ...errorIf(old && groupNameOf(old) && groupNameOf(old) !== group, pathOf(Keys.podGroupName), 'cannot change'),
    ...errorIf(group && prebuilt !== group, pathOf(Keys.prebuiltWorkloadName), "must be the name of the Pod's group"),
    ...errorIf(becomesRetriable, annotationPath(Keys.retriableInGroup), 'cannot be undone once it is "false"'),
  ];
}
