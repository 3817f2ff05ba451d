// `npm run -s faults -- 17` prints the events of one seed, and `npm run -s faults -- 1 20000` lists the failures of a range.
import { once } from 'node:events';
import { Worker, parentPort, workerData } from 'node:worker_threads';

import { simulate } from './simulate.ts';

/** Each batch gets a fresh heap, since a process keeps over a megabyte of every run. */
const BATCH = 200;

/** Resolves with the number of failures. */
async function runSeeds(first: number, last: number, tellsStory: boolean): Promise<number> {
  // Thousands of requests fail in a run, and nobody reads their stacks.
  if (!tellsStory) Error.stackTraceLimit = 0;
  let failed = 0;
  for (let seed = first; seed <= last; seed++) {
    const { world, failure } = await simulate(seed);
    const jobKinds = world.story.kinds.map(({ type }) => type.kind).join(', ');
    if (tellsStory) console.log(world.trace.lines().join('\n'));
    if (!failure) continue;
    console.log(`Seed ${seed} (${jobKinds}): ${tellsStory ? failure.stack : failure.message}`);
    failed++;
  }
  return failed;
}

async function runBatch(first: number, last: number): Promise<number> {
  const [failed] = await once(new Worker(import.meta.filename, { workerData: [first, last] }), 'message');
  return failed;
}

if (parentPort) {
  parentPort.postMessage(await runSeeds(workerData[0], workerData[1], false), []);
} else {
  const [first = 1, last = first] = process.argv.slice(2).map(Number);
  let failed = 0;
  for (let from = first; from <= last; from += BATCH) {
    const to = Math.min(last, from + BATCH - 1);
    failed += await (first === last ? runSeeds(first, last, true) : runBatch(from, to));
    const seconds = (process.cpuUsage().user / 1e6).toFixed(1);
    console.log(
      `Seeds ${first} to ${to}: ${to - first + 1 - failed} passed, ${failed} failed, in ${seconds} s of CPU.`,
    );
  }
  process.exitCode = failed > 0 ? 1 : 0;
}
