// How the aggregated APIs describe themselves to the API server, which merges this into its own discovery and OpenAPI.
import { hash } from 'node:crypto';
import { QUERY_GROUP, QUERY_KINDS, QUERY_VERSION } from '../query/api.ts';
import { GROUP, VERSION } from './pending.ts';

const groupVersion = `${GROUP}/${VERSION}`;
const KIND = 'PendingWorkloadsSummary';
const SCHEMA_NAME = `io.x-k8s.kueue.visibility.${VERSION}.${KIND}`;

function groupOf(name: string, version: string): object {
  const preferredVersion = { groupVersion: `${name}/${version}`, version };
  return { name, versions: [preferredVersion], preferredVersion };
}

const [group, queryGroup] = [groupOf(GROUP, VERSION), groupOf(QUERY_GROUP, QUERY_VERSION)];
const queryResources = {
  groupVersion: `${QUERY_GROUP}/${QUERY_VERSION}`,
  resources: Object.entries(QUERY_KINDS).map(([name, kind]) => ({
    name,
    singularName: kind.toLowerCase(),
    namespaced: true,
    kind,
    verbs: ['create'],
  })),
};
const resources = Object.entries({ clusterqueues: false, localqueues: true }).map(([plural, namespaced]) => ({
  name: `${plural}/pendingworkloads`,
  singularName: '',
  namespaced,
  kind: KIND,
  verbs: ['get'],
}));

const integer = (description: string): object => ({ type: 'integer', format: 'int32', description });
const item = {
  type: 'object',
  required: ['priority', 'localQueueName', 'positionInClusterQueue', 'positionInLocalQueue'],
  properties: {
    metadata: { type: 'object', description: 'Its name, namespace, creationTimestamp and ownerReferences.' },
    priority: integer('Its priority.'),
    localQueueName: { type: 'string', description: 'The LocalQueue that it waits in.' },
    positionInClusterQueue: integer('How many Workloads of its ClusterQueue are ahead of it.'),
    positionInLocalQueue: integer('How many Workloads of its LocalQueue are ahead of it.'),
  },
};
const summary = {
  type: 'object',
  description: 'A page of the Workloads that wait in a queue, in their order.',
  required: ['items'],
  properties: {
    apiVersion: { type: 'string' },
    kind: { type: 'string' },
    metadata: { type: 'object' },
    items: { type: 'array', items: item },
  },
  'x-kubernetes-group-version-kind': [{ group: GROUP, version: VERSION, kind: KIND }],
};

/** The two versions of OpenAPI differ only in where a type is stated. */
function pathsOf(typed: (type: string) => object, content: object): object {
  const inPath = (name: string): object => ({ name, in: 'path', required: true, ...typed('string') });
  const paging = [
    { name: 'offset', in: 'query', description: 'How many to skip.', ...typed('integer') },
    { name: 'limit', in: 'query', description: 'The most to return. The default is 1000.', ...typed('integer') },
  ];
  const read = (owner: string, names: string[]): object => ({
    parameters: [...names.map(inPath), ...paging],
    get: { operationId: `read${owner}PendingWorkloads`, responses: { 200: { description: 'OK', ...content } } },
  });
  const base = `/apis/${groupVersion}`;
  return {
    [`${base}/clusterqueues/{name}/pendingworkloads`]: read('ClusterQueue', ['name']),
    [`${base}/namespaces/{namespace}/localqueues/{name}/pendingworkloads`]: read('LocalQueue', ['namespace', 'name']),
  };
}

const info = { title: 'Sluice visibility', version: VERSION };
const openApi2 = {
  swagger: '2.0',
  info,
  paths: pathsOf((type) => ({ type }), { schema: { $ref: `#/definitions/${SCHEMA_NAME}` } }),
  definitions: { [SCHEMA_NAME]: summary },
};
const openApi3 = {
  openapi: '3.0.0',
  info,
  paths: pathsOf((type) => ({ schema: { type } }), {
    content: { 'application/json': { schema: { $ref: `#/components/schemas/${SCHEMA_NAME}` } } },
  }),
  components: { schemas: { [SCHEMA_NAME]: summary } },
};
const openApi3Path = `/openapi/v3/apis/${groupVersion}`;
const serverRelativeURL = `${openApi3Path}?hash=${hash('sha256', JSON.stringify(openApi3))}`;

/** By path. */
export const documents: ReadonlyMap<string, object> = new Map(
  Object.entries({
    '/apis': { apiVersion: 'v1', kind: 'APIGroupList', groups: [group, queryGroup] },
    [`/apis/${GROUP}`]: { apiVersion: 'v1', kind: 'APIGroup', ...group },
    [`/apis/${groupVersion}`]: { apiVersion: 'v1', kind: 'APIResourceList', groupVersion, resources },
    [`/apis/${QUERY_GROUP}`]: { apiVersion: 'v1', kind: 'APIGroup', ...queryGroup },
    [`/apis/${queryResources.groupVersion}`]: { apiVersion: 'v1', kind: 'APIResourceList', ...queryResources },
    '/openapi/v2': openApi2,
    '/openapi/v3': { paths: { [`apis/${groupVersion}`]: { serverRelativeURL } } },
    [openApi3Path]: openApi3,
  }),
);
