// Bound volumes in a few characters, for the tests of topology.
import { HOSTNAME_LABEL } from '@sluice/api';
import { POD_DETAILS, writePodDetails } from '../src/scheduler/topology/pod-details.ts';

/** A volume that the nodes with this label can reach, and its claim. */
export function bound(name, key, value) {
  const nodeSelectorTerms = [{ matchExpressions: [{ key, operator: 'In', values: [value] }] }];
  const spec = { nodeAffinity: { required: { nodeSelectorTerms } } };
  return [
    { apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name: `pv-${name}` }, spec },
    { apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name }, spec: { volumeName: `pv-${name}` } },
  ];
}

/** From the host of each rank's volume, as 'a - b'. */
export const claimsOf = (hosts, set = 'train') =>
  hosts.split(' ').flatMap((host, rank) => (host === '-' ? [] : bound(`data-${set}-${rank}`, HOSTNAME_LABEL, host)));

/** As if it were the Workload of a StatefulSet with the claim template 'data'. */
export function withDetails(workload) {
  const { metadata, spec } = workload;
  const podSets = spec.podSets.map((set) => ({
    ...set,
    claims: { templates: ['data'], ordinals: [{ statefulSet: metadata.name, start: 0, count: set.count }] },
  }));
  return { ...workload, metadata: { ...metadata, annotations: { [POD_DETAILS]: writePodDetails(podSets) } } };
}
