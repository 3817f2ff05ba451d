// `npm run -s faults -- 17` tells the story of one seed, and `npm run -s faults -- 1 20000` lists the failures of a range.
import { simulate } from './simulate.ts';

const [first = 1, last = first] = process.argv.slice(2).map(Number);
// Thousands of requests fail in a run, and nobody reads their stacks.
if (first !== last) Error.stackTraceLimit = 0;
let [passed, failed, isInterrupted] = [0, 0, false];
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => (isInterrupted = true));

for (let seed = first; seed <= last && !isInterrupted; seed++) {
  const { world, failure } = await simulate(seed);
  const cast = world.story.kinds.map(({ type }) => type.kind).join(', ');
  if (first === last) console.log(world.trace.lines().join('\n'));
  if (failure) console.log(`Seed ${seed} (${cast}): ${first === last ? failure.stack : failure.message}`);
  if (failure) failed++;
  else passed++;
}
const seconds = (process.cpuUsage().user / 1e6).toFixed(1);
console.log(
  `Seeds ${first} to ${first + passed + failed - 1}: ${passed} passed, ${failed} failed, in ${seconds} s of CPU.`,
);
process.exitCode = failed > 0 ? 1 : 0;
