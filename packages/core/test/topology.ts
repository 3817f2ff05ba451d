// Nodes and pod sets in a few characters, for the tests of topology.
import { HOSTNAME_LABEL, Node, PodSet, Workload, defaultConfiguration } from '@sluice/api';
import { podSize } from '../src/base/requests/pod-sets.ts';
import { checkPods } from '../src/controllers/topology/check-pods.ts';
import { readAssignment, writeAssignment } from '../src/scheduler/topology/assignment.ts';
import { NodeCapacity } from '../src/scheduler/topology/nodes/capacity.ts';
import { nodeInfoOf } from '../src/scheduler/topology/nodes/nodes.ts';
import { topologyOptions } from '../src/scheduler/topology/options.ts';
import { describeFailure } from '../src/scheduler/topology/placement/failure.ts';
import { place } from '../src/scheduler/topology/placement/place.ts';

export const [BLOCK, RACK, HOST] = ['block', 'rack', HOSTNAME_LABEL];
export const LEVELS = [BLOCK, RACK, HOST];
export const OPTIONS = topologyOptions(defaultConfiguration());

/** From 'block/rack/name', and its CPUs or { labels, taints, ready, cordoned, ...allocatable }. */
export function node(path, traits) {
  const [block, rack, name] = path.split('/');
  const { labels, taints, ready = 'True', cordoned, ...rest } = typeof traits === 'object' ? traits : { cpu: traits };
  return Node.parse({
    apiVersion: 'v1',
    kind: 'Node',
    metadata: { name, labels: { [BLOCK]: block, [RACK]: rack, [HOST]: name, ...labels } },
    spec: { taints, unschedulable: cordoned },
    status: { allocatable: { pods: 110, ...rest }, conditions: ready ? [{ type: 'Ready', status: ready }] : [] },
  });
}

export const treeSpec = (flavor, levels = LEVELS, rest = {}) => ({
  flavor,
  levels,
  nodeLabels: {},
  tolerations: [],
  ...rest,
});

/** The nodes, under the flavor 'tas'. */
export function capacityWith(nodes, levels = LEVELS, onChange?) {
  const capacity = new NodeCapacity(onChange);
  capacity.setFlavor('tas', treeSpec('tas', levels));
  for (const [path, traits] of Object.entries(nodes))
    capacity.setNode(path.split('/')[2], nodeInfoOf(node(path, traits)));
  return capacity;
}

export const podSpec = (requests, spec = {}) => ({ containers: [{ name: 'main', resources: { requests } }], ...spec });

export const podSet = (count, topologyRequest, { name = 'main', requests = { cpu: 1 }, ...spec } = {}) =>
  PodSet.parse({ name, count, topologyRequest, template: { spec: podSpec(requests, spec) } });

export const slices = (level, size) => ({ podSetSliceRequiredTopology: level, podSetSliceSize: size });
export const layers = (...pairs) => ({
  podsetSliceRequiredTopologyConstraints: pairs.map(([topology, size]) => ({ topology, size })),
});

export const toPlaceOf = (set, flavor = 'tas') => ({
  podSet: set,
  count: set.count,
  flavor,
  size: podSize(set.template.spec),
  updates: [],
});

/** An assignment as 'a:2 b:1', and back. */
export const spelled = ({ domains }) => domains.map(({ values, count }) => `${values.join('/')}:${count}`).join(' ');
export const assignedFrom = (text, levels = [HOST]) => ({
  levels,
  domains: text
    .split(' ')
    .map((domain) => ({ values: domain.split(':')[0].split('/'), count: Number(domain.split(':')[1]) })),
});

/** Each pod set's assignment, as 'a:1 | b:2', or why there is none. */
export function placed(capacity, podSets, options = {}) {
  const podSetsToPlace = podSets.map((set) => toPlaceOf(set));
  const result = place(podSetsToPlace, { capacity, view: capacity.free, options: { ...OPTIONS, ...options } });
  return 'explain' in result
    ? describeFailure(result.explain())
    : result.placements.map(({ assigned }) => spelled(assigned)).join(' | ');
}

export const ADMITTED_AT = '2026-01-01T00:10:00Z';

/** The admitted Workload 'ns/train', from pairs of a pod set and its assignment. */
export function admitted(pairs, { metadata = {}, levels = [HOST], ...status } = {}) {
  const holds = (type) => ({ type, status: 'True', reason: type, message: '', lastTransitionTime: ADMITTED_AT });
  const podSetAssignments = pairs.map(([{ name, count }, text]) => ({
    name,
    count,
    flavors: { cpu: 'tas' },
    resourceUsage: { cpu: String(count) },
    topologyAssignment: writeAssignment(assignedFrom(text, levels)),
  }));
  return Workload.parse({
    apiVersion: 'kueue.x-k8s.io/v1beta2',
    kind: 'Workload',
    metadata: { namespace: 'ns', name: 'train', uid: 'train', creationTimestamp: ADMITTED_AT, ...metadata },
    spec: { queueName: 'main', podSets: pairs.map(([set]) => set) },
    status: {
      conditions: [holds('QuotaReserved'), holds('Admitted')],
      admission: { clusterQueue: 'main', podSetAssignments },
      ...status,
    },
  });
}

// Manifests for a scheduler.

const manifest = (kind, name, spec) => ({ apiVersion: 'kueue.x-k8s.io/v1beta2', kind, metadata: { name }, spec });

export const topology = (levels = LEVELS) =>
  manifest('Topology', 'racks', { levels: levels.map((nodeLabel) => ({ nodeLabel })) });
export const nodes = (all) =>
  Object.entries(all).map(([path, traits]) =>
    node(path, {
      ...(typeof traits === 'object' ? traits : { cpu: traits }),
      labels: { pool: 'tas', ...traits.labels },
    }),
  );
export const tasFlavor = (name = 'tas', pool = name) =>
  manifest('ResourceFlavor', name, { topologyName: 'racks', nodeLabels: { pool } });
export const plainFlavor = manifest('ResourceFlavor', 'plain', {});

/** A ClusterQueue and its LocalQueue, from a list of resource groups like { flavor: { cpu: 8 } }. */
export function queue(name, groups = [{ tas: { cpu: 100 } }], spec = {}) {
  const resourceGroups = groups.map((group) => ({
    coveredResources: Object.keys(Object.values(group)[0]),
    flavors: Object.entries(group).map(([flavor, quotas]) => ({
      name: flavor,
      resources: Object.entries(quotas).map(([resource, nominalQuota]) => ({ name: resource, nominalQuota })),
    })),
  }));
  return [
    manifest('ClusterQueue', name, { namespaceSelector: {}, resourceGroups, ...spec }),
    manifest('LocalQueue', name, { clusterQueue: name }),
  ];
}

export const work = (name, podSets, spec = {}) =>
  manifest('Workload', name, { queueName: 'main', podSets: [podSets].flat(), ...spec });

export const check = (name, controllerName) => ({
  ...manifest('AdmissionCheck', name, { controllerName }),
  status: {
    conditions: [{ type: 'Active', status: 'True', reason: 'Active', message: '', lastTransitionTime: ADMITTED_AT }],
  },
});

/** The stored assignment of each pod set, as 'a:1 | b:2'. */
export const assignmentsOf = ({ status }) =>
  status?.admission?.podSetAssignments
    .map(({ topologyAssignment: stored, delayedTopologyRequest = '-' }) =>
      stored ? spelled(readAssignment(stored)) : delayedTopologyRequest,
    )
    .join(' | ');

/** Checks the Pods of the Workload 'train', and tells the scheduler what was found. */
export function checkedPods(cluster, pods) {
  const { scheduler, now } = cluster;
  const result = checkPods(cluster.get('train'), pods, new Map(), scheduler.nodes, now);
  scheduler.notePodFindings(cluster.get('train'), result, now);
  return result;
}
