// Topologies, bound Pods and admission checks for the tests of `explain`.
import { keyOf, Keys, kinds } from '@sluice/api';
import { storedNodeUsageOf } from '@sluice/core/internal';
import { LEVELS } from '../../core/test/topology.ts';

export { node } from '../../core/test/topology.ts';

const apiVersion = 'kueue.x-k8s.io/v1beta2';

export const TOPOLOGY = {
  apiVersion,
  kind: 'Topology',
  metadata: { name: 't' },
  spec: { levels: LEVELS.map((nodeLabel) => ({ nodeLabel })) },
};
/** The spec of a flavor that has the nodes with the labels of `POOL`. */
export const ON_NODES = { topologyName: 't', nodeLabels: { pool: 'main' } };
export const POOL = { labels: ON_NODES.nodeLabels };

const active = { type: 'Active', status: 'True', reason: 'Active', message: '' };
export const CHECK = {
  apiVersion,
  kind: 'AdmissionCheck',
  metadata: { name: 'approval' },
  spec: { controllerName: 'example.com/approval' },
  status: { conditions: [{ ...active, lastTransitionTime: '2026-01-01T00:00:00Z' }] },
};
export const checked = (onFlavors?) => ({
  admissionChecksStrategy: { admissionChecks: [{ name: 'approval', onFlavors }] },
});

export const priorityClass = (name, value) => ({
  apiVersion,
  kind: 'WorkloadPriorityClass',
  metadata: { name },
  value,
});

export const pod = (name, requests, { metadata = {}, status = { phase: 'Running' }, ...spec } = {}) =>
  kinds.Pod.schema.parse({
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name, namespace: 'default', ...metadata },
    spec: { containers: [{ name: 'main', resources: { requests } }], ...spec },
    status,
  });

/** The state, with a bound Pod for each that a topology assignment has placed, as in a real cluster. */
export function withPods(state) {
  const podsOf = (workload) => {
    const { name, namespace } = workload.metadata;
    const { requests } = workload.spec.podSets[0].template.spec.containers[0].resources;
    const annotations = { [Keys.workload]: name, [Keys.podSetUnconstrainedTopology]: 'true' };
    return storedNodeUsageOf(workload)
      .flatMap(({ assigned }) => assigned.domains)
      .flatMap(({ values, count }) => Array(count).fill(values.at(-1)))
      .map((nodeName, index) => pod(`${name}-${index}`, requests, { nodeName, metadata: { namespace, annotations } }));
  };
  return { ...state, objects: [...state.objects, ...state.objects.filter(isWorkload).flatMap(podsOf)] };
}

const isWorkload = ({ kind }) => kind === 'Workload';
export const workloadIn = ({ objects }, key) => objects.find((each) => isWorkload(each) && keyOf(each) === key);
