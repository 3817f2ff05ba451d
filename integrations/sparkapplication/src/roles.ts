import type { PodTemplate } from '@sluice/api';
import { pickEntries, placeTemplate, sameJson, setIn, unlessEmpty, type JobPodSet, type Placement } from '@sluice/core';
import type { Role, RoleName, SparkApplication } from './application.ts';
import { resourcesOf } from './resources.ts';
import { executorCountOf } from './settings.ts';

const GATES = ['template', 'spec', 'schedulingGates'];

const containerNameOf = (name: RoleName): string => `spark-kubernetes-${name}`;

/** The Pods of a role: its own fields, laid over its template. */
export function podSetOf(application: SparkApplication, name: RoleName): JobPodSet {
  const role = application.spec[name];
  const { metadata, spec = {} } = role.template ?? {};
  const { containers = [], initContainers = [], tolerations = [] } = spec;
  const own = containers.find((container) => container.name === containerNameOf(name)) ?? containers[0];
  const { requests, limits } = resourcesOf(application, name);
  const resources = {
    requests: { ...own?.resources?.requests, ...requests },
    limits: unlessEmpty({ ...own?.resources?.limits, ...limits }),
  };
  // The operator hands local directories to Spark, and mounts the other volumes itself.
  const volumes = (application.spec.volumes ?? []).filter(
    (volume) =>
      !volume.name.startsWith('spark-local-dir-') && role.volumeMounts?.some((mount) => mount.name === volume.name),
  );
  const volumeMounts = unlessEmpty(
    role.volumeMounts?.filter((mount) => volumes.some((volume) => volume.name === mount.name)),
  );
  const template = {
    metadata: {
      labels: unlessEmpty({ ...metadata?.labels, ...role.labels }),
      annotations: unlessEmpty({ ...metadata?.annotations, ...role.annotations }),
    },
    spec: {
      ...spec,
      containers: [
        { name: containerNameOf(name), resources, volumeMounts },
        ...containers.filter((container) => container !== own),
        ...(role.sidecars ?? []),
      ],
      initContainers: unlessEmpty([...initContainers, ...(role.initContainers ?? [])]),
      volumes: unlessEmpty([...(Array.isArray(spec.volumes) ? spec.volumes : []), ...volumes]),
      nodeSelector: unlessEmpty({ ...spec.nodeSelector, ...application.spec.nodeSelector, ...role.nodeSelector }),
      tolerations: unlessEmpty([...tolerations, ...(role.tolerations ?? [])]),
      affinity: role.affinity ?? spec.affinity,
      priorityClassName: role.priorityClassName ?? spec.priorityClassName,
    },
  };
  return { name, count: name === 'driver' ? 1 : executorCountOf(application), template, path: ['spec', name] };
}

/** A role keeps in fields of its own all that a start adds, except for the gates. */
function withPlaced(role: Role, { metadata, spec }: PodTemplate, name: RoleName): Role {
  const fields = { ...metadata, nodeSelector: spec?.nodeSelector, tolerations: spec?.tolerations };
  const placed = Object.entries(fields).reduce((edited, [field, value]) => setIn(edited, [field], value), role);
  const gates = spec?.schedulingGates;
  const template = role.template ?? (gates && { spec: { containers: [{ name: containerNameOf(name) }] } });
  return setIn(setIn(placed, ['template'], template), GATES, gates);
}

export function placeRole(application: SparkApplication, name: RoleName, placement: Placement): Role {
  const { labels, annotations, nodeSelector = application.spec.nodeSelector, tolerations } = application.spec[name];
  const { template } = podSetOf(application, name);
  // This finds the conflicts with the role's template too.
  const schedulingGates = placeTemplate(template, placement).spec?.schedulingGates;
  const own = { metadata: { labels, annotations }, spec: { nodeSelector, tolerations, schedulingGates } };
  return withPlaced(application.spec[name], placeTemplate(own, placement), name);
}

/** Takes out of a role whatever its `original` pod set did not have. */
export function restoreRole(role: Role, name: RoleName, { metadata, spec }: PodTemplate): Role {
  const within = (entries: Role['labels'], known: Role['labels']): Role['labels'] =>
    unlessEmpty(pickEntries(entries, (key) => !!known && key in known));
  const tolerations = role.tolerations?.filter((own) => spec?.tolerations?.some((known) => sameJson(own, known)));
  const restored = {
    metadata: {
      labels: within(role.labels, metadata?.labels),
      annotations: within(role.annotations, metadata?.annotations),
    },
    spec: {
      nodeSelector: within(role.nodeSelector, spec?.nodeSelector),
      tolerations: unlessEmpty(tolerations),
      schedulingGates: spec?.schedulingGates,
    },
  };
  return withPlaced(role, restored, name);
}
