import { isRecord, isEquivalent, isTrue, type PodSet, type PodTemplate, type Workload } from '@sluice/api';
import type { Unit } from '../../sdk/contract.ts';
import { podSetOf, timeLimitOf } from './compose.ts';

/** The fields of a container that Kubernetes knows. Kueue drops any other when it copies a template. */
const CONTAINER_FIELDS = `name image command args workingDir ports envFrom env resources resizePolicy restartPolicy
  restartPolicyRules volumeMounts volumeDevices livenessProbe readinessProbe startupProbe lifecycle
  terminationMessagePath terminationMessagePolicy imagePullPolicy securityContext stdin stdinOnce tty`.split(/\s+/);

const COST_FIELDS = ['resources', 'restartPolicy'];

/** Values that mean the same as leaving the field out. */
const DEFAULTS = new Map<string, unknown>([
  ['protocol', 'TCP'],
  ['operator', 'Equal'],
  ['divisor', '0'],
  ['terminationMessagePath', '/dev/termination-log'],
  ['terminationMessagePolicy', 'File'],
]);

function withoutDefaults(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutDefaults);
  if (!isRecord(value)) return value;
  const stated = Object.entries(value).filter(([field, inner]) => inner !== 0 && inner !== DEFAULTS.get(field));
  // A zero request or limit differs from a missing one, which would get a default.
  const keepsZeros = (field: string): boolean => field === 'requests' || field === 'limits';
  return Object.fromEntries(
    stated.map(([field, inner]) => [field, keepsZeros(field) ? inner : withoutDefaults(inner)]),
  );
}

/** Kueue stores templates in canonical form, so comparing their text would stop running jobs at a takeover. */
const sameMeaning = (a: unknown, b: unknown): boolean =>
  isEquivalent(a, b) || isEquivalent(withoutDefaults(a), withoutDefaults(b));

/** The parts of a template that decide what it is charged and where it may run. */
function comparedFieldsOf({ spec }: PodTemplate, fields: readonly string[], withTolerations: boolean): object {
  const known = (container: Record<string, unknown>): object =>
    Object.fromEntries(fields.filter((field) => field in container).map((field) => [field, container[field]]));
  return {
    containers: spec?.containers?.map(known),
    initContainers: spec?.initContainers?.map(known),
    resources: spec?.resources,
    resourceClaims: spec?.resourceClaims,
    tolerations: withTolerations ? spec?.tolerations : undefined,
  };
}

function placementRequestOf({ topologyRequest }: PodSet): object {
  return { ...topologyRequest, podIndexLabel: undefined, subGroupIndexLabel: undefined, subGroupCount: undefined };
}

/** Whether a job runs its completed Pods again, though its topology assignment has no place for them. */
function outgrowsPlacement({ reclaimable, elastic }: Unit, { spec, status }: Workload): boolean {
  const assignments = status?.admission?.podSetAssignments ?? [];
  if (elastic || !assignments.some(({ topologyAssignment }) => topologyAssignment)) return false;
  return spec.podSets.some(({ name, count, minCount }) => {
    const admitted = assignments.find((assignment) => assignment.name === name)?.count ?? count;
    return minCount === undefined && count - (reclaimable?.[name] ?? 0) > admitted;
  });
}

/** Whether the Workload numbers the Pods otherwise than a unit that insists on its ranks. */
export function hasOtherRanks({ comparesRanks, podSets = [], elastic }: Unit, { spec }: Workload): boolean {
  if (!comparesRanks) return false;
  return podSets.some(({ name, ranks = {} }) => {
    const stored = spec.podSets.find((podSet) => podSet.name === name)?.topologyRequest ?? {};
    return (
      ranks.podIndexLabel !== stored.podIndexLabel ||
      ranks.subGroupIndexLabel !== stored.subGroupIndexLabel ||
      // An elastic job's count of subgroups changes with its size.
      (!elastic && ranks.subGroupCount !== stored.subGroupCount)
    );
  });
}

/** Whether a Workload still describes the unit. A unit whose pod sets are unknown for now keeps its Workload. */
export function matches(unit: Unit, workload: Workload, { prebuilt = false } = {}): boolean {
  if (workload.spec.maximumExecutionTimeSeconds !== timeLimitOf(unit.job)) return false;
  if (unit.matches) return unit.matches(workload);
  if (!unit.podSets) return true;
  if (outgrowsPlacement(unit, workload) || hasOtherRanks(unit, workload)) return false;
  const stored = workload.spec.podSets ?? [];
  // A start adds the flavors' tolerations.
  const withTolerations = !isTrue(workload, 'Admitted') && (unit.held || !unit.elastic);
  // An elastic service rolls out a new image without a stop.
  const fields =
    unit.derivesTemplates || (unit.elastic && isTrue(workload, 'QuotaReserved')) ? COST_FIELDS : CONTAINER_FIELDS;
  const compared = ({ template }: PodSet): object => comparedFieldsOf(template, fields, withTolerations);

  const fits = (wanted: PodSet, index: number): boolean => {
    const podSet = stored.find(({ name }) => name === wanted.name) ?? (prebuilt ? stored[index] : undefined);
    if (!podSet) return false;
    const assigned = workload.status?.admission?.podSetAssignments?.find(({ name }) => name === podSet.name);
    const countAsStarted = podSet.minCount === undefined ? podSet.count : (assigned?.count ?? podSet.count);
    return (
      (unit.elastic !== undefined || wanted.count === countAsStarted || (unit.held && wanted.count === podSet.count)) &&
      wanted.minCount === podSet.minCount &&
      sameMeaning(compared(wanted), compared(podSet)) &&
      (!prebuilt || !unit.held || sameMeaning(placementRequestOf(wanted), placementRequestOf(podSet)))
    );
  };
  return unit.podSets.length === stored.length && unit.podSets.map(podSetOf).every(fits);
}
