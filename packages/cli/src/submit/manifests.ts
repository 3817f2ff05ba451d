import { randomBytes } from 'node:crypto';
import { DependencyKeys, InputError, Keys, type KubeObject } from '@sluice/api';
import type { Tasks } from './values.ts';

export interface JobFlags {
  image: string;
  name?: string;
  gpus?: number;
  cpus?: string;
  memory?: string;
  nodes?: number;
  array?: Tasks;
  /** In seconds. */
  time?: number;
  after?: string[];
  afterAny?: string[];
  priority?: string;
  topology?: string;
  env?: string[];
}

/** The Job, and for several nodes the headless Service that gives its Pods their names. */
export interface Manifests {
  readonly job: KubeObject;
  readonly service?: KubeObject;
}

/** A kubelet replaces `$(NAME)` with a variable and `$$` with `$`. This is the text that it turns into the given one. */
export const literal = (text: string): string => text.replaceAll(/\${2,}|\$(?=\()/g, (run) => run + run);

function generatedName(image: string): string {
  const [base = ''] = (image.split('@')[0]?.split('/').at(-1) ?? '').toLowerCase().split(':');
  const stem = /[a-z][a-z0-9-]{0,39}/.exec(base.replaceAll(/[._]/g, '-'))?.[0] ?? 'job';
  return `${stem}-${randomBytes(3).toString('hex')}`;
}

/** The name is part of each Pod's host name, and may be that of a Service. */
function checkName(name: string, pods: number): void {
  const most = 63 - (pods > 1 ? `-${pods - 1}`.length : 0);
  if (name.length <= most && /^[a-z]([-a-z0-9]*[a-z0-9])?$/.test(name)) return;
  const rule = `must be at most ${most} lower-case letters, digits or "-", from a letter to a letter or digit`;
  throw new InputError(`--name: ${JSON.stringify(name)} ${rule}`);
}

function resourcesOf({ gpus, cpus, memory }: JobFlags): object {
  const limits = { memory, 'nvidia.com/gpu': gpus ? String(gpus) : undefined };
  const isLimited = memory !== undefined || !!gpus;
  return { requests: { cpu: cpus ?? (isLimited ? undefined : '1'), ...limits }, ...(isLimited && { limits }) };
}

/** A failed task does not stop the others of an array. Any other job fails with its first Pod. */
function countsOf({ array, nodes = 1 }: JobFlags): object {
  const indexed = (completions: number, parallelism: number): object => ({
    completionMode: 'Indexed',
    completions,
    parallelism,
  });
  if (array) return { ...indexed(array.count, array.atOnce ?? array.count), backoffLimitPerIndex: 0 };
  return { ...(nodes > 1 && indexed(nodes, nodes)), backoffLimit: 0 };
}

export function manifestsOf(words: readonly string[], flags: JobFlags, namespace: string, queue: string): Manifests {
  const { image, name = generatedName(image), nodes = 1, array, topology } = flags;
  checkName(name, array?.count ?? nodes);
  const peers = nodes > 1 ? [`SLUICE_NODES=${nodes}`, `SLUICE_FIRST_NODE=${name}-0.${name}`] : [];
  const variables = new Map([...peers, ...(flags.env ?? [])].map((pair) => [pair.slice(0, pair.indexOf('=')), pair]));
  const env = Array.from(variables, ([key, pair]) => ({ name: key, value: literal(pair.slice(key.length + 1)) }));
  const container = {
    name: 'main',
    image,
    command: words.length > 0 ? words.map(literal) : undefined,
    env: env.length > 0 ? env : undefined,
    resources: resourcesOf(flags),
  };
  const labels = {
    [Keys.queueName]: queue,
    [Keys.priorityClass]: flags.priority,
    [Keys.maxExecTimeSeconds]: flags.time?.toString(),
  };
  const annotations = {
    [DependencyKeys.after]: flags.after?.join(),
    [DependencyKeys.afterAny]: flags.afterAny?.join(),
    // An array with no limit of its own starts with as many tasks as fit.
    [Keys.jobMinParallelism]: array && array.count > 1 && !array.atOnce ? '1' : undefined,
  };
  const template = {
    metadata: topology ? { annotations: { [Keys.podSetRequiredTopology]: topology } } : undefined,
    spec: { restartPolicy: 'Never', subdomain: nodes > 1 ? name : undefined, containers: [container] },
  };
  const job = {
    apiVersion: 'batch/v1',
    kind: 'Job',
    metadata: {
      name,
      namespace,
      labels,
      annotations: Object.values(annotations).some(Boolean) ? annotations : undefined,
    },
    spec: { ...countsOf(flags), template },
  };
  const service = {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { name, namespace },
    spec: { clusterIP: 'None', publishNotReadyAddresses: true, selector: { 'batch.kubernetes.io/job-name': name } },
  };
  // This drops the fields that are undefined.
  return JSON.parse(JSON.stringify({ job, service: nodes > 1 ? service : undefined })) as Manifests;
}
