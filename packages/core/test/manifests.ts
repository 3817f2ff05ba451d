// Short ways to write the objects that the scheduler reads.
const apiVersion = 'kueue.x-k8s.io/v1beta2';

export const flavor = (name, spec = {}) => ({ apiVersion, kind: 'ResourceFlavor', metadata: { name }, spec });

/** `{ spot: { cpu: 4 } }` is one resource group. A quota is an amount, or its fields. A list gives several groups. */
function resourceGroups(quotas) {
  return [quotas].flat().map((group) => ({
    coveredResources: Object.keys(Object.values(group)[0]),
    flavors: Object.entries(group).map(([name, resources]) => ({
      name,
      resources: Object.entries(resources).map(([resource, quota]) => ({
        name: resource,
        ...(typeof quota === 'object' ? quota : { nominalQuota: quota }),
      })),
    })),
  }));
}

export const localQueue = (name, clusterQueue, spec = {}) => ({
  apiVersion,
  kind: 'LocalQueue',
  metadata: { name },
  spec: { clusterQueue, ...spec },
});

/** A ClusterQueue, and a LocalQueue of the same name. */
export function queue(name, quotas, rest = {}) {
  const spec = { namespaceSelector: {}, resourceGroups: resourceGroups(quotas), ...rest };
  return [{ apiVersion, kind: 'ClusterQueue', metadata: { name }, spec }, localQueue(name, name)];
}

export function cohort(name, quotas = [], rest = {}) {
  return { apiVersion, kind: 'Cohort', metadata: { name }, spec: { resourceGroups: resourceGroups(quotas), ...rest } };
}

/** `pod` is merged into the Pod's spec, and the rest into the pod set. */
export function podSet(requests, { pod = {}, ...rest } = {}) {
  return { template: { spec: { containers: [{ name: 'main', resources: { requests } }], ...pod } }, ...rest };
}

/** Takes the requests of one Pod, or a list of pod sets. */
export function workload(name, queueName, needs, { metadata = {}, ...spec } = {}) {
  const podSets = Array.isArray(needs) ? needs : [podSet(needs)];
  return { apiVersion, kind: 'Workload', metadata: { name, ...metadata }, spec: { queueName, podSets, ...spec } };
}

export const namespace = (name, labels = {}) => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name, labels } });

export const FAIR_SHARING = {
  fairSharing: { preemptionStrategies: ['LessThanOrEqualToFinalShare', 'LessThanInitialShare'] },
};

/** A QueuePolicy with the name of its target. */
export const policy = (name, spec, kind = 'ClusterQueue') => ({
  apiVersion: 'sluice.dev/v1alpha1',
  kind: 'QueuePolicy',
  metadata: { name },
  spec: { targetRef: { kind, name }, ...spec },
});

/** A Reservation on the Cohort `all` and the flavor `default`, unless the spec says otherwise. */
export const reservation = (name, spec) => ({
  apiVersion: 'sluice.dev/v1alpha1',
  kind: 'Reservation',
  metadata: { name },
  spec: { targetRef: { kind: 'Cohort', name: 'all' }, flavor: 'default', ...spec },
});
