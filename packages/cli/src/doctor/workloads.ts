import { findCondition, isTrue, keyOf, type Workload } from '@sluice/api';

import { phaseOf, type Stored } from '../cluster/stored.ts';
import { count, some } from '../terminal/text.ts';
import { error, type Finding, warning } from './finding.ts';

const MINUTE = 60_000;

/** The reasons for waiting that no release of quota will end. */
const HOPELESS = new Map([
  ['Misconfigured', "Correct the job's queue label or its requests, or create the queue that it names."],
  ['ExceedsMaxQuota', 'Raise the quota or the borrowing limit, or make the job smaller.'],
  [
    'NoMatchingFlavor',
    "Give the queue quota for what the job requests, or correct the job's tolerations and node selector.",
  ],
  ['UnrecordableResourceUsage', "Correct the job's requests."],
]);

/** What keeps a Workload stuck. The problem is said of any number of them, so that alike ones can be told together. */
function troubleOf(workload: Stored<Workload>, now: number): Finding | undefined {
  const phase = phaseOf(workload);
  const isOlder = (time: string | undefined, minutes: number): boolean =>
    now - Date.parse(time ?? '') > minutes * MINUTE;
  const reserved = findCondition(workload, 'QuotaReserved');
  if (phase === 'finished' || workload.spec?.active === false) return undefined;
  if (phase === 'pending') {
    const fix = HOPELESS.get(reserved?.reason ?? '');
    if (fix) return error(`cannot start: ${reserved?.message}`, fix);
    if (reserved || !isOlder(workload.metadata.creationTimestamp, 10)) return undefined;
    return warning('not judged in over 10 minutes', "Check that a manager leads, and read the manager's log.");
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
    `holding quota for over an hour, in wait for ${some(checks)}`,
    'Check the controller of that AdmissionCheck.',
  );
}

export async function checkWorkloads(
  pages: AsyncIterable<{ items: Stored<Workload>[] }>,
  now: number,
): Promise<Finding[]> {
  const troubles: (Finding & { key: string })[] = [];
  for await (const { items } of pages) {
    for (const workload of items) {
      const trouble = troubleOf(workload, now);
      if (trouble) troubles.push({ ...trouble, key: keyOf(workload) });
    }
  }
  return [...Map.groupBy(troubles, ({ problem }) => problem)].map(([problem, alike]) => ({
    severity: alike[0]!.severity,
    problem: `${count(alike.length, 'Workload')} (${some(alike.map(({ key }) => key))}) ${problem}.`,
    fix: alike[0]!.fix,
  }));
}
