// `npm run -s faults -- 17` tells the story of one seed, and `npm run -s faults -- 1 20000` lists the failures of a range.
import { simulate } from './simulate.ts';

const [first = 1, last = first] = process.argv.slice(2).map(Number);
let failures = 0;
for (let seed = first; seed <= last; seed++) {
  const { world, failure } = await simulate(seed);
  if (first === last) console.log(world.trace.lines().join('\n'));
  if (failure) console.log(`Seed ${seed}: ${first === last ? failure.stack : failure.message}`);
  if (failure) failures++;
}
console.log(
  `${last - first + 1 - failures} passed, ${failures} failed, in ${(process.cpuUsage().user / 1e6).toFixed(1)} s of CPU.`,
);
process.exitCode = failures > 0 ? 1 : 0;
