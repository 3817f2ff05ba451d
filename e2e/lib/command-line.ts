import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';

import { sluice } from '../harness/cli.ts';

/** Runs the CLI in the scenario's namespace. A line is split at its spaces. */
export async function attempt(t, line: string | string[], { input = '', command = sluice, env = {} } = {}) {
  const words = typeof line === 'string' ? line.split(' ') : line;
  const child = spawn(command[0]!, [...command.slice(1), '-n', t.namespace, ...words], {
    env: { ...process.env, KUBECONFIG: t.cluster.kubeconfig, KUBECACHEDIR: `${t.cluster.kubeconfig}.cache`, ...env },
  });
  child.stdin.end(input);
  const [stdout, stderr, [status]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
  return { status, stdout, stderr };
}

/** As `attempt`, for a command that must succeed. Resolves with what it printed. */
export async function output(...args: Parameters<typeof attempt>): Promise<string> {
  const { status, stdout, stderr } = await attempt(...args);
  assert.equal(status, 0, stderr + stdout);
  return stdout;
}

/** The rows of a printed table, as objects whose keys are the columns' titles. */
export function rowsOf(table: string): Record<string, string>[] {
  const [header = '', ...lines] = table.trimEnd().split('\n');
  const columns = [...header.matchAll(/\S+(?: \S+)*/g)];
  return lines.map((line) =>
    Object.fromEntries(
      columns.map(({ 0: title, index }, i) => [title, line.slice(index, columns[i + 1]?.index).trim()]),
    ),
  );
}
