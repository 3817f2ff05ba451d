/** @module-tag own-manager */
/** @module-tag simulated-nodes */
import { DependencyKeys, Keys } from '@sluice/api';

import { suite } from '../harness/suite.ts';
import { deployment } from '../lib/jobs/builders.ts';
import { Workload, job, pod } from '../lib/objects.ts';

const test = suite({ config: { integrations: { frameworks: ['batch/job', 'pod', 'deployment'] } } });

const waitingFor = (name, object) => {
  const annotations = { ...object.metadata.annotations, [DependencyKeys.after]: name };
  return { ...object, metadata: { ...object.metadata, annotations } };
};
const waits = (t, object) => t.workloadReaches(object, 'QuotaReserved', 'False', 'WaitingForDependency');

test('a Pod group waits for a Job, and a Deployment for that group, also after the group has gone', async ({
  t,
  expect,
}) => {
  await t.queue({ cpu: 8 });
  const inGroup = { labels: { [Keys.podGroupName]: 'pair' }, annotations: { [Keys.podGroupTotalCount]: '2' } };
  const members = ['one', 'two'].map((name) => pod(name, 'main', { cpu: 1 }, inGroup));
  const server = await t.create(waitingFor('workload/pair', deployment('server', 'main', 1, { cpu: 1 })));
  await t.create(members[0], waitingFor('job/first', members[1]));
  const first = await t.create(job('first', 'main', { cpu: 1 }));
  await waits(t, members[0]);
  await t.complete(first);
  const pair = await t.running(`${Keys.podGroupName}=pair`, 2);
  const reasons = async () => (await t.list(Workload, `${Keys.jobUid}=${server.metadata.uid}`)).map(reasonOf);
  await t.eventually(async () => expect(await reasons()).toEqual(['WaitingForDependency']));

  await t.endPods(pair);
  await t.eventually(async () => expect(await reasons()).toEqual(['QuotaReserved']));
  for (const member of members) await t.delete(member);
  await t.gone({ ...Workload, metadata: { name: 'pair' } }, 60);
  await t.patch(server, { spec: { replicas: 2 } });
  await t.eventually(async () => expect(await reasons()).toEqual(['QuotaReserved', 'QuotaReserved']));
});

const reasonOf = ({ status }) => status?.conditions.find(({ type }) => type === 'QuotaReserved').reason;

test('a job with no time to live succeeds while the manager is down', { concurrent: false }, async ({ t, expect }) => {
  await t.queue({ cpu: 8 });
  const first = job('first', 'main', { cpu: 1 });
  await t.create({ ...first, spec: { ...first.spec, ttlSecondsAfterFinished: 0 } });
  const next = await t.create(waitingFor('job/first', job('next', 'main', { cpu: 1 })));
  await waits(t, next);
  const pods = await t.running('job-name=first', 1);
  await t.manager.stop('SIGKILL');
  await t.endPods(pods);
  await t.eventually(async () => expect((await t.get(first)).metadata.deletionTimestamp).toBeDefined(), 60);
  await t.manager.start();
  await t.admitted(next);
  await t.gone(first);
});
