// A Pod is pinned only where kube-scheduler will put it.
/** @module-tag simulated-nodes */
import assert from 'node:assert/strict';

import { suite } from '../harness/suite.ts';
import { HOSTNAME, podTemplate } from '../lib/objects.ts';
import { statefulSet, tasJob } from '../lib/topology/jobs.ts';
import { BLOCK, RACK, assigned, evictions, landed, required, site } from '../lib/topology/cluster.ts';

const NODES = { 'b1/r1/a': 4, 'b1/r1/b': 4, 'b1/r2/c': 4 };
const storage = { accessModes: ['ReadWriteOnce'], storageClassName: '' };
const claimSpec = { ...storage, resources: { requests: { storage: '1Gi' } } };
const ofJob = (name) => `job-name=${name}`;

/** The sandbox runs no volume controller, so this binds the claim as that would. */
async function bind(t, name, host) {
  const nodeSelectorTerms = [{ matchExpressions: [{ key: HOSTNAME, operator: 'In', values: [t.name(host)] }] }];
  const local = { local: { path: '/data' }, nodeAffinity: { required: { nodeSelectorTerms } } };
  await t.create(
    {
      apiVersion: 'v1',
      kind: 'PersistentVolume',
      metadata: { name: t.name(name) },
      spec: { ...storage, ...local, capacity: { storage: '1Gi' } },
    },
    {
      apiVersion: 'v1',
      kind: 'PersistentVolumeClaim',
      metadata: { name, annotations: { 'pv.kubernetes.io/bind-completed': 'yes' } },
      spec: { ...claimSpec, volumeName: t.name(name) },
    },
  );
}

/** Each kind has a watch of its own. This waits until the manager names the cause for a job that fits nowhere. */
async function seen(t, edit, cause) {
  const stored = await t.create(edited(tasJob('probe', 99, required(HOSTNAME)), edit));
  await t.eventually(async () => {
    const { conditions } = (await t.workloadOf(stored)).status;
    assert.match(conditions.find(({ type }) => type === 'QuotaReserved').message, cause);
  });
  await t.delete(stored);
}

const mounting = (...claims) => ({
  volumes: claims.map((claimName) => ({ name: claimName, persistentVolumeClaim: { claimName } })),
});
const withSpec = (fields) => (template) => Object.assign(template.spec, fields);
const terms = (topologyKey, matchLabels) => ({
  requiredDuringSchedulingIgnoredDuringExecution: [{ topologyKey, labelSelector: { matchLabels } }],
});

function edited(job, edit) {
  edit(job.spec.template);
  return job;
}

function foreignPod(t, host, labels, edit = () => {}) {
  const template = podTemplate({ cpu: '10m' });
  edit(template);
  const spec = { ...template.spec, nodeName: t.name(host) };
  return { apiVersion: 'v1', kind: 'Pod', metadata: { name: `on-${host}`, labels }, spec };
}

const test = suite({ config: { integrations: { frameworks: ['batch/job', 'pod', 'statefulset'] } } });

test('a Pod that stays unschedulable for a minute gets another node, and one with no cure says why', async ({ t }) => {
  await site(t, { 'b1/r1/a': 4, 'b1/r2/c': 8 });
  await t.create(foreignPod(t, 'c', { app: 'cache' }));
  // Placement knows nothing of Pod affinity.
  const near = withSpec({ affinity: { podAffinity: terms(HOSTNAME, { app: 'cache' }) } });
  const moved = await t.create(edited(tasJob('moved', 1, required(BLOCK), { backoffLimit: 1 }), near));
  const stuck = await t.create(edited(tasJob('stuck', 1, required(BLOCK)), withSpec(mounting('missing'))));
  await assigned(t, moved, 'a:1');
  await t.eventually(async () => {
    const { conditions } = (await t.workloadOf(stuck)).status;
    assert.match(conditions.find(({ type }) => type === 'PodsUnschedulable').message, /"missing" not found/);
  }, 90);
  await t.eventually(async () => assert.equal(await landed(t, ofJob('moved'), 1), 'c'), 60);
  await assigned(t, stuck, 'a:1');
  assert.deepEqual(evictions(await t.admitted(moved)), []);
});

test('a Job runs where its volume is, and each Pod of a StatefulSet where its own is', async ({ t }) => {
  await site(t, NODES);
  for (const [rank, host] of ['c', 'a', 'c'].entries()) await bind(t, `data-db-${rank}`, host);
  await bind(t, 'shared', 'b');
  await seen(t, withSpec(mounting('shared')), /2 by a bound volume/);
  const db = statefulSet('db', 3, required(BLOCK));
  db.spec.volumeClaimTemplates = [{ metadata: { name: 'data' }, spec: claimSpec }];
  await t.create(db, edited(tasJob('reader', 2, required(RACK)), withSpec(mounting('shared'))));
  assert.equal(await landed(t, 'app=db', 3, 'apps.kubernetes.io/pod-index'), 'c a c');
  assert.equal(await landed(t, ofJob('reader'), 2), 'b b');
});

test('a host port goes to one Pod on a node, be it foreign or of any Workload', async ({ t }) => {
  await site(t, { ...NODES, 'b1/r2/d': 4 });
  const listening = ({ spec }) => (spec.containers[0].ports = [{ containerPort: 80, hostPort: 8080 }]);
  const onHostNetwork = ({ spec }) => {
    spec.hostNetwork = true;
    spec.containers[0].ports = [{ containerPort: 8080 }];
  };
  await t.create(foreignPod(t, 'a', {}, listening));
  await seen(t, listening, /1 by a host port/);
  await t.create(edited(tasJob('first', 2, required(RACK)), onHostNetwork));
  assert.equal(await landed(t, ofJob('first'), 2), 'c d');
  await t.create(edited(tasJob('second', 1, required(RACK)), listening));
  assert.equal(await landed(t, ofJob('second'), 1), 'b');
});

test("anti-affinity holds among a job's Pods, and from a foreign Pod to a StatefulSet's", async ({ t }) => {
  await site(t, NODES);
  const shunning = (key, labels) => withSpec({ affinity: { podAntiAffinity: terms(key, labels) } });
  await t.create(edited(tasJob('spread', 2, required(BLOCK)), shunning(RACK, { 'job-name': 'spread' })));
  assert.equal(await landed(t, ofJob('spread'), 2), 'a c');
  await t.create(foreignPod(t, 'b', {}, shunning(RACK, { app: 'db' })));
  await seen(t, ({ metadata }) => (metadata.labels = { app: 'db' }), /2 by Pod anti-affinity/);
  await t.create(statefulSet('db', 2, required(RACK)));
  assert.equal(await landed(t, 'app=db', 2), 'c c');
});
