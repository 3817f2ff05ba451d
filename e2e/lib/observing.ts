// Steps for reading the metrics, the visibility API and kubectl's columns.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import https from 'node:https';

import { KUEUE, podSet, workload } from './objects.ts';
import { eventually } from './waiting.ts';

/** A GET with free choice of caller and media type, by default to the API server. Resolves to { status, body }. */
export async function call(t, path, { token, accept = 'application/json', origin, more } = {}) {
  const { clusters, users } = JSON.parse(readFileSync(t.cluster.kubeconfig, 'utf8'));
  const bearer = token === undefined ? users[0].user.token : token;
  const headers = { accept, ...more, ...(bearer && { authorization: `Bearer ${bearer}` }) };
  const response = await new Promise((done, fail) =>
    https
      .get(`${origin ?? clusters[0].cluster.server}${path}`, { headers, rejectUnauthorized: false, agent: false }, done)
      .on('error', fail),
  );
  const text = Buffer.concat(await response.toArray()).toString();
  return { status: response.statusCode, body: text.startsWith('{') ? JSON.parse(text) : text };
}

/** The token of a new ServiceAccount that is bound to the ClusterRole: in the scenario's namespace, or everywhere. */
export async function tokenOf(t, name, role, kind = 'RoleBinding') {
  await t.create({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name } });
  if (role) {
    await t.create({
      apiVersion: 'rbac.authorization.k8s.io/v1',
      kind,
      metadata: { name: t.name(name) },
      roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: role },
      subjects: [{ kind: 'ServiceAccount', name, namespace: t.namespace }],
    });
  }
  const request = { apiVersion: 'authentication.k8s.io/v1', kind: 'TokenRequest', spec: {} };
  return (await t.api.request('POST', `/api/v1/namespaces/${t.namespace}/serviceaccounts/${name}/token`, request))
    .status.token;
}

export const API_SERVICE = {
  apiVersion: 'apiregistration.k8s.io/v1',
  kind: 'APIService',
  metadata: { name: 'v1beta2.visibility.kueue.x-k8s.io' },
};
const VISIBILITY = '/apis/visibility.kueue.x-k8s.io/v1beta2';
export const pendingInClusterQueue = (name) => `${VISIBILITY}/clusterqueues/${name}/pendingworkloads`;
export const pendingInLocalQueue = (namespace, name) =>
  `${VISIBILITY}/namespaces/${namespace}/localqueues/${name}/pendingworkloads`;

/** Waits until the path lists just these [name, position in ClusterQueue, position in LocalQueue], and returns the items. */
export const listsPending = (t, path, expected) =>
  eventually(async () => {
    const { items } = await t.api.request('GET', path);
    assert.deepEqual(
      items.map((i) => [i.metadata.name, i.positionInClusterQueue, i.positionInLocalQueue]),
      expected,
    );
    return items;
  }, 45);

/** A Workload of one Pod. */
export const simpleWorkload = (name, queue, cpu, priority = 0) =>
  workload(name, queue, [podSet('main', 1, { cpu })], { priority });

export const seriesOf = (metrics, name, labels = {}) =>
  metrics.filter((m) => m.name === name && Object.entries(labels).every(([key, value]) => m.labels[key] === value));

/** Waits until every [name, labels, value] holds for the sum of the matching series; undefined demands that there is none. */
export const reports = (t, ...expected) =>
  eventually(async () => {
    const metrics = await t.metrics();
    for (const [name, labels, value] of expected) {
      const found = seriesOf(metrics, name, labels);
      const sum = found.length > 0 ? found.reduce((total, m) => total + m.value, 0) : undefined;
      assert.equal(sum, value, `${name}${JSON.stringify(labels)} is ${sum}, not ${value}`);
    }
  }, 25);

/** What `kubectl get -o wide` prints for one object, as { column: cell }. */
export async function rowOf(t, kind, name) {
  const path = await t.api.pathOf({ apiVersion: KUEUE, kind, metadata: { name, namespace: t.namespace } });
  const { body } = await call(t, path, { accept: 'application/json;as=Table;v=v1;g=meta.k8s.io' });
  return Object.fromEntries(body.columnDefinitions.map((column, i) => [column.name, body.rows[0].cells[i]]));
}
