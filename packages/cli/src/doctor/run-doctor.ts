import { ApiError } from '@sluice/kube';
import type { ConnectionFlags } from '../arguments/connection.ts';
import { openCluster } from '../cluster/open.ts';
import { printJson, count, sanitize, paint } from '../terminal/text.ts';
import { checks } from './checks.ts';
import type { Finding } from './finding.ts';

export interface DoctorFlags extends ConnectionFlags {
  output?: 'json';
  config?: string;
}

interface Result {
  name: string;
  /** Errors first. */
  findings: Finding[];
  /** Why it could not be checked. */
  skipped?: string;
}

const MOST_SHOWN = 10;
const COLOURS = { ok: 'green', skipped: 'yellow', warning: 'yellow', error: 'red' } as const;

export async function runDoctor(flags: DoctorFlags): Promise<void> {
  await using cluster = await openCluster(flags);
  const results: Result[] = [];
  for (const [name, check] of Object.entries(checks)) {
    const result = await check(cluster.client, Date.now(), flags.config).then(
      (found): Result => ({ name, findings: [...found].sort((a, b) => a.severity.localeCompare(b.severity)) }),
      (error: unknown): Result => {
        if (!(error instanceof ApiError) || error.status === 401) throw error;
        return { name, findings: [], skipped: error.message };
      },
    );
    results.push(result);
    if (!flags.output) console.log(describe(result));
  }

  const all = results.flatMap(({ findings }) => findings);
  const { error = [], warning = [] } = Object.groupBy(all, ({ severity }) => severity);
  const skipped = results.filter((result) => result.skipped !== undefined).length;
  if (flags.output) printJson({ server: cluster.server, checks: results });
  else
    console.log(
      `\n${cluster.server}: ${count(error.length, 'error')}, ${count(warning.length, 'warning')}${skipped > 0 ? `, ${count(skipped, 'check')} skipped` : ''}.`,
    );
  if (error.length > 0 || skipped === results.length) process.exitCode = 1;
}

function describe({ name, findings, skipped }: Result): string {
  const verdict = skipped === undefined ? (findings[0]?.severity ?? 'ok') : 'skipped';
  const details = [
    ...(skipped === undefined ? [] : [sanitize(skipped)]),
    ...findings
      .slice(0, MOST_SHOWN)
      .flatMap(({ problem, fix }) => [sanitize(problem), `  ${paint('cyan', 'Fix:')} ${sanitize(fix)}`]),
    ...(findings.length > MOST_SHOWN ? [`and ${findings.length - MOST_SHOWN} more, which -o json lists`] : []),
  ];
  return [`${paint(COLOURS[verdict], verdict.padEnd(8))} ${name}`, ...details].join(`\n${' '.repeat(11)}`);
}
