// The Standard Workload Format of the Parallel Workloads Archive: 18 numbers a job, and -1 for one that is unknown.
import { InputError } from '@sluice/api';
import { getOrCreate } from '@sluice/core/internal';
import { checkRenames } from './columns.ts';
import { GPU, isFor, type Rename } from './headings.ts';
import { countIn, LARGEST_NUMBER, linesOf, TraceBuilder, type Route, type Trace, type TraceJob } from './trace.ts';

/** Each field, and what it is read as. */
const FIELDS: readonly (readonly [name: string, as?: string])[] = [
  ['job number', 'name'],
  ['submit time', 'submit time'],
  ['wait time'],
  ['run time', 'run time'],
  ['allocated processors', 'number of Pods'],
  ['average CPU time'],
  ['used memory'],
  ['requested processors', 'number of Pods, unless allocated'],
  ['requested time', 'time limit'],
  ['requested memory'],
  ['status', 'whether it is a part of a job'],
  ['user', 'user'],
  ['group'],
  ['executable'],
  ['queue'],
  ['partition'],
  ['preceding job'],
  ['think time'],
];
const NAMES = FIELDS.map(([name]) => name);
const USER = NAMES.indexOf('user');
const STATUS = NAMES.indexOf('status');
/** The statuses of a line that is one run of a job which was swapped out or checkpointed. */
const PARTS = new Set([2, 3, 4]);
const MAX_FIELDS = 1000;
const ANYWHERE: Route = {};
const OWN_LIMIT = "a job's time limit is its run time, since it has no requested time";
const JOINED = 'a job that is listed only in parts runs once, for their sum';

/** The fields that `--column` adds: one that names the queue, one with memory, and whether processors are GPUs. */
interface Extras {
  queue?: number;
  memory?: number;
  processor: string;
}

function extrasOf(renames: readonly Rename[], source: string): Extras {
  checkRenames(renames, NAMES, source);
  const extras: Extras = { processor: 'cpu' };
  for (const rename of renames) {
    const { meaning, known, heading } = rename;
    const index = NAMES.findIndex((name) => isFor(rename, name));
    const resource = meaning?.role === 'request' ? meaning.resource : undefined;
    if (meaning?.role === 'queue') extras.queue = index;
    else if (resource === 'memory' && NAMES[index]?.endsWith('memory')) extras.memory = index;
    else if (resource === GPU && NAMES[index]?.endsWith('processors')) extras.processor = GPU;
    else
      throw new InputError(
        `${source}: --column ${known}=${heading}: in SWF, only a field as queue, a memory as memory, or processors as gpu can be chosen`,
      );
  }
  return extras;
}

export function parseSwf(text: string, source: string, renames: readonly Rename[] = []): Trace {
  const extras = extrasOf(renames, source);
  const trace = new TraceBuilder();
  const start = Number(/^[ \t]*;[ \t]*UnixStartTime:[ \t]*(\d{1,10})[ \t]*$/im.exec(text)?.[1] ?? 0);
  const filled = new Set<number>();
  const wholeJobs: number[] = [];
  const parts = new Map<number, TraceJob[]>();
  let shortest: { line: number; length: number } | undefined;
  let longest = 0;

  for (const { text: row, line } of linesOf(text)) {
    const [data = ''] = row.split(';', 1);
    const cells = data.trim().split(/\s+/, MAX_FIELDS);
    if (!cells[0]) continue;
    const field = (index: number, isValid: (value: number) => boolean = Number.isFinite): number => {
      const value = Number(cells[index]);
      if (isValid(value) && value <= LARGEST_NUMBER) return value;
      const problem =
        cells[index] === undefined ? 'is missing' : `cannot be ${JSON.stringify(cells[index].slice(0, 40))}`;
      const limit = value > LARGEST_NUMBER ? `: the limit is ${LARGEST_NUMBER.toLocaleString('en')}` : '';
      throw new InputError(`${source}:${line}: column ${index + 1} (${NAMES[index]}) ${problem}${limit}`);
    };
    const isPart = cells.length > STATUS && PARTS.has(field(STATUS));
    // Only the first part of a job has a submit time.
    const [number, submit, runtime] = [field(0), field(1, (time) => time >= 0 || (isPart && time === -1)), field(3)];
    const [allocated, requested, limit] = [field(4, Number.isInteger), field(7, Number.isInteger), field(8)];
    const kibibytes = extras.memory === undefined ? 0 : field(extras.memory);
    const queue = extras.queue === undefined ? -1 : field(extras.queue);
    const requests = { [extras.processor]: '1', ...(kibibytes > 0 && { memory: `${Math.ceil(kibibytes)}Ki` }) };
    const job: TraceJob = {
      name: String(number),
      arrival: submit < 0 ? NaN : start + submit,
      runtime,
      timeLimit: limit > 0 ? limit : undefined,
      user: Number(cells[USER]) === -1 ? undefined : cells[USER],
      podSets: trace.pods(allocated > 0 ? allocated : requested, requests),
      route: queue < 0 ? ANYWHERE : trace.shared({ queue: String(queue) }),
    };
    if (isPart) getOrCreate(parts, number, () => []).push(job);
    else {
      wholeJobs.push(number);
      add(job);
    }
    for (let index = 0; index < cells.length; index++)
      if (cells[index] !== '-1' && Number(cells[index]) !== -1) filled.add(index);
    if (cells.length < (shortest?.length ?? Infinity)) shortest = { line, length: cells.length };
    longest = Math.max(longest, cells.length);
  }
  if (shortest && shortest.length < FIELDS.length && longest >= FIELDS.length)
    throw new InputError(
      `${source}:${shortest.line}: a field is missing: the line has ${shortest.length}, and others have all ${FIELDS.length}`,
    );

  // A job in parts should also have a line that sums it up.
  const summedUp = new Set(wholeJobs.filter((number) => parts.has(number)));
  for (const [number, runs] of parts) {
    const first = runs.find(({ arrival }) => arrival >= 0);
    if (summedUp.has(number)) countIn(trace.leftOut, 'a part of another job', runs.length);
    else if (!first) countIn(trace.leftOut, 'a part of a job with no submit time', runs.length);
    else add({ ...first, runtime: runs.reduce((sum, run) => sum + Math.max(0, run.runtime), 0) }, JOINED);
  }

  const uses = [...filled]
    .sort((a, b) => a - b)
    .map((index) => {
      const [heading = `field ${index + 1}`, usual] = FIELDS[index] ?? [];
      const chosen =
        index === extras.queue ? 'LocalQueue' : index === extras.memory ? 'memory of each Pod in Ki' : undefined;
      return { heading, as: chosen ?? usual?.replace('Pods', `Pods of one ${extras.processor}`) ?? '' };
    });
  const notRead = uses.filter(({ as }) => !as).map(({ heading }) => heading);
  trace.columns.push({ source, read: uses.filter(({ as }) => as), notRead });
  return trace;

  function add(job: TraceJob, ...assumptions: string[]): void {
    if (job.timeLimit) trace.add(job, assumptions);
    else trace.add({ ...job, timeLimit: job.runtime }, [...assumptions, OWN_LIMIT]);
  }
}
