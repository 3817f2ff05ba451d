import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';

import { expect, test } from 'vitest';

import { createProgram } from '../program.ts';
import { candidatesFor } from './candidates.ts';
import { completionScripts } from './scripts.ts';

const program = await createProgram();
const after = (line) => candidatesFor(program, line.split(' '));

test.each([
  ['', 'status'],
  ['-n list list ', 'workload'],
  ['list cq --', '--active'],
  ['list cq --', '--as-group'],
  ['stop cq a --dry-run ', 'server'],
  ['stop cq a --dry-run=', '--dry-run=client'],
  ['completion ', 'zsh'],
])('after "%s" comes %s', (line, word) => {
  expect(after(line).words.map((candidate) => candidate.word)).toContain(word);
});

test.each([
  ['-n team stop kwl ', { kind: 'names', type: 'Workload', flags: { namespace: 'team' } }],
  ['delete workload a --context=test ', { kind: 'names', type: 'Workload', flags: { context: 'test' } }],
  ['list workload --clusterqueue=', { kind: 'names', type: 'ClusterQueue', prefix: '--clusterqueue=' }],
  ['list lq -n ', { kind: 'names', type: 'Namespace' }],
  ['convert a.yaml ', { kind: 'files' }],
  ['run --config ', { kind: 'files' }],
  ['stop cq a ', { kind: 'words', words: [] }],
])('after "%s": %j', (line, want) => {
  expect(after(line)).toMatchObject(want);
});

test.each([
  ['sluice list res', 'resourceflavor'],
  ['sluice stop cq a --dry-run=s', 'server'],
  ['sluice completion ', 'bash zsh fish'],
])('bash completes "%s"', (line, want) => {
  const env = {
    ...process.env,
    COMP_LINE: line,
    COMP_POINT: String(line.length),
    NODE: process.execPath,
    MAIN: fileURLToPath(new URL('../main.ts', import.meta.url)),
  };
  const script = `sluice() { "$NODE" --conditions=@sluice/source "$MAIN" "$@"; }\n${completionScripts.bash('sluice')}\n_sluice; echo "\${COMPREPLY[*]}"`;
  expect(execFileSync('bash', ['-c', script], { env, encoding: 'utf8' })).toBe(`${want}\n`);
});
