// The Standard Workload Format of the Parallel Workloads Archive: 18 numbers a job, and -1 for one that is unknown.
import { InputError } from '@sluice/api';
import { LARGEST_NUMBER, TraceBuilder, type Trace } from './trace.ts';

const FIELDS = [
  'job number',
  'submit time',
  'wait time',
  'run time',
  'allocated processors',
  'average CPU time',
  'used memory',
  'requested processors',
  'requested time',
];
const ONE_CPU = { cpu: '1' };
const ANYWHERE = {};

export function parseSwf(text: string, source: string): Trace {
  const trace = new TraceBuilder();
  const start = Number(/^;\s*UnixStartTime:\s*(\d{1,10})\s*$/im.exec(text)?.[1] ?? 0);
  let lineNumber = 0;
  for (const [line] of text.matchAll(/[^\r\n]*(?:\r\n?|\n|$)/g)) {
    lineNumber++;
    const cells = line.trim().split(/\s+/, FIELDS.length);
    if (!cells[0] || cells[0].startsWith(';')) continue;
    const field = (index: number, isValid: (value: number) => boolean = Number.isFinite): number => {
      const value = Number(cells[index]);
      if (isValid(value) && value <= LARGEST_NUMBER) return value;
      const problem =
        cells[index] === undefined ? 'is missing' : `cannot be ${JSON.stringify(cells[index].slice(0, 40))}`;
      throw new InputError(`${source}:${lineNumber}: column ${index + 1} (${FIELDS[index]}) ${problem}`);
    };
    const [number, arrival, runtime, allocated] = [
      field(0),
      field(1, (time) => time >= 0),
      field(3),
      field(4, Number.isInteger),
    ];
    const [requested, limit] = [field(7, Number.isInteger), field(8)];
    trace.add({
      name: String(number),
      arrival: start + arrival,
      runtime,
      timeLimit: limit > 0 ? limit : runtime,
      podSets: trace.pods(allocated > 0 ? allocated : requested, ONE_CPU),
      route: ANYWHERE,
    });
  }
  return trace;
}
