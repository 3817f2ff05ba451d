// `npm run e2e:kind -- [--operators=jobset,lws] [--keep] [FILE...]` runs the e2e suites on a new kind cluster.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { fail, providePrograms } from '../../../packages/sandbox/src/toolchain/index.js';
import { OPERATORS } from './operators.ts';
import { CLUSTER, stepsOf } from './steps.ts';

const { values, positionals: filters } = parseArgs({
  options: { operators: { type: 'string', default: 'jobset,lws' }, keep: { type: 'boolean' } },
  allowPositionals: true,
});
const operators = values.operators.split(',').filter(Boolean);
const unknown = operators.find((name) => !Object.hasOwn(OPERATORS, name));
if (unknown) fail(`--operators: "${unknown}" is not one of ${Object.keys(OPERATORS).join(', ')}.`);
for (const [kind, both] of Object.entries({ MPIJob: ['mpi', 'training'], JobSet: ['jobset', 'trainer'] })) {
  if (both.every((name) => operators.includes(name))) {
    fail(`--operators: ${both.join(' and ')} both define ${kind}. Choose one.`);
  }
}

const engine =
  ['docker', 'podman'].find((name) => spawnSync(name, ['info'], { stdio: 'ignore' }).status === 0) ??
  fail(
    'kind needs Docker or Podman, and neither is running. "npm run e2e" runs the same suites on the sandbox, with neither.',
  );

const directory = mkdtempSync(join(tmpdir(), 'sluice-kind-'));
const KUBECONFIG = join(directory, 'kubeconfig');
const PATH = await providePrograms(['kind']).catch((error: Error) => fail(error.message));
const env = { ...process.env, PATH, KUBECONFIG, SLUICE_E2E_KUBECONFIG: KUBECONFIG, KIND_EXPERIMENTAL_PROVIDER: engine };

function succeeds([program, ...args]: string[]): boolean {
  console.error(`$ ${program} ${args.join(' ')}`);
  return spawnSync(program!, args, { env, stdio: 'inherit' }).status === 0;
}

// Ctrl-C ends the running step, and the cluster is then removed as after any failure.
process.on('SIGINT', () => {});
if (!stepsOf({ engine, operators, directory, filters }).every(succeeds)) {
  process.exitCode = 1;
  succeeds(['kind', 'export', 'logs', CLUSTER, 'e2e/logs/kind']);
}
if (values.keep) {
  console.error(`The cluster stays: export KUBECONFIG=${KUBECONFIG}. Remove it with: kind delete cluster ${CLUSTER}`);
} else {
  succeeds(['kind', 'delete', 'cluster', CLUSTER]);
  rmSync(directory, { recursive: true });
}
