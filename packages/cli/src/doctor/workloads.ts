import {
  DependencyKeys,
  findCondition,
  firstFew,
  isTrue,
  Keys,
  keyOf,
  unmetDependenciesOf,
  type Workload,
} from '@sluice/api';
import { describeVerdict, getOrCreate } from '@sluice/core/internal';
import type { LastingCause } from '@sluice/simulator';
import { phaseOf, type Stored } from '../cluster/stored.ts';
import { count } from '../terminal/text.ts';
import { error, warning, type Finding } from './finding.ts';

const MINUTE = 60_000;
const NO_NODES = 'TopologyPlacementFailed';
const DROP_DEPENDENCY = `Delete the job, or take that dependency out of its annotation ${DependencyKeys.after}.`;

/** The fix for each reason for waiting that freed quota cannot resolve. */
const PERMANENT_REASONS = new Map([
  ['Misconfigured', "Correct the job's queue label or its requests, or create the queue that it names."],
  ['ExceedsMaxQuota', 'Raise the quota or the borrowing limit, or make the job smaller.'],
  [
    'NoMatchingFlavor',
    "Give the queue quota for what the job requests, or correct the job's tolerations and node selector.",
  ],
  ['UnrecordableResourceUsage', "Correct the job's requests."],
  ['ExceedsMaxRuntime', `Lower the job's label ${Keys.maxExecTimeSeconds}, or raise runtime.max in that QueuePolicy.`],
  ['DRAResourcesUnresolved', 'Create or correct what the message names.'],
  ['DependencyFailed', DROP_DEPENDENCY],
  ['DependencyUnknown', DROP_DEPENDENCY],
  ['DependencyCycle', 'Take one of the dependencies out of the annotations of one of these jobs.'],
  [NO_NODES, 'Make the job smaller, require a wider topology level, or add nodes.'],
]);

/** Its reason is also that of a job which only has to wait. */
const FOR_USER_LIMIT = 'Make the job smaller, or raise perUser.resources in that QueuePolicy.';

/** What the scheduler finds on a copy of the cluster. */
export interface Trial {
  /** By the keys of Workloads. */
  readonly causes: ReadonlyMap<string, LastingCause>;
  /** What a job is charged depends on the manager's Configuration. What it takes of nodes does not. */
  readonly hasConfiguration: boolean;
}

/**
 * A stored reason tells only of the first obstacle, such as quota that is in use, and only of one flavor's nodes.
 * So a trial goes first, if there is one.
 */
function lastingProblemOf(workload: Stored<Workload>, trial: Trial | undefined): Finding | undefined {
  const found = trial?.causes.get(keyOf(workload));
  const cause = trial?.hasConfiguration || found?.reason === NO_NODES ? found : undefined;
  const stored = findCondition(workload, 'QuotaReserved');
  if (cause && !cause.neverFits) {
    const problem = `cannot start now: ${cause.message}`;
    return warning(problem, 'Bring those nodes back into use. "sluice explain" says what else would start the job.');
  }
  const isRefuted = trial && !found && stored?.reason === NO_NODES;
  const { reason = '', message } = (cause ? describeVerdict(cause.verdict) : isRefuted ? undefined : stored) ?? {};
  const fix = cause?.verdict.kind === 'exceedsUserLimit' ? FOR_USER_LIMIT : PERMANENT_REASONS.get(reason);
  return fix ? error(`cannot start: ${message}`, fix) : undefined;
}

/** Why a Workload is stuck. The text has no subject, so that Workloads with the same problem can share a finding. */
function problemOf(workload: Stored<Workload>, now: number, trial: Trial | undefined): Finding | undefined {
  const phase = phaseOf(workload);
  const isOlder = (time: string | undefined, minutes: number): boolean =>
    now - Date.parse(time ?? '') > minutes * MINUTE;
  const reserved = findCondition(workload, 'QuotaReserved');
  if (phase === 'finished' || workload.spec?.active === false) return undefined;
  if (phase === 'pending') {
    const lasting = lastingProblemOf(workload, trial);
    if (lasting) return lasting;
    if (reserved?.reason === 'ExceedsSearchLimit')
      return warning(
        `may never start: ${reserved.message}`,
        'Give the job fewer pod sets, or fewer flavors to choose from.',
      );
    const missing = unmetDependenciesOf(workload).flatMap(({ name, seen }) => (seen ? [] : name));
    if (missing.length > 0 && isOlder(workload.metadata.creationTimestamp, 60))
      return warning(
        `waiting for over an hour for ${firstFew(missing)} to be created`,
        "Create that job, or correct the name in the waiting job's annotations.",
      );
    if (reserved || !isOlder(workload.metadata.creationTimestamp, 10)) return undefined;
    return warning(
      'not seen by a manager in over 10 minutes',
      "Check that a manager leads, and read the manager's log.",
    );
  }
  if (isTrue(workload, 'Evicted') && isOlder(findCondition(workload, 'Evicted')?.lastTransitionTime, 15)) {
    return error(
      'evicted over 15 minutes ago, and still holding quota',
      "Look for Pods that are stuck in Terminating, and check that the job's kind is in integrations.frameworks.",
    );
  }
  const checks = (workload.status?.admissionChecks ?? [])
    .filter(({ state }) => state !== 'Ready')
    .map(({ name }) => name);
  if (phase !== 'quotareserved' || checks.length === 0 || !isOlder(reserved?.lastTransitionTime, 60)) return undefined;
  return warning(
    `holding quota for over an hour, waiting for ${firstFew(checks)}`,
    'Check the controller of that AdmissionCheck.',
  );
}

export async function checkWorkloads(
  pages: AsyncIterable<{ items: Stored<Workload>[] }> | Iterable<{ items: Stored<Workload>[] }>,
  now: number,
  trial?: Trial,
): Promise<Finding[]> {
  const groups = new Map<string, Finding & { keys: string[] }>();
  for await (const { items } of pages) {
    for (const workload of items) {
      const finding = problemOf(workload, now, trial);
      if (finding) getOrCreate(groups, finding.problem, () => ({ ...finding, keys: [] })).keys.push(keyOf(workload));
    }
  }
  return Array.from(groups.values(), ({ severity, problem, fix, keys }) => ({
    severity,
    problem: `${count(keys.length, 'Workload')} (${firstFew(keys)}) ${problem}.`,
    fix,
  }));
}
