import { findCondition, isTrue, keyOf, type Workload } from '@sluice/api';
import { getOrCreate } from '@sluice/core/internal';
import { phaseOf, type Stored } from '../cluster/stored.ts';
import { count, firstFew } from '../terminal/text.ts';
import { error, warning, type Finding } from './finding.ts';

const MINUTE = 60_000;

/** The fix for each reason for waiting that freed quota cannot resolve. */
const PERMANENT_REASONS = new Map([
  ['Misconfigured', "Correct the job's queue label or its requests, or create the queue that it names."],
  ['ExceedsMaxQuota', 'Raise the quota or the borrowing limit, or make the job smaller.'],
  [
    'NoMatchingFlavor',
    "Give the queue quota for what the job requests, or correct the job's tolerations and node selector.",
  ],
  ['UnrecordableResourceUsage', "Correct the job's requests."],
]);

/** Why a Workload is stuck. The text has no subject, so that Workloads with the same problem can share a finding. */
function problemOf(workload: Stored<Workload>, now: number): Finding | undefined {
  const phase = phaseOf(workload);
  const isOlder = (time: string | undefined, minutes: number): boolean =>
    now - Date.parse(time ?? '') > minutes * MINUTE;
  const reserved = findCondition(workload, 'QuotaReserved');
  if (phase === 'finished' || workload.spec?.active === false) return undefined;
  if (phase === 'pending') {
    const fix = PERMANENT_REASONS.get(reserved?.reason ?? '');
    if (fix) return error(`cannot start: ${reserved?.message}`, fix);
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
  pages: AsyncIterable<{ items: Stored<Workload>[] }>,
  now: number,
): Promise<Finding[]> {
  const groups = new Map<string, Finding & { keys: string[] }>();
  for await (const { items } of pages) {
    for (const workload of items) {
      const finding = problemOf(workload, now);
      if (finding) getOrCreate(groups, finding.problem, () => ({ ...finding, keys: [] })).keys.push(keyOf(workload));
    }
  }
  return Array.from(groups.values(), ({ severity, problem, fix, keys }) => ({
    severity,
    problem: `${count(keys.length, 'Workload')} (${firstFew(keys)}) ${problem}.`,
    fix,
  }));
}
