// Observability of the manager itself: its logs, its replicas, its ports and whom it authenticates.
/** @module-tag own-manager */
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import https from 'node:https';

import { createAuthority, issueCertificate } from '@sluice/kube';
import { freePort, startManager } from '@sluice/sandbox';

import { kubectl, sluice } from '../harness/cli.ts';
import { suite } from '../harness/suite.ts';
import { job, localQueue, range } from '../lib/objects.ts';
import {
  API_SERVICE,
  call,
  listsPending,
  pendingInClusterQueue,
  pendingInLocalQueue,
  reports,
  simpleWorkload,
  tokenOf,
} from '../lib/observing.ts';

const config = { leaderElection: { leaderElect: true } };
const test = suite({ config, local: true });
const alone = { concurrent: false };

const visibilityOf = ({ config }) => `https://127.0.0.1:${config.visibilityServer.bindPort}`;
const logOf = (manager) => readFileSync(manager.process.log, 'utf8');
const linesOf = (manager) =>
  logOf(manager)
    .match(/^\{.*\}$/gm)
    .map((line) => JSON.parse(line));

test('the API server merges in the discovery and OpenAPI of the visibility API', async ({ t }) => {
  const mentioned = async (path, text, accept?) =>
    assert.ok(JSON.stringify((await call(t, path, { accept })).body).includes(text), path);
  await t.eventually(async () => {
    await mentioned(
      '/apis',
      'pendingworkloads',
      'application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList',
    );
    await mentioned('/openapi/v3/apis/visibility.kueue.x-k8s.io/v1beta2', 'positionInLocalQueue');
    await mentioned('/openapi/v2', 'positionInLocalQueue');
  }, 90);
  assert.doesNotMatch(await t.kubectl(['api-resources']), /visibility/, 'it has no kind to be mistaken for a queue');
});

test('only the API server may say who a caller is', async ({ t }) => {
  await t.queue({ cpu: 0 });
  const [path, origin] = [pendingInClusterQueue(t.name('cq')), visibilityOf(t.manager)];
  await listsPending(t, path, []);
  const headers = { 'x-remote-user': 'admin', 'x-remote-group': 'system:masters' };
  const statusWith = (options) =>
    new Promise((done, fail) =>
      https
        .get(origin + path, { headers, rejectUnauthorized: false, ...options }, (response) =>
          response.resume().on('end', () => done(response.statusCode)),
        )
        .on('error', fail),
    );
  // The agent resumes its first session for the second request.
  const agent = new https.Agent();
  assert.deepEqual([await statusWith({ agent }), await statusWith({ agent })], [403, 403]);
  const lookalike = await issueCertificate(await createAuthority({ name: 'front-proxy-ca' }), { name: 'front-proxy' });
  assert.equal(await statusWith({ ...lookalike, agent: false }), 403);
  assert.equal((await call(t, path, { origin, token: await tokenOf(t, 'stranger'), more: headers })).status, 403);
  assert.equal((await call(t, path, { origin, token: 'made-up' })).status, 401);
});

test('absurd paging harms nothing, and namesakes in other namespaces are kept apart', async ({ t }) => {
  await t.queue({ cpu: 0 });
  const elsewhere = (object) => ({ ...object, metadata: { ...object.metadata, namespace: t.name('other') } });
  await t.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: t.name('other') } });
  await t.create(elsewhere(localQueue('main', t.name('cq'))), elsewhere(simpleWorkload('theirs', 'main', 1, 5)));
  const unranked = simpleWorkload('ours', 'main', 1);
  await t.create({ ...unranked, spec: { ...unranked.spec, priority: undefined } });

  const all = pendingInClusterQueue(t.name('cq'));
  const both = [
    ['theirs', 0, 0],
    ['ours', 1, 0],
  ];
  await listsPending(t, `${all}?limit=${'9'.repeat(400)}&offset=-7`, both);
  await listsPending(t, `${all}?limit=-1`, []);
  await listsPending(t, `${all}?offset=${'9'.repeat(400)}`, []);
  await assert.rejects(t.api.request('GET', `${all}?limit=many`), {
    status: 400,
    message: 'limit must be a whole number',
  });
  const [{ priority }] = await listsPending(t, pendingInLocalQueue(t.namespace, 'main'), [['ours', 1, 0]]);
  assert.equal(priority, 0);
});

test('a flood of made-up tokens is refused, and is never logged', alone, async ({ t }) => {
  const origin = `https://${t.manager.config.metrics.bindAddress}`;
  const { 'kube-apiserver': apiServer } = Object.fromEntries(t.cluster.sandbox.components);
  process.kill(apiServer.pid, 'SIGSTOP');
  const answers = range(40).map(
    async (index) => (await call(t, '/metrics', { origin, token: `hush-${index}` })).status,
  );
  const first = await Promise.race(answers).finally(() => process.kill(apiServer.pid, 'SIGCONT'));
  assert.equal(first, 429);
  assert.deepEqual(new Set(await Promise.all(answers)), new Set([401, 429]));
  const { token } = JSON.parse(readFileSync(t.cluster.sandbox.managerKubeconfig, 'utf8')).users[0].user;
  assert.ok(!logOf(t.manager).includes('hush-') && !logOf(t.manager).includes(token));
});

test('a follower serves all the same, and as the new leader reports every gauge', alone, async ({ t }) => {
  await t.queue({ cpu: 1 });
  await t.complete(await t.create(job('done', 'main', { cpu: 1 })));
  await t.admitted(await t.create(simpleWorkload('runs', 'main', 1)));
  await t.create(simpleWorkload('waits', 'main', 1));

  const bindPort = await freePort();
  const flags = ['--zap-log-level=3', '--visibility-server-port', `${bindPort}`];
  const settings = { ...config, pprofBindAddress: `127.0.0.1:${await freePort()}` };
  const second = await startManager(t.cluster.sandbox, {
    name: 'second',
    command: [...sluice, 'run', '--local', ...flags],
    settings,
  });
  const viaSecond = { metrics: () => t.metrics(second) };
  const gaugesAs = (replica_role) =>
    ['finished', 'admitted_active', 'pending'].map((name) => [
      `kueue_${name}_workloads`,
      { cluster_queue: t.name('cq'), replica_role },
      1,
    ]);
  await reports(viaSecond, ...gaugesAs('follower'), ['leader_election_master_status', {}, 0]);
  const { body } = await call(t, pendingInClusterQueue(t.name('cq')), { origin: `https://127.0.0.1:${bindPort}` });
  assert.equal(body.items[0].metadata.name, 'waits');
  const asking = ['create', '--raw', `/apis/query.sluice.dev/v1alpha1/namespaces/${t.namespace}/explanations`, '-f-'];
  const direct = [`--server=https://127.0.0.1:${bindPort}`, '--insecure-skip-tls-verify', ...asking];
  const { status } = JSON.parse(await kubectl(t.cluster.kubeconfig, direct, { spec: { workload: 'waits' } }));
  assert.deepEqual(status.explanations[0].place, { position: 1, of: 1, within: 'ClusterQueue' });
  assert.equal((await fetch(`http://${settings.pprofBindAddress}/debug/pprof/heap`)).status, 200);

  await t.manager.stop('SIGTERM');
  const nothingAsFollower = ['kueue_pending_workloads', { replica_role: 'follower' }];
  await reports(viaSecond, ...gaugesAs('leader'), nothingAsFollower, ['kueue_admitted_workloads_total', {}]);

  const workload = `${t.namespace}/waits`;
  await t.eventually(() => {
    const skipped = linesOf(second).find(
      (line) => line.workload === workload && /skipped from admission/.test(line.msg),
    );
    assert.partialDeepStrictEqual(skipped, {
      level: 'Level(-2)',
      logger: 'scheduler',
      'replica-role': 'leader',
      reason: 'WaitingForQuota',
    });
    assert.match(skipped.message, /cpu/);
  });
  process.kill(second.process.pid, 'SIGUSR2');
  await t.eventually(() => {
    const dump = linesOf(second).find(({ level, clusterQueue }) => level === 'info' && clusterQueue === t.name('cq'));
    assert.partialDeepStrictEqual(dump, { admittedWorkloads: 1, inadmissible: [workload] });
  });
  assert.ok(!linesOf(t.manager).some(({ level }) => level.startsWith('Level')), 'level 0 has no detail');

  assert.equal(await second.stop('SIGTERM'), 0);
  assert.equal(await t.get(API_SERVICE), undefined, 'a local run takes its APIService with it');
  await t.manager.start();
});

test('the metrics and the visibility API can be turned off', alone, async ({ t }) => {
  await t.manager.stop();
  await t.manager.start({ metrics: { bindAddress: '0' }, featureGates: { VisibilityOnDemand: false } });
  await assert.rejects(t.metrics(), { code: 'ECONNREFUSED' });
  await assert.rejects(call(t, '/apis', { origin: visibilityOf(t.manager) }), { code: 'ECONNREFUSED' });
  assert.equal(await t.get(API_SERVICE), undefined);
});

test('a first list that takes too long ends the start, and names what is missing', alone, async ({ t }) => {
  await t.manager.stop();
  const start = t.manager.start({ controller: { cacheSyncTimeout: '1ms' } });
  await assert.rejects(start, /controller\.cacheSyncTimeout: could not list .*workloads/);
});
