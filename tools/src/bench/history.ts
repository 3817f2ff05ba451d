// Questions to a large history, as users ask them: through the API server and the built manager, which checks their rights.
import { execFile } from 'node:child_process';
import { mkdtempDisposableSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { kinds, timestamp } from '@sluice/api';
import { Client, connect, resourceType } from '@sluice/kube';
import { startPostgres, startSandbox, type Sandbox } from '@sluice/sandbox';
import { DAY, fillFile, fillPostgres, NOW, TEAMS } from './history-rows.ts';
import { builtCommand, recordingSluice } from './loads/managers.ts';
import { range } from './loads/manifests.ts';
import { milliseconds, whole, type Benchmark } from './measure.ts';

const API = '/apis/query.sluice.dev/v1alpha1';
const RBAC = 'rbac.authorization.k8s.io';
const ago = (seconds: number): string => timestamp((NOW - seconds) * 1000);
const MONTH = { since: ago(90 * DAY), until: ago(60 * DAY) };

/** The groups that ask, by the namespaces whose Workloads they may list. */
const READERS = { admins: [undefined], few: ['team-7', 'team-8', 'team-9'], many: range(50).map((i) => `team-${i}`) };

type Question = [label: string, resource: 'histories' | 'usages', spec: object, asker?: keyof typeof READERS];

const runs = (label: string, spec: object, asker?: Question[3]): Question => [
  `history, ${label}`,
  'histories',
  spec,
  asker,
];
const usage = (label: string, spec: object, asker?: Question[3]): Question => [
  `usage, ${label}`,
  'usages',
  { by: ['user'], ...MONTH, ...spec },
  asker,
];

const OWN = { allNamespaces: false };
const QUESTIONS: Question[] = [
  runs('the first 500', {}),
  runs('half a year back', { continue: `${NOW - 180 * DAY}/0` }),
  runs('of a namespace', OWN, 'few'),
  runs('-A with 3 namespaces', {}, 'few'),
  runs('-A with 50 namespaces', {}, 'many'),
  runs('those 50, failed', { state: 'Failed' }, 'many'),
  runs('those 50, timed out', { state: 'TimedOut' }, 'many'),
  runs('those 50, of a user', { user: 'user-7' }, 'many'),
  runs('of a user in a month', { user: 'user-7', ...MONTH }),
  runs('of a user, timed out', { user: 'user-7', state: 'TimedOut' }),
  runs('of a queue, failed', { queue: 'queue-7', state: 'Failed' }),
  runs('of a queue, timed out', { queue: 'queue-7', state: 'TimedOut' }),
  runs('of a LocalQueue', { ...OWN, queue: 'main' }, 'few'),
  runs('a namespace, running', { ...OWN, state: 'Running' }, 'few'),
  runs("of another's queue", { ...OWN, queue: 'queue-8' }, 'few'),
  runs('of a rare state', { state: 'TimedOut' }),
  runs('of a minute', { since: MONTH.since, until: ago(90 * DAY - 60) }),
  runs('of nobody', { user: 'nobody' }),
  runs('of one job', { ...OWN, job: 'job/train-53' }, 'few'),
  runs('of one Workload', { ...OWN, workload: 'job-train-53-1a2b3' }, 'few'),
  ...['user', 'queue', 'namespace', 'flavor', 'day', 'label:project'].map((name) =>
    usage(`by ${name}`, { by: [name] }),
  ),
  usage('by user, flavor and day', { by: ['user', 'flavor', 'day'] }),
  usage('by user and day', { by: ['user', 'day'] }),
  usage('up to now', { since: ago(30 * DAY), until: undefined }),
  usage('of a user', { user: 'user-7' }),
  usage('of a queue', { queue: 'queue-7' }),
  usage('of a namespace', OWN, 'few'),
  usage('-A with 50 namespaces', {}, 'many'),
  usage('of the whole year', { since: undefined, until: undefined }),
];

/** Another holds the Lease, since a leader would end the runs that go on, for want of their Workloads. */
async function startFollower(sandbox: Sandbox, target: string): Promise<void> {
  const { client } = sandbox;
  const lease = { namespace: 'default', name: 'taken' };
  const spec = { holderIdentity: 'another', leaseDurationSeconds: DAY };
  await client.create(resourceType('coordination.k8s.io/v1', 'Lease', { namespaced: true }), { metadata: lease, spec });
  const leaderElection = { leaderElect: true, resourceNamespace: lease.namespace, resourceName: lease.name };
  await recordingSluice(target)(sandbox, { leaderElection });
  while (!(await client.request({ method: 'GET', path: API }).catch(() => false))) await sleep(200);
}

async function addReaders({ client }: Sandbox): Promise<void> {
  for (const team of range(TEAMS)) await client.create(kinds.Namespace, { metadata: { name: `team-${team}` } });
  const rules = [{ apiGroups: ['kueue.x-k8s.io', 'query.sluice.dev'], resources: ['*'], verbs: ['list', 'create'] }];
  await client.create(resourceType(`${RBAC}/v1`, 'ClusterRole'), { metadata: { name: 'reader' }, rules });
  const roleRef = { apiGroup: RBAC, kind: 'ClusterRole', name: 'reader' };
  for (const [name, namespaces] of Object.entries(READERS)) {
    for (const namespace of namespaces) {
      const type = resourceType(`${RBAC}/v1`, namespace ? 'RoleBinding' : 'ClusterRoleBinding', {
        namespaced: !!namespace,
      });
      await client.create(type, {
        metadata: { namespace, name },
        roleRef,
        subjects: [{ apiGroup: RBAC, kind: 'Group', name }],
      });
    }
  }
}

async function timeOf(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

async function medianOf(time: () => Promise<number>): Promise<string> {
  const times = [await time(), await time(), await time()];
  return milliseconds(times.sort((a, b) => a - b)[1] ?? NaN);
}

async function ask(target: string): Promise<Record<string, string>> {
  await using sandbox = await startSandbox({ controllers: false });
  await addReaders(sandbox);
  await startFollower(sandbox, target);
  let callers = 0;
  /** Each caller is new, so none of its rights is remembered. */
  async function timeQuestion([, resource, spec, asker = 'admins']: Question): Promise<number> {
    const transport = await connect({
      kubeconfig: sandbox.kubeconfig,
      overrides: { as: `caller-${callers++}`, asGroup: [asker] },
    });
    const body = { spec: { allNamespaces: true, ...spec } };
    const path = `${API}/namespaces/team-7/${resource}`;
    return await timeOf(() => new Client(transport).request({ method: 'POST', path, body })).finally(() =>
      transport.close(),
    );
  }
  const [program = '', ...script] = builtCommand();
  const timeCommand = (line: string): Promise<number> =>
    timeOf(() =>
      promisify(execFile)(program, [...script, ...line.split(' '), `--kubeconfig=${sandbox.kubeconfig}`], {
        maxBuffer: Infinity,
      }),
    );

  const figures: Record<string, string> = { 'the first question': milliseconds(await timeQuestion(runs('', {}))) };
  for (const question of QUESTIONS) figures[question[0]] = await medianOf(() => timeQuestion(question));
  for (const line of [
    'history -A --limit 500',
    'usage -A --since 30d',
    'usage -A --since 30d --by user,flavor,day -o csv',
  ])
    figures[`sluice ${line}`] = await medianOf(() => timeCommand(line));
  return figures;
}

async function run(database: 'sqlite' | 'postgres', count: number): Promise<Record<string, string>> {
  using directory = mkdtempDisposableSync(join(tmpdir(), 'sluice-history-'));
  await using postgres = database === 'postgres' ? await startPostgres() : undefined;
  const target = postgres?.url ?? join(directory.path, 'history.db');
  const took = await timeOf(() => (postgres ? fillPostgres : fillFile)(target, count));
  return { [`making ${whole(count)} runs`]: milliseconds(took), ...(await ask(target)) };
}

export const historyBenchmarks = (scale: number): Benchmark[] =>
  (['sqlite', 'postgres'] as const).map((database) => ({
    name: `history-${database}`,
    about:
      'questions to a year of 5 million runs by 1,000 users in 100 namespaces; each figure is the median of three, by the clock',
    onRequest: true,
    run: () => run(database, Math.round(5_000_000 * scale)),
  }));
