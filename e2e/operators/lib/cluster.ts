// The nodes and queues of the operators' scenarios. They are the same on a sandbox and on kind.
import { HOSTNAME, clusterQueue, flavor, localQueue, priorityClass, topology } from '../../lib/objects.ts';
import { PREEMPTING } from '../../lib/jobs/steps.ts';
import { BLOCK, RACK } from '../../lib/topology/cluster.ts';

/** Each rack has a label and a toleration of its own, which show whether a Pod keeps anything of an earlier flavor. */
const labelsOf = (rack) => ({ [RACK]: rack, [`example.com/${rack}`]: 'true' });
export const tolerationOf = (rack) => ({ key: `example.com/${rack}`, operator: 'Exists' });
const inRack = (rack) => ({ [BLOCK]: 'only', ...labelsOf(rack) });

/** Their order in the topology is not that of their names. `tools/src/kind/cluster.yaml` has the same labels. */
export const NODES = { a: inRack('second'), b: inRack('second'), c: inRack('first'), d: inRack('first') };

const Node = { apiVersion: 'v1', kind: 'Node' };
export const nodesOf = (t) => t.api.list(Node, undefined, BLOCK);

const quotaFor = (pods) => ({ pods, cpu: 100, memory: '1Ti' });

/** The queue 'main', with a flavor for each rack that has quota for that many Pods, and the priority class 'high'. */
export async function twoFlavors(t, pods, spec) {
  const racks = ['first', 'second'];
  const quotas = Object.fromEntries(racks.map((rack) => [t.name(rack), quotaFor(pods)]));
  const cq = clusterQueue(t.name('cq'), quotas, { ...PREEMPTING, ...spec });
  await t.create(
    ...racks.map((rack) => flavor(t.name(rack), { nodeLabels: labelsOf(rack), tolerations: [tolerationOf(rack)] })),
    priorityClass(t.name('high'), 100),
    cq,
    localQueue('main', t.name('cq')),
  );
  return cq;
}

/** The queue 'main' on a topology. Returns requests of which each node has room for one, whatever other scenarios do. */
export async function onePodForEachNode(t) {
  const slot = `example.com/${t.namespace}`;
  for (const node of await nodesOf(t))
    await t.patchStatus(node, { capacity: { [slot]: 1 }, allocatable: { [slot]: 1 } });
  const name = t.name('racks');
  await t.create(
    topology(name, [BLOCK, RACK, HOSTNAME]),
    flavor(name, { nodeLabels: { [BLOCK]: 'only' }, topologyName: name }),
    clusterQueue(name, { [name]: { ...quotaFor(100), [slot]: 100 } }),
    localQueue('main', name),
  );
  return { cpu: '0.1', [slot]: 1 };
}
