// What a heading means. Letter case and punctuation do not count.
import { InputError } from '@sluice/api';
import { suffixOf, type Unit } from './cells.ts';

/** What a column can hold, and the headings that mean it, the preferred one first. */
const HEADINGS = {
  name: 'name job jobname',
  id: 'jobid jobidraw id jobnumber',
  workload: 'workloaduid',
  submit:
    'submit submitted submittime submittedat submission submissiontime submittedtime arrival arrivaltime created createdat creationtime creationtimestamp',
  eligible: 'eligible eligibletime eligibleat',
  runtime: 'runtime duration elapsedraw elapsed elapsedtime executiontime',
  start: 'start started starttime startedat',
  end: 'end ended endtime endedat finish finished finishtime finishedat completedat completiontime',
  limit: 'timelimit limit walltime maxruntime timelimitraw walltimelimit requestedtime reqtime maxexectime',
  state: 'state status jobstate',
  namespace: 'namespace',
  queue: 'queue queuename localqueue',
  user: 'user username userid submitter submittedby',
  partition: 'partition',
  account: 'account',
  priority: 'priority priorityclass',
  pods: 'pods count replicas numpods podcount numreplicas workers numworkers',
  nodes: 'nnodes allocnodes reqnodes nodes numnodes nodenum nodecount numberofnodes',
  gpuType: 'gputype gpumodel gpuproduct acceleratortype',
  topology: 'topology requiredtopology',
  preferredTopology: 'preferredtopology',
  after: 'after afterok',
  afterAny: 'afterany',
  totals: 'totalresources',
  allocTres: 'alloctres',
  allocGres: 'allocgres',
  allocCpus: 'alloccpus ncpus',
  reqTres: 'reqtres',
  reqGres: 'reqgres gres',
  reqCpus: 'reqcpus',
  reqMem: 'reqmem',
} as const;

export type Role = keyof typeof HEADINGS;

interface Common {
  readonly unit: Unit;
  /** Of two columns that hold the same, the one of lower rank is read. */
  readonly rank: number;
}

export interface RequestMeaning extends Common {
  readonly role: 'request';
  readonly resource: string;
  /** Whose amount it is. `usuallyPod` is a plain `gpu`, and `unknown` a heading such as `num_gpus`. */
  readonly of: 'pod' | 'job' | 'usuallyPod' | 'unknown';
}

export type Meaning = RequestMeaning | (Common & { readonly role: Role });

export const GPU = 'nvidia.com/gpu';

const KNOWN = new Map(
  Object.entries(HEADINGS).flatMap(([role, names]) =>
    names.split(' ').map((name, rank) => [name, { role: role as Role, rank }] as const),
  ),
);
export const TIMES: readonly Role[] = ['submit', 'eligible', 'start', 'end'];
const TIME_UNITS = Object.entries({
  milliseconds: /(in)?(milliseconds|millis|msec|ms)$/,
  seconds: /(in)?(seconds?|secs?|s)$|(epoch|unix)$/,
  minutes: /(in)?(minutes?|mins?|m)$/,
  hours: /(in)?(hours?|hrs?|h)$/,
  days: /(in)?(days?|d)$/,
  date: /date$/,
}) as [NonNullable<Unit['time']>, RegExp][];

const COUNTED = 'total|num|numberof|n|count|req|requested|requests?|alloc|allocated';
const REQUEST = new RegExp(
  `^(?<before>(?:${COUNTED}){0,2})(?:(?<cpu>v?cpu|(?:cpu)?core|proc|processor)|(?<gpu>gpu)|mem|memory|ram)(?<plural>s?)` +
    `(?<after>${COUNTED})?(?<unit>(?:in)?(?:[kmgt]i?b|[kmgt]i|bytes))?(?:per(?<per>pod|node|replica|worker|job))?(?<last>[kmgt]i?b|[kmgt]i|bytes)?$`,
);
const RESOURCE_NAME = /^([\w-]+\.[\w.-]+\/[\w.-]+|ephemeral-storage|hugepages-\w+)$/;

export const simplified = (heading: string): string => heading.toLowerCase().replaceAll(/[^\p{L}\p{N}]/gu, '');

export function meaningOf(heading: string): Meaning | undefined {
  if (RESOURCE_NAME.test(heading)) {
    const resource = heading.includes('/') ? heading.toLowerCase() : heading;
    return { role: 'request', resource, of: 'usuallyPod', unit: {}, rank: 0 };
  }
  const name = simplified(heading);
  const known = KNOWN.get(name);
  if (known) return { ...known, unit: name === 'timelimitraw' ? { time: 'minutes' } : {} };
  const instant = KNOWN.get(name.replace(/(datetime|timestamp|ts|utc)$/, ''));
  if (instant && TIMES.includes(instant.role)) return { ...instant, rank: instant.rank + 0.5, unit: {} };
  for (const [time, ending] of TIME_UNITS) {
    const stem = KNOWN.get(name.replace(ending, ''));
    const isSpan = time !== 'date' && (stem?.role === 'runtime' || stem?.role === 'limit');
    if (stem && (isSpan || TIMES.includes(stem.role)))
      return { ...stem, rank: stem.rank + (time === 'date' ? 100 : 0.5), unit: { time } };
  }
  // `cpu %` is a measurement, and no request.
  return heading.includes('%') ? undefined : requestOf(name);
}

function requestOf(name: string): RequestMeaning | undefined {
  const groups = REQUEST.exec(name)?.groups;
  if (!groups) return undefined;
  const { before = '', cpu, gpu, plural, after = '', per, last, unit = last } = groups;
  const resource = cpu ? 'cpu' : gpu ? GPU : 'memory';
  if (unit && resource !== 'memory') return undefined;
  const isTotal = per === 'job' || (before + after).includes('total');
  const isPlain = !(before || after || plural);
  const of = isTotal ? 'job' : per ? 'pod' : isPlain ? 'usuallyPod' : 'unknown';
  const suffix = unit && (unit.endsWith('bytes') ? '' : suffixOf(unit.replace(/^in/, '')));
  return { role: 'request', resource, of, unit: { suffix }, rank: name.length };
}

/** One `--column`: the column `heading` is read as if it were called `known`. Without a meaning, it is not read. */
export interface Rename {
  readonly known: string;
  readonly heading: string;
  readonly meaning: Meaning | undefined;
}

export function renameOf(text: string): Rename {
  const [, known = '', heading = ''] = /^([^=]*)=(.*)$/s.exec(text)?.map((part) => part.trim()) ?? [];
  if (!known || !heading) throw new InputError(`--column ${text}: write it as KNOWN=HEADING, such as gpu=cards`);
  const meaning = meaningOf(known);
  if (meaning || known.toLowerCase() === 'ignore') return { known, heading, meaning };
  const advice = meaningOf(heading)
    ? `The known one comes first: --column ${heading}=${known}`
    : 'Some are submit, runtime, runtime_minutes, timelimit, cpu, memory_gib, gpu, total_gpu, gpu_type, nodes, queue and ignore';
  throw new InputError(`--column ${text}: ${known} is not a heading that Sluice knows. ${advice}`);
}

export const isFor = (rename: Rename, heading: string): boolean => simplified(rename.heading) === simplified(heading);
