import { expect, test } from 'vitest';

import { createProgram } from '../program.ts';
import { candidatesFor } from './candidates.ts';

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
