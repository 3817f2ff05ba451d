// What may not change on a Pod that has been started, whichever kind of job it belongs to.
import { CONTAINER_LISTS, Keys, errorIf, formatPath, kinds } from '@sluice/api';
import type { Container, FieldError, Pod, PodSpec, ResourceRequirements, Workload } from '@sluice/api';
import { nanosOf, type Amounts } from '../../base/amounts.ts';
import type { Path } from '../../base/json.ts';
import { byOwnerUid, type Context, type Index, type Lookup } from '../../base/lookup.ts';
import { controllerOf } from '../../base/metadata.ts';
import { hasEnded } from '../../base/pods/activity.ts';
import { annotationPath, labelPath } from '../../sdk/field-errors.ts';
import { podChargeOf, type PodCharge } from '../../sdk/pod-charge.ts';

const byChain: Index<Workload> = ({ metadata: { namespace, annotations } }) =>
  annotations?.[Keys.workloadSliceName] ? [`${namespace}/${annotations[Keys.workloadSliceName]}`] : [];

/** The Pod of an elastic job may name a slice that has been replaced, and an imported Pod may name no Workload at all. */
function workloadOf({ metadata }: Pod, cluster: Lookup): Workload | undefined {
  const { namespace, uid = '', annotations = {} } = metadata;
  const [name, chain] = [annotations[Keys.workload], annotations[Keys.workloadSliceName]];
  const named = name
    ? [cluster.get(kinds.Workload, name, namespace)]
    : cluster.list(kinds.Workload, byOwnerUid, uid).filter((workload) => controllerOf(workload)?.uid === uid);
  const slices = chain ? cluster.list(kinds.Workload, byChain, `${namespace}/${chain}`) : [];
  // The templates of a finished Workload are not kept.
  return [...named, ...slices].find((one) => one?.status?.admission && one.spec.podSets[0]?.template.spec);
}

interface Growth {
  readonly path: Path;
  readonly resource: string;
  /** Unset for the resources of the Pod as a whole. */
  readonly container?: Container;
}

/** A limit stands in for a missing request. */
const requestsOf = (stated: ResourceRequirements | undefined): Amounts =>
  nanosOf({ ...stated?.limits, ...stated?.requests });

function growthsOf(spec: PodSpec, old: PodSpec): Growth[] {
  const grown = (path: Path, is: Container | PodSpec, was: Container | PodSpec | undefined): Growth[] =>
    [...requestsOf(is.resources)]
      .filter(([resource, amount]) => amount > (requestsOf(was?.resources).get(resource) ?? 0n))
      .map(([resource]) => {
        const field = is.resources?.requests?.[resource] === undefined ? 'limits' : 'requests';
        return { path: ['spec', ...path, 'resources', field, resource], resource };
      });
  const ofContainers = CONTAINER_LISTS.flatMap((list) =>
    (spec[list] ?? []).flatMap((container, i) =>
      grown([list, i], container, old[list]?.[i]).map((growth) => ({ ...growth, container })),
    ),
  );
  return [...ofContainers, ...grown([], spec, old)];
}

function validateResize(spec: PodSpec, old: PodSpec, charge: PodCharge): FieldError[] {
  const own = charge.withoutInjected(spec);
  const charged = new Set(CONTAINER_LISTS.flatMap((list) => own[list] ?? []));
  const { added = [], templated = [] } = Object.groupBy(growthsOf(spec, old), ({ container }) =>
    container && !charged.has(container) ? 'added' : 'templated',
  );
  const exceeded = charge.exceededBy(own, charge.withoutInjected(old));
  const direct = templated.filter(({ resource }) => exceeded.includes(resource));
  // With a resource transformation, the resource that grew may not be the one that is exceeded.
  const causes = direct.length > 0 || exceeded.length === 0 ? direct : templated;
  const refuse = (growths: readonly Growth[], why: string): FieldError[] =>
    growths.map(({ path }) => ({ path: formatPath(path), message: `cannot grow: ${why}` }));
  return [
    ...refuse(causes, `the Pod would request more ${exceeded.join(' and ')} than its Workload is charged for it`),
    ...refuse(added, "the Pod's Workload is not charged for this container"),
  ];
}

/** What is wrong with changing a started Pod: growing past its charge, or leaving the Workload that is charged for it. */
export function validateStartedPod(pod: Pod, old: Pod, context: Context): FieldError[] {
  const podSet = old.metadata.labels?.[Keys.podSet];
  if (hasEnded(old)) return [];
  const fixed = 'cannot change, since it says which quota the Pod runs on';
  const [was, is] = [old.metadata.annotations ?? {}, pod.metadata.annotations ?? {}];
  const charge = podChargeOf(workloadOf(old, context.cluster), podSet ?? 'main', context);
  return [
    ...errorIf(podSet !== undefined && podSet !== pod.metadata.labels?.[Keys.podSet], labelPath(Keys.podSet), fixed),
    ...[Keys.workload, Keys.workloadSliceName].flatMap((key) =>
      errorIf(was[key] !== is[key], annotationPath(key), fixed),
    ),
    ...validateResize(pod.spec, old.spec, charge),
  ];
}
