import { allKinds, keyOf, kinds, type Configuration, type KubeObject, type Workload } from '@sluice/api';
import { controllerOf, type Kind } from '@sluice/core';
import { typeKey } from '@sluice/core/internal';

/** A cluster at one moment. Objects of the kinds in `kinds` have been parsed by their schemas. */
export interface ClusterState {
  readonly configuration: Configuration;
  readonly objects: readonly KubeObject[];
  /** In milliseconds since the epoch. */
  readonly now: number;
  /** For a state that leaves out waiting Workloads: the one that joins when this one gets quota or preempts. */
  readonly nextAfter?: (key: string) => Workload | undefined;
}

const KINDS = new Map(allKinds.map((kind) => [typeKey(kind), kind]));

/** The object's kind, if it is one that Sluice defines or reads. */
export const knownKindOf = (object: KubeObject): (typeof allKinds)[number] | undefined => KINDS.get(typeKey(object));

export const is =
  <T extends KubeObject>(kind: Kind<T>) =>
  (object: KubeObject): object is T =>
    object.kind === kind.kind && object.apiVersion === kind.apiVersion;

export const isWorkload: (object: KubeObject) => object is Workload = is(kinds.Workload);

/** Drops duplicates: of objects with the same kind and name, the last wins. */
export const lastOfEach = (objects: readonly KubeObject[]): KubeObject[] => [
  ...new Map(objects.map((object) => [`${typeKey(object)} ${keyOf(object)}`, object])).values(),
];

export const namespaceNamed = (name: string): KubeObject => ({
  apiVersion: 'v1',
  kind: 'Namespace',
  metadata: { name, labels: { 'kubernetes.io/metadata.name': name } },
});

/** An object's name as kubectl writes it, such as `job/train`. */
export const kubectlName = ({ kind, name }: { kind: string; name: string }): string => `${kind.toLowerCase()}/${name}`;

/** Names a Workload by its job, and adds its namespace unless that is `here`. */
export function titleOf(workload: Workload, here = workload.metadata.namespace): string {
  const { name, namespace, ownerReferences } = workload.metadata;
  const owner = controllerOf(workload) ?? ownerReferences?.find(({ kind }) => kind !== 'Pod');
  const title = kubectlName(owner ?? { kind: 'Workload', name });
  return namespace === here ? title : `${title} in ${namespace}`;
}
