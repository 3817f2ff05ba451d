import { definitions, type KubeObject, type ResourceType } from '@sluice/kube';

/** Defaults by dotted path, where `[]` stands for every item and `*` for every key: `{ 'spec.jobs[].replicas': 1 }`. */
export type Defaults = Record<string, string | number | boolean>;

interface Schema {
  type: string;
  default?: unknown;
  properties?: Record<string, Schema>;
  additionalProperties?: Schema;
  items?: Schema;
  'x-kubernetes-preserve-unknown-fields'?: true;
}

/** A CRD that stands in for an operator's own. It accepts any fields, and has a status subresource. */
export function standInDefinition(type: ResourceType, defaults: Defaults = {}): KubeObject & { spec: object } {
  const [group, version] = type.apiVersion.split('/');
  const openAPIV3Schema = Object.entries(defaults).reduce<Schema>(
    (schema, [path, value]) => withDefault(schema, path.match(/\[\]|[^.[]+/g) ?? [], value),
    anyObject,
  );
  return {
    apiVersion: definitions.apiVersion,
    kind: definitions.kind,
    // The API server demands the annotation in a group that ends in k8s.io, as Spark's does.
    metadata: { name: `${type.plural}.${group}`, annotations: { 'api-approved.kubernetes.io': 'unapproved stand-in' } },
    spec: {
      group,
      scope: type.namespaced ? 'Namespaced' : 'Cluster',
      names: { kind: type.kind, plural: type.plural },
      versions: [
        { name: version, served: true, storage: true, subresources: { status: {} }, schema: { openAPIV3Schema } },
      ],
    },
  };
}

const anyObject: Schema = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };

function withDefault(schema: Schema | undefined, [step, ...rest]: string[], value: Defaults[string]): Schema {
  if (step === undefined) return { type: Number.isInteger(value) ? 'integer' : typeof value, default: value };
  if (step === '[]') return { type: 'array', items: withDefault(schema?.items, rest, value) };
  if (step === '*')
    return { type: 'object', additionalProperties: withDefault(schema?.additionalProperties, rest, value) };
  const properties = { ...schema?.properties, [step]: withDefault(schema?.properties?.[step], rest, value) };
  return { ...anyObject, properties };
}
