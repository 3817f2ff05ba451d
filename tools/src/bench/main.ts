// `npm run bench -- [NAME...]` runs the benchmarks whose names start with one of the arguments, or all the quick ones.
// The loads also take `--kueue DIR`, `--history sqlite|postgres`, `--scale X` and `--runs N`.
import { loadavg } from 'node:os';
import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { fail } from '@sluice/sandbox/toolchain';
import { ROOT } from '../release/workspace.ts';
import { answerBenchmarks } from './answers.ts';
import { dashboardBenchmarks } from './dashboard.ts';
import { dependencyBenchmarks } from './dependencies.ts';
import { deviceBenchmarks } from './devices.ts';
import { fullClusterBenchmarks } from './full.ts';
import { historyBenchmarks } from './history.ts';
import { loadBenchmarks } from './loads/benchmarks.ts';
import type { Benchmark } from './measure.ts';
import { multiKueueBenchmarks } from './multikueue.ts';
import { observingBenchmarks } from './observing.ts';
import { podBenchmarks } from './pods.ts';
import { quotaBenchmarks } from './quota.ts';
import { reservationBenchmarks } from './reservations.ts';
import { stallBenchmarks } from './stalls.ts';
import { topologyBenchmarks } from './topology.ts';
import { userBenchmarks } from './users.ts';

const { values, positionals: prefixes } = parseArgs({
  allowPositionals: true,
  options: {
    kueue: { type: 'string' },
    history: { type: 'string' },
    scale: { type: 'string', default: '1' },
    runs: { type: 'string', default: '1' },
  },
});
const kueue = values.kueue && resolve(ROOT, values.kueue);
const [scale, runs] = [Number(values.scale), Number(values.runs)];
if (!(scale > 0 && runs >= 1)) fail('--scale must be above 0, and --runs at least 1.');
const history = (['sqlite', 'postgres'] as const).find((name) => name === values.history);
if (history !== values.history || (history && kueue))
  fail('--history must be sqlite or postgres, and does not go with --kueue.');

const BENCHMARKS: readonly Benchmark[] = [
  ...quotaBenchmarks,
  ...userBenchmarks,
  ...fullClusterBenchmarks,
  ...reservationBenchmarks,
  ...topologyBenchmarks,
  ...podBenchmarks,
  ...dependencyBenchmarks,
  ...deviceBenchmarks,
  ...stallBenchmarks,
  ...multiKueueBenchmarks,
  ...observingBenchmarks,
  ...answerBenchmarks,
  ...dashboardBenchmarks,
  ...historyBenchmarks(scale),
  ...loadBenchmarks({ kueue, history, scale, runs }),
];

const chosen = BENCHMARKS.filter(({ name, onRequest }) =>
  prefixes.length > 0 ? prefixes.some((prefix) => name.startsWith(prefix)) : !onRequest,
);
if (chosen.length === 0) {
  console.error(`No such benchmark. There are: ${BENCHMARKS.map(({ name }) => name).join(', ')}`);
  process.exitCode = 1;
}
console.log(
  `Node ${process.version}, load average ${loadavg()[0]!.toFixed(1)}. Times of the core are the CPU time of this thread.`,
);
for (const benchmark of chosen) {
  console.log(`\n${benchmark.name}: ${benchmark.about}`);
  for (const [label, figure] of Object.entries(await benchmark.run())) console.log(`  ${label.padEnd(34)} ${figure}`);
}
