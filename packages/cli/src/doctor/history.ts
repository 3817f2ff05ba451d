import { hasStatus, type Client } from '@sluice/kube';
import type { HistoryStatus } from '@sluice/manager';
import { answerTo } from '../cluster/query.ts';
import { formatAge } from '../terminal/age.ts';
import { count } from '../terminal/text.ts';
import { warning, type Finding } from './finding.ts';

/** A leader writes every few seconds. This machine's clock may differ from its own. */
const BEHIND_MS = 120_000;

/** It finds nothing if the manager keeps no history. */
export async function checkHistory(client: Client, now: number): Promise<Finding[]> {
  const { problem, waiting, dropped, recordedUntil } = await answerTo<HistoryStatus>(client, {
    resource: 'historystatuses',
    namespace: 'default',
    spec: {},
  }).catch((error: unknown): HistoryStatus => {
    if (hasStatus(error, 404) || hasStatus(error, 501)) return {};
    throw error;
  });
  const backlog = waiting ? ` The leader holds ${count(waiting, 'run')} in memory.` : '';
  const findings: Finding[] = [];
  if (problem) {
    const fix = 'Start the database, or give it room. Decisions go on, and the history catches up by itself.';
    findings.push(warning(`The history is not being written: ${problem.replace(/\.$/, '')}.${backlog}`, fix));
  } else if (recordedUntil && now - Date.parse(recordedUntil) > BEHIND_MS) {
    const fix = "Its database is slow or refuses writes, or no manager leads. Read the leader's log.";
    findings.push(warning(`The history is ${formatAge(recordedUntil, now)} behind.${backlog}`, fix));
  }
  if (dropped) {
    const fix =
      'Those whose Workloads were deleted meanwhile are missing, or have an estimated end, and the history names that time as a gap. This shows until the leader restarts.';
    findings.push(warning(`${count(dropped, 'run')} ended while the history's buffer was full.`, fix));
  }
  return findings;
}
