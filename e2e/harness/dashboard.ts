import assert from 'node:assert/strict';

import { eventually } from '../lib/waiting.ts';
import { sluice, start } from './cli.ts';

/** Runs `sluice dashboard` on a free port. */
export async function serve(kubeconfig, ...flags) {
  const command = start([...sluice, 'dashboard', `--kubeconfig=${kubeconfig}`, '--port=0', ...flags]);
  const url = await eventually(
    () => /http:\S+/.exec(command.output.stdout)?.[0] ?? assert.fail(command.output.stderr),
    120,
  );
  return { ...command, url };
}
