import { InputError } from '@sluice/api';

/** What a column can hold, and the headings that mean it, the preferred one first. Case and punctuation do not count. */
const HEADINGS = {
  name: ['name', 'job', 'jobname', 'jobid', 'jobidraw', 'id'],
  slurmId: ['jobid', 'jobidraw'],
  submit: [
    'submit',
    'submitted',
    'submittime',
    'submittedat',
    'submissiontime',
    'arrival',
    'arrivaltime',
    'created',
    'createdat',
  ],
  runtime: ['runtime', 'runtimeseconds', 'duration', 'durationseconds', 'elapsedraw', 'elapsed'],
  start: ['start', 'started', 'starttime', 'startedat'],
  end: ['end', 'ended', 'endtime', 'finished', 'finishedat'],
  limit: ['timelimit', 'timelimitseconds', 'limit', 'walltime', 'maxruntime'],
  limitMinutes: ['timelimitraw'],
  namespace: ['namespace'],
  queue: ['queue', 'queuename', 'localqueue'],
  partition: ['partition'],
  priority: ['priority', 'priorityclass'],
  pods: ['pods', 'count', 'replicas'],
  cpu: ['cpu', 'cpus', 'cores'],
  memory: ['memory', 'mem'],
  gpu: ['gpu', 'gpus'],
  nodes: ['nnodes', 'allocnodes', 'reqnodes', 'nodes'],
  allocatedCpus: ['alloccpus', 'ncpus'],
  requestedCpus: ['reqcpus'],
  allocatedTres: ['alloctres'],
  requestedTres: ['reqtres'],
} as const;

export type Role = keyof typeof HEADINGS;

export interface Columns {
  readonly headings: readonly string[];
  readonly indexes: Partial<Record<Role, number>>;
  /** What each Pod requests: the resource, and its column. */
  readonly resources: readonly (readonly [string, number])[];
}

export const GPU = 'nvidia.com/gpu';

const simplified = (heading: string): string => heading.toLowerCase().replaceAll(/[^a-z0-9]/g, '');

/** A header names the column of submit times and at least one other known column. */
export function isHeader(cells: readonly string[]): boolean {
  const names = new Set(cells.map(simplified));
  const { submit, ...others } = HEADINGS;
  const has = (headings: readonly string[]): boolean => headings.some((heading) => names.has(heading));
  return has(submit) && Object.values(others).some(has);
}

export function columnsOf(headings: readonly string[], place: string): Columns {
  const names = headings.map(simplified);
  const indexes: Columns['indexes'] = {};
  for (const [role, choices] of Object.entries<readonly string[]>(HEADINGS)) {
    const name = choices.find((choice) => names.includes(choice));
    if (name === undefined) continue;
    if (names.indexOf(name) !== names.lastIndexOf(name))
      throw new InputError(`${place}: two columns are called ${name}`);
    indexes[role as Role] = names.indexOf(name);
  }
  const named = Object.entries({ cpu: indexes.cpu, memory: indexes.memory, [GPU]: indexes.gpu });
  const resources = named.filter((column): column is [string, number] => column[1] !== undefined);
  for (const [index, heading] of headings.entries()) {
    if (/^[\w-]+\.[\w.-]+\/[\w.-]+$/.test(heading)) resources.push([heading.toLowerCase(), index]);
  }
  const has = (...roles: Role[]): boolean => roles.some((role) => indexes[role] !== undefined);
  if (!has('runtime') && !(has('start') && has('end'))) {
    throw new InputError(`${place}: the header needs a column runtime, or the columns start and end`);
  }
  if (resources.length === 0 && !has('allocatedCpus', 'requestedCpus', 'allocatedTres', 'requestedTres')) {
    throw new InputError(`${place}: the header needs a column with a size, such as cpu, gpu or AllocTRES`);
  }
  return { headings, indexes, resources };
}
