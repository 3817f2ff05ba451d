// `npm run bench -- [NAME...]` runs the benchmarks whose names start with one of the arguments, or all.
import { loadavg } from 'node:os';
import { answerBenchmarks } from './answers.ts';
import { dashboardBenchmarks } from './dashboard.ts';
import { deviceBenchmarks } from './devices.ts';
import type { Benchmark } from './measure.ts';
import { multiKueueBenchmarks } from './multikueue.ts';
import { observingBenchmarks } from './observing.ts';
import { quotaBenchmarks } from './quota.ts';
import { topologyBenchmarks } from './topology.ts';

const BENCHMARKS: readonly Benchmark[] = [
  ...quotaBenchmarks,
  ...topologyBenchmarks,
  ...deviceBenchmarks,
  ...multiKueueBenchmarks,
  ...observingBenchmarks,
  ...answerBenchmarks,
  ...dashboardBenchmarks,
];

const prefixes = process.argv.slice(2);
const chosen = BENCHMARKS.filter(({ name, onRequest }) =>
  prefixes.length > 0 ? prefixes.some((prefix) => name.startsWith(prefix)) : !onRequest,
);
if (chosen.length === 0) {
  console.error(`No such benchmark. There are: ${BENCHMARKS.map(({ name }) => name).join(', ')}`);
  process.exitCode = 1;
}
console.log(
  `Node ${process.version}, load average ${loadavg()[0]!.toFixed(1)}. Times are the CPU time of this thread.`,
);
for (const benchmark of chosen) {
  console.log(`\n${benchmark.name}: ${benchmark.about}`);
  for (const [label, figure] of Object.entries(await benchmark.run())) console.log(`  ${label.padEnd(34)} ${figure}`);
}
