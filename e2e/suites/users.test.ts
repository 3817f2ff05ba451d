// Who a job's user is, the limits for each, and extending a run.
/** @module-tag own-manager */
/** @module-tag simulated-nodes */
import { attempt, output, rowsOf } from '../lib/command-line.ts';
import { deployment, jobSet, leaderWorkerSet, ownedBy, podGroup, statefulSet } from '../lib/jobs/builders.ts';
import { federate, federatedSuite, placedOn } from '../lib/multikueue.ts';
import { Event, Job, Pod, QUEUE, Workload, condition, job, podSet, workload } from '../lib/objects.ts';

const USER = 'sluice.dev/user';
const EXTENSION = 'sluice.dev/extended-by';
const RBAC = 'rbac.authorization.k8s.io';
const [ONE, FORGED] = [{ cpu: 1 }, { annotations: { [USER]: 'eve' } }];
const frameworks = [
  'batch/job',
  'pod',
  'deployment',
  'statefulset',
  'jobset.x-k8s.io/jobset',
  'leaderworkerset.x-k8s.io/leaderworkerset',
];
const test = federatedSuite({ config: { integrations: { frameworks } }, crds: ['jobsets', 'leaderworkersets'] }, [{}]);

const userOf = ({ metadata }) => metadata.annotations?.[USER];
const limited = (seconds) => ({ labels: { 'kueue.x-k8s.io/max-exec-time-seconds': `${seconds}` } });

async function grant(t, user, ...rules) {
  const [apiVersion, metadata] = [`${RBAC}/v1`, { name: user.replaceAll(':', '.') }];
  const roleRef = { apiGroup: RBAC, kind: 'Role', ...metadata };
  const subject = { apiGroup: RBAC, kind: 'User', name: user };
  await t.create(
    { apiVersion, kind: 'Role', metadata, rules },
    { apiVersion, kind: 'RoleBinding', metadata, roleRef, subjects: [subject] },
  );
  await t.eventually(() => t.kubectl(['get', 'jobs', '-n', t.namespace, `--as=${user}`]));
}

const EDITS = {
  apiGroups: ['', 'apps', 'batch', 'jobset.x-k8s.io', 'leaderworkerset.x-k8s.io', 'kueue.x-k8s.io'],
  resources: ['*'],
  verbs: ['get', 'list', 'create', 'update', 'patch'],
};

const as = async (t, user, verb, object) =>
  JSON.parse(await t.kubectl([verb, '--validate=false', '-f-', '-ojson', `--as=${user}`], object));

const inForce = async (t, spec) =>
  t.reaches(
    await t.create({
      apiVersion: 'sluice.dev/v1alpha1',
      kind: 'QueuePolicy',
      metadata: { name: t.name('policy') },
      spec: { targetRef: { kind: 'ClusterQueue', name: t.name('cq') }, ...spec },
    }),
    'Active',
  );

test("every Workload has its job's creator, whatever the job or its templates state", async ({ t, expect }) => {
  await Promise.all([t.queue({ cpu: 20 }), grant(t, 'ann', EDITS)]);
  const bare = workload('bare', 'main', [podSet('main', 1, ONE)]);
  const objects = [
    job('train', 'main', ONE, { ...FORGED, template: FORGED }),
    jobSet('set', 'main', { a: [1, ONE] }, FORGED),
    deployment('serve', 'main', 1, ONE, { ...FORGED, template: FORGED }),
    statefulSet('store', 'main', 1, ONE, { template: FORGED }),
    leaderWorkerSet('lead', 'main', { size: 2, worker: ONE, template: FORGED }),
    ...podGroup('group', 2, ONE, FORGED),
    { ...bare, metadata: { ...bare.metadata, ...FORGED } },
  ];
  const [, set] = await Promise.all(objects.map((object) => as(t, 'ann', 'create', object)));
  await t.eventually(async () => expect((await t.list(Workload)).map(userOf)).toEqual(Array(7).fill('ann')));
  await t.eventually(async () => expect((await t.list(Pod)).map(userOf)).toEqual(Array(5).fill('ann')));
  expect(userOf(await t.create(ownedBy(set, job('child', undefined, ONE, FORGED))))).toBe('ann');
});

test("only an operator's child takes the user of its owner", async ({ t, expect }) => {
  const [operator, other] = ['jobset', 'pipelines'].map((name) => `system:serviceaccount:${name}:controller`);
  const creates = { apiGroups: ['batch'], resources: ['jobs'], verbs: ['list', 'create'] };
  const runs = { apiGroups: ['jobset.x-k8s.io'], resources: ['jobsets/status'], verbs: ['update'] };
  await Promise.all([grant(t, 'ann', EDITS), grant(t, operator, creates, runs), grant(t, other, creates)]);
  const set = await as(t, 'ann', 'create', jobSet('set', 'main', { a: [1, ONE] }));
  const childBy = (creator, name) => as(t, creator, 'create', ownedBy(set, job(name, 'main', ONE, FORGED)));
  expect([userOf(await childBy(operator, 'real')), userOf(await childBy(other, 'posing'))]).toEqual(['ann', other]);
});

test('no update changes the user, and a late queue label names one', async ({ t, expect }) => {
  await Promise.all([t.queue({ cpu: 0 }), grant(t, 'ann', EDITS)]);
  const train = await as(t, 'ann', 'create', job('train', 'main', ONE));
  const waiting = await t.workloadReaches(train, 'QuotaReserved', 'False');
  for (const object of [train, waiting]) {
    for (const value of ['eve', null])
      expect(userOf(await t.patch(object, { metadata: { annotations: { [USER]: value } } }))).toBe('ann');
  }
  const { metadata, ...rest } = await t.get(train);
  const bare = { ...rest, metadata: { ...metadata, annotations: undefined, resourceVersion: undefined } };
  expect(userOf(await as(t, 'ann', 'replace', bare))).toBe('ann');

  const late = await t.create(job('late', undefined, ONE, { ...FORGED, suspend: true }));
  await t.kubectl(['label', 'job', 'late', `${QUEUE}=main`, '-n', t.namespace, '--as=ann']);
  expect(userOf(await t.workloadReaches(late, 'QuotaReserved', 'False'))).toBe('ann');
});

test("a portal states the users that it may impersonate, and a CronJob's Job has none", async ({ t, expect }) => {
  const impersonates = { apiGroups: ['sluice.dev'], resources: ['users'], verbs: ['impersonate'] };
  await grant(t, 'portal', EDITS, { ...impersonates, resourceNames: ['bob'] });
  const forUser = (name) => as(t, 'portal', 'create', job(name, 'main', ONE, { annotations: { [USER]: name } }));
  expect([userOf(await forUser('bob')), userOf(await forUser('eve'))]).toEqual(['bob', 'portal']);

  const { metadata, spec } = job('nightly', 'main', ONE, FORGED);
  const cronJob = await t.create({
    apiVersion: 'batch/v1',
    kind: 'CronJob',
    metadata: { name: 'nightly' },
    spec: { schedule: '0 0 1 1 *', jobTemplate: { metadata, spec } },
  });
  expect(userOf(await t.create(ownedBy(cronJob, { ...Job, metadata, spec })))).toBe(`namespace/${t.namespace}`);
});

test('a limit holds one user, and the commands show it', async ({ t, expect }) => {
  await Promise.all([t.queue({ cpu: 9 }, { queueingStrategy: 'StrictFIFO' }), grant(t, 'ann', EDITS)]);
  await inForce(t, { perUser: { maxRunning: 1 } });
  const first = await as(t, 'ann', 'create', job('first', 'main', ONE));
  await t.admitted(first);
  const second = await as(t, 'ann', 'create', job('second', 'main', ONE));
  await t.workloadReaches(second, 'QuotaReserved', 'False', 'UserLimitReached');
  await t.admitted(await t.create(job('other', 'main', ONE, { annotations: { [USER]: 'bob' } })));

  const listed = async (flags) =>
    rowsOf(await output(t, `list workload ${flags}`)).map((row) => [row['JOB NAME'], row.USER]);
  expect(await listed('--user bob')).toEqual([['other', 'bob']]);
  const entry = (await t.kubectl(['config', 'view', '-o', 'jsonpath={.users[0].name}'])).trim();
  expect((await attempt(t, `list workload --user ${entry}`)).stderr).toContain('write --kubeconfig-user');
  expect(await listed('--mine --as ann')).toEqual([
    ['first', 'ann'],
    ['second', 'ann'],
  ]);
  await t.eventually(
    async () => expect(await output(t, `status ${t.name('cq')} --user ann`)).toMatch(/second +waits \S+ +ann /),
    60,
  );
  expect(await output(t, `status ${t.name('cq')} --mine`)).not.toContain('second');
  expect(await output(t, 'explain job/second')).toContain('perUser.maxRunning: 2');
  const planned = await output(t, 'plan -f - --as ann', { input: JSON.stringify(job('third', 'main', ONE)) });
  expect(planned).toContain('allows each user');
  await t.complete(first);
  await t.admitted(second);
});

test('a run is extended, on its worker too, and only within the maximum', async ({ t, workers, expect }) => {
  const [worker] = workers;
  await federate(t, { east: [worker, 4] });
  await inForce(t, { runtime: { max: '2h' } });
  const annotations = { [USER]: 'ann', [EXTENSION]: '9h' };
  const train = await t.create(job('train', 'main', ONE, { ...limited(3600), annotations }));
  const placed = await placedOn(t, train, worker);
  expect([userOf(await worker.get(placed)), userOf(await worker.get(train))]).toEqual(['ann', 'ann']);
  expect(placed.metadata.annotations[EXTENSION]).toBeUndefined();

  expect(await output(t, 'extend job/train 45m')).toMatch(/^job\/train extended by 45m, until 20/);
  const refused = await attempt(t, 'extend job/train 1h');
  expect([refused.status, refused.stderr]).toEqual([1, expect.stringMatching(/7200s. It can have 15m more/)]);
  for (const cluster of [t, worker]) {
    await t.eventually(async () =>
      expect(condition(await cluster.get(placed), 'Extended').message).toBe('Extended by 2700s of 2700s'),
    );
  }
  await t.refused(t.patch(placed, { metadata: { annotations: { [EXTENSION]: 'soon' } } }), /must be a duration/);
});

test('a job is warned before its limit, and runs on past it once extended', async ({ t, expect }) => {
  await t.queue(ONE);
  const train = await t.create(job('train', 'main', ONE, limited(8)));
  const admitted = await t.admitted(train);
  await t.patch(admitted, { metadata: { annotations: { [EXTENSION]: '4s' } } });
  const evicted = await t.workloadReaches(train, 'Evicted');
  const timeOf = (object, type) => Date.parse(condition(object, type).lastTransitionTime);
  expect(timeOf(evicted, 'Evicted') - timeOf(admitted, 'Admitted')).toBeGreaterThanOrEqual(12_000);
  await t.eventually(async () => {
    const warning = (await t.list(Event)).find(({ reason }) => reason === 'TimeLimitApproaching');
    expect(warning).toMatchObject({ type: 'Warning', involvedObject: { kind: 'Job', name: 'train' } });
    expect((await t.get(admitted)).metadata.annotations[EXTENSION]).toBeUndefined();
  });
});
