import type { FieldError } from '@sluice/api';
import { errorIf, forbidPrebuilt, setIn, suspendAdapter, update, type Adapter, type Outcome } from '@sluice/core';
import { ROLES, SparkApplication, type Role, type RoleName } from './application.ts';
import { placeRole, podSetOf, restoreRole } from './roles.ts';
import { executorCountOf, validateSettings } from './settings.ts';

const stateOf = ({ status }: SparkApplication): string => status?.applicationState?.state ?? '';

const WITHOUT_PODS = ['', 'SUSPENDED', 'COMPLETED', 'FAILED'];
const isActive = (application: SparkApplication): boolean => !WITHOUT_PODS.includes(stateOf(application));

/** The application is RUNNING as soon as its driver is. */
function isReady(application: SparkApplication): boolean {
  const states = Object.values(application.status?.executorState ?? {});
  const started = states.filter((state) => state === 'RUNNING' || state === 'COMPLETED');
  return stateOf(application) === 'RUNNING' && started.length >= executorCountOf(application);
}

function outcomeOf({ status }: SparkApplication): Outcome | undefined {
  // After SUBMISSION_FAILED the operator tries again, or goes on to FAILED.
  const { state, errorMessage = '' } = status?.applicationState ?? {};
  const hasEnded = state === 'COMPLETED' || state === 'FAILED';
  return hasEnded ? { succeeded: state === 'COMPLETED', message: errorMessage } : undefined;
}

function validate({ spec: { mode = 'cluster', dynamicAllocation, sparkConf } }: SparkApplication): FieldError[] {
  const grows = 'must be off, or the application would grow past its quota';
  const setting = 'spark.dynamicAllocation.enabled';
  return [
    ...errorIf(mode !== 'cluster', 'spec.mode', 'must be cluster'),
    ...errorIf(dynamicAllocation?.enabled, 'spec.dynamicAllocation.enabled', grows),
    ...errorIf(sparkConf?.[setting]?.toLowerCase() === 'true', `spec.sparkConf[${setting}]`, grows),
  ];
}

/** The application with each role that `items` names edited. */
function editRoles<Item extends { name: string }>(
  application: SparkApplication,
  items: readonly Item[],
  edit: (name: RoleName, item: Item) => Role,
): SparkApplication {
  return ROLES.reduce((edited, name) => {
    const item = items.find((candidate) => candidate.name === name);
    return item ? setIn(edited, ['spec', name], edit(name, item)) : edited;
  }, application);
}

export const sparkApplication: Adapter<SparkApplication> = suspendAdapter<SparkApplication>({
  name: 'sparkoperator.k8s.io/sparkapplication',
  kind: {
    apiVersion: 'sparkoperator.k8s.io/v1beta2',
    kind: 'SparkApplication',
    plural: 'sparkapplications',
    namespaced: true,
    schema: SparkApplication,
  },
  suspendPath: ['spec', 'suspend'],
  podSets: (application) => ROLES.map((name) => podSetOf(application, name)),
  derivesTemplates: true,
  isActive,
  isSeenSuspended: (application) => (stateOf(application) ? stateOf(application) === 'SUSPENDED' : undefined),
  isReady,
  outcome: outcomeOf,
  refusals: (application, { managed }) =>
    managed ? [...validate(application), ...validateSettings(application), ...forbidPrebuilt(application)] : [],
  hazardUnderKueue: () =>
    "Kueue restarts it unless it charges the same, with Spark's memory overhead, defaults and sparkConf",
  place(application, placements) {
    const placed = editRoles(application, placements, (name, placement) => placeRole(application, name, placement));
    // The operator refuses a selector for all Pods beside one for a role, so each role has taken it over.
    return setIn(placed, ['spec', 'nodeSelector'], undefined);
  },
  restore: (application, originals) =>
    editRoles(application, originals, (name, { template }) => restoreRole(application.spec[name], name, template)),
  // The operator's webhook reads a new Pod's node selector from the application as it is then, and a driver may yet make Pods.
  stop: (application, { suspended, restored }) => update(application, isActive(application) ? suspended : restored),
});
