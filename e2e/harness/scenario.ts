import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import https from 'node:https';
import { text } from 'node:stream/consumers';

import { type PodPhase, setPodState } from '@sluice/sandbox';

import { Pod, Workload, clusterQueue, condition, flavor, holds, localQueue } from '../lib/objects.ts';
import { consistently, eventually } from '../lib/waiting.ts';
import { kubectl } from './cli.ts';
import type { Cluster } from './cluster.ts';

export type Scenario = Awaited<ReturnType<typeof createScenario>>;

/** What a test is handed: its own namespace and name prefix, and the steps that most scenarios share. */
export async function createScenario(cluster: Cluster, namespace: string) {
  const { api, manager } = cluster;
  await api.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } });

  async function scoped(object) {
    const { namespaced } = await api.typeOf(object);
    return namespaced ? { ...object, metadata: { namespace, ...object.metadata } } : object;
  }

  const t = {
    api,
    cluster,
    manager,
    namespace,
    eventually,
    consistently,

    /** A name for a cluster-scoped object that no other scenario uses. */
    name: (short) => `${namespace}-${short}`,

    /** Creates the objects in order and returns the last one as stored. */
    async create(...objects) {
      let stored;
      for (const object of objects) stored = await api.create(await scoped(object));
      return stored;
    },
    get: async (object) => api.get(await scoped(object)),
    patch: async (object, patch) => api.patch(await scoped(object), patch),
    patchStatus: async (object, status) => api.patchStatus(await scoped(object), status),
    delete: async (object) => api.delete(await scoped(object)),
    list: (type, selector) => api.list(type, namespace, selector),

    /** Runs kubectl as the cluster's administrator. A manifest given as `input` lands in the scenario's namespace. */
    kubectl: async (args: string[], input?) => kubectl(cluster.kubeconfig, args, input && (await scoped(input))),

    /** Reads the object, lets `change` edit it, and writes its status; again after a conflict. */
    updateStatus: (object, change) =>
      eventually(async () => {
        const stored = await t.get(object);
        change(stored);
        return api.putStatus(stored);
      }),

    /** Passes when the API server refuses `write` as invalid or forbidden, with a message that matches `pattern`. */
    refused: (write, pattern) =>
      assert.rejects(write, (error) => {
        assert.ok([400, 403, 422].includes(error.status), `refused for another cause: ${error.message}`);
        assert.match(error.message, pattern);
        return true;
      }),

    /** A flavor, an active ClusterQueue over it and the LocalQueue 'main'. Returns the ClusterQueue. */
    async queue(quota, spec) {
      const cq = clusterQueue(t.name('cq'), { [t.name('default')]: quota }, spec);
      await t.create(flavor(t.name('default')), cq, localQueue('main', t.name('cq')));
      await t.reaches(cq, 'Active');
      return cq;
    },

    /** Waits until the object has the condition, and returns the object. */
    reaches: (object, type, status = 'True', reason) =>
      eventually(async () => expectCondition(await t.get(object), type, status, reason)),

    /** Waits until the object no longer exists. */
    gone: (object, seconds?: number) =>
      eventually(async () => assert.ok(!(await t.get(object)), `${object.metadata.name} still exists`), seconds),

    /** The Workloads that the object owns. */
    async workloadsOf({ kind, metadata }) {
      const owns = (owner) => owner.kind === kind && owner.name === metadata.name;
      return (await t.list(Workload)).filter((w) => w.metadata.ownerReferences?.some(owns));
    },

    /** The object itself if it is a Workload, else its only Workload. */
    async workloadOf(object) {
      if (object.kind === 'Workload') return t.get(object);
      const found = await t.workloadsOf(object);
      assert.equal(found.length, 1, `${object.kind} ${object.metadata.name} has ${found.length} Workloads`);
      return found[0];
    },

    /** Waits until the object's Workload has the condition, and returns the Workload. */
    workloadReaches: (object, type, status = 'True', reason) =>
      eventually(async () => expectCondition(await t.workloadOf(object), type, status, reason)),
    admitted: (object) => t.workloadReaches(object, 'Admitted'),

    /** Waits until each object's Workload is reported as waiting, then checks that none gets quota for a while. */
    async staysPending(...objects) {
      for (const object of objects) await t.workloadReaches(object, 'QuotaReserved', 'False');
      await consistently(async () => {
        for (const object of objects) {
          assert.ok(!holds(await t.workloadOf(object), 'QuotaReserved'), `${object.metadata.name} got quota`);
        }
      });
    },

    /** Waits until exactly `count` live Pods match the selector and all run, and returns them. */
    running: (selector, count) =>
      eventually(async () => {
        const pods = (await t.list(Pod, selector)).filter(
          (p) => !p.metadata.deletionTimestamp && p.status.phase === 'Running',
        );
        assert.equal(pods.length, count, `${pods.length} Pods run for '${selector}', not ${count}`);
        return pods;
      }, 25),

    /** Reports a Pod's state as its kubelet would. */
    setPodState: (pod, phase: PodPhase, ready?: boolean) => setPodState(api.client, pod, { phase, ready }),

    /** Ends Pods as their containers would. */
    endPods: (pods, phase: PodPhase = 'Succeeded') => Promise.all(pods.map((pod) => t.setPodState(pod, phase))),

    /** Runs a batch Job's Pods to success and waits for its Workload to finish. */
    async complete(job) {
      await t.endPods(await t.running(`job-name=${job.metadata.name}`, job.spec.parallelism));
      return t.workloadReaches(job, 'Finished');
    },

    /** The manager's metrics as [{ name, labels, value }]. */
    async metrics(of = manager) {
      const { token } = JSON.parse(readFileSync(cluster.kubeconfig, 'utf8')).users[0].user;
      const options = { rejectUnauthorized: false, headers: { authorization: `Bearer ${token}` } };
      const response = await new Promise((done, fail) =>
        https.get(`https://${of.config.metrics.bindAddress}/metrics`, options, done).on('error', fail),
      );
      return [...(await text(response)).matchAll(/^(\w+)(?:\{(.*)\})? (\S+)$/gm)].map(
        ([, name, labels = '', value]) => ({
          name,
          labels: Object.fromEntries([...labels.matchAll(/(\w+)="([^"]*)"/g)].map(([, key, label]) => [key, label])),
          value: Number(value.replace('Inf', 'Infinity')),
        }),
      );
    },
  };
  return t;
}

function expectCondition(object, type, status, reason) {
  const found = condition(object, type);
  const seen = object?.status?.conditions?.map((c) => `${c.type}=${c.status} (${c.reason}: ${c.message})`).join('; ');
  const wanted = `${object?.metadata.name}: wanted ${type}=${status}${reason ? ` (${reason})` : ''}, saw ${seen ?? 'no conditions'}`;
  assert.ok(found?.status === status && (!reason || found.reason === reason), wanted);
  return object;
}
