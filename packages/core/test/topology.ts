// Nodes and pod sets in a few characters, for the tests of topology.
import { HOSTNAME_LABEL, Node, PodSet, Workload, defaultConfiguration } from '@sluice/api';
import { readAssignment, writeAssignment } from '../src/scheduler/topology/assignment.ts';
import { topologyOptions } from '../src/scheduler/topology/options.ts';
import { describeFailure } from '../src/scheduler/topology/placement/failure.ts';
import { place } from '../src/scheduler/topology/placement/place.ts';
import { nodeFactsOf } from '../src/scheduler/topology/nodes/nodes.ts';
import { podSize } from '../src/scheduler/topology/nodes/pods.ts';
import { NodeCapacity } from '../src/scheduler/topology/nodes/capacity.ts';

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
export function roomOf(nodes, levels = LEVELS, onGain?) {
  const room = new NodeCapacity(onGain);
  room.setFlavor('tas', treeSpec('tas', levels));
  for (const [path, traits] of Object.entries(nodes)) room.setNode(path.split('/')[2], nodeFactsOf(node(path, traits)));
  return room;
}

export const podSpec = (requests, spec = {}) => ({ containers: [{ name: 'main', resources: { requests } }], ...spec });

export const podSet = (count, topologyRequest, { name = 'main', requests = { cpu: 1 }, ...spec } = {}) =>
  PodSet.parse({ name, count, topologyRequest, template: { spec: podSpec(requests, spec) } });

export const slices = (level, size) => ({ podSetSliceRequiredTopology: level, podSetSliceSize: size });
export const layers = (...flavorResources) => ({
  podsetSliceRequiredTopologyConstraints: flavorResources.map(([topology, size]) => ({ topology, size })),
});

export const applicantOf = (set, flavor = 'tas') => ({
  podSet: set,
  count: set.count,
  flavor,
  size: podSize(set.template.spec),
  updates: [],
});

/** A layout as 'a:2 b:1', and back. */
export const spelled = ({ stops }) => stops.map(({ values, count }) => `${values.join('/')}:${count}`).join(' ');
export const layoutFrom = (text, levels = [HOST]) => ({
  levels,
  stops: text.split(' ').map((stop) => ({ values: stop.split(':')[0].split('/'), count: Number(stop.split(':')[1]) })),
});

/** Each pod set's layout, as 'a:1 | b:2', or why there is none. */
export function placed(room, podSets, options = {}) {
  const applicants = podSets.map((set) => applicantOf(set));
  const result = place(applicants, { capacity: room, view: room.free, options: { ...OPTIONS, ...options } });
  return 'explain' in result
    ? describeFailure(result.explain())
    : result.placements.map(({ layout }) => spelled(layout)).join(' | ');
}

export const ADMITTED_AT = '2026-01-01T00:10:00Z';

/** The admitted Workload 'ns/train', from pairs of a pod set and its layout. */
export function admitted(flavorResources, { metadata = {}, levels = [HOST], ...status } = {}) {
  const holds = (type) => ({ type, status: 'True', reason: type, message: '', lastTransitionTime: ADMITTED_AT });
  const podSetAssignments = flavorResources.map(([{ name, count }, text]) => ({
    name,
    count,
    flavors: { cpu: 'tas' },
    resourceUsage: { cpu: String(count) },
    topologyAssignment: writeAssignment(layoutFrom(text, levels)),
  }));
  return Workload.parse({
    apiVersion: 'kueue.x-k8s.io/v1beta2',
    kind: 'Workload',
    metadata: { namespace: 'ns', name: 'train', uid: 'train', creationTimestamp: ADMITTED_AT, ...metadata },
    spec: { queueName: 'main', podSets: flavorResources.map(([set]) => set) },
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

/** The stored places of each pod set, as 'a:1 | b:2'. */
export const placesOf = ({ status }) =>
  status?.admission?.podSetAssignments
    .map(({ topologyAssignment: stored, delayedTopologyRequest = '-' }) =>
      stored ? spelled(readAssignment(stored)) : delayedTopologyRequest,
    )
    .join(' | ');
