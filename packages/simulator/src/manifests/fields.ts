// The fields for which `kubectl apply` would fail. A misspelt limit must not pass for no limit.
import { Container, PodTemplate, ResourceRequirements, customResourceDefinitions, defined } from '@sluice/api';
import { errorIf, formatPath, isDnsLabel, isDnsSubdomain, isLabelKey, isLabelValue } from '@sluice/api';
import { isRecord, misspeltFrom, type FieldError, type KubeObject } from '@sluice/api';
import { getIn, getOrCreate, typeKey, type Kind, type Path } from '@sluice/core/internal';
import { z } from 'zod';
import { builtInSchema, ruleErrors, shapeErrors, unknownField, type OpenApi } from './open-api.ts';
import { builtInSchemaOf, isOurs } from './served.ts';

/** `served` is the schema that the cluster has for the kind, if that is known. */
export function fieldErrors(object: KubeObject, kind: Kind | undefined, served: OpenApi | undefined): FieldError[] {
  // The API server drops a status that comes with the object.
  const stated = { ...object, status: undefined };
  const builtIn = builtInSchemaOf(object);
  if (builtIn) {
    const errors = shapeErrors(builtIn, stated, []);
    const path = ['spec', 'template', 'spec', 'containers'];
    const isEmpty = getIn(object, ['spec', 'template']) && !getIn(object, [...path, 0]);
    return errors.length > 0 ? errors : errorIf(isEmpty, formatPath(path), 'must list a container');
  }
  const errors = [
    ...errorsAs('V1ObjectMeta', object.metadata, ['metadata']),
    ...(served && !isOurs(object) ? shapeErrors(served, stated, []) : []),
    ...(kind
      ? errorsWithin(
          kind.schema,
          { ...stated, metadata: undefined },
          [],
          isOurs(object) ? 'unlisted' : served ? 'none' : 'misspelt',
        )
      : []),
  ];
  return [...new Map(errors.map((error) => [error.path, error])).values()];
}

const errorsAs = (type: string, value: unknown, path: Path): FieldError[] =>
  shapeErrors(defined(builtInSchema(type), `The Kubernetes client has no type ${type}`), value, path);

const EMBEDDED = new Map<unknown, string>([
  [PodTemplate.out.shape, 'V1PodTemplateSpec'],
  [Container.out.shape, 'V1Container'],
  [ResourceRequirements.out.shape, 'V1ResourceRequirements'],
]);

/**
 * Which fields outside Kubernetes' own types are faults. The schema of one of our kinds lists them all, but an adapter's
 * only those that it reads.
 */
type Refused = 'unlisted' | 'misspelt' | 'none';

/** Follows a schema to the parts that are Kubernetes' types, such as Pod templates. */
function errorsWithin(schema: z.core.$ZodType, value: unknown, path: Path, refused: Refused): FieldError[] {
  if (typeof value !== 'object' || value === null) return [];
  const within = (inner: z.core.$ZodType, key?: string | number): FieldError[] =>
    key === undefined
      ? errorsWithin(inner, value, path, refused)
      : errorsWithin(inner, getIn(value, [key]), [...path, key], refused);
  const { def } = (schema as z.core.$ZodTypes)._zod;
  if ('innerType' in def) return within(def.innerType);
  if (def.type === 'pipe') return within(def.in instanceof z.ZodTransform ? def.out : def.in);
  if (def.type === 'array') return Array.isArray(value) ? value.flatMap((_, index) => within(def.element, index)) : [];
  if (!isRecord(value)) return [];
  if (def.type === 'record') return Object.keys(value).flatMap((key) => within(def.valueType, key));
  if (def.type !== 'object') return [];

  const { shape, catchall } = def;
  const type = EMBEDDED.get(shape) ?? ('parallelism' in shape && 'template' in shape ? 'V1JobSpec' : undefined);
  if (type) return errorsAs(type, value, path);
  const wrapped = builtInSchemaOf({ apiVersion: String(value.apiVersion), kind: String(value.kind) });
  if (wrapped) return shapeErrors(wrapped, value, path);
  const unused = Object.keys(shape).filter((field) => value[field] === undefined);
  return Object.keys(value).flatMap((key) => {
    if (Object.hasOwn(shape, key)) return within(shape[key]!, key);
    const isUnknown = refused === 'misspelt' ? misspeltFrom(key, unused, 1) : refused === 'unlisted' && !catchall;
    return isUnknown && value[key] !== undefined ? unknownField([...path, key], unused) : [];
  });
}

export function metadataErrors({ metadata: { name, generateName, namespace, labels = {} } }: KubeObject): FieldError[] {
  const form = 'must have only lowercase letters, digits and "-"';
  return [
    ...errorIf(!name && !generateName, 'metadata.name', 'must be set'),
    ...errorIf(name && !isDnsSubdomain(name), 'metadata.name', `${form} or ".", and at most 253 of them`),
    ...errorIf(namespace && !isDnsLabel(namespace), 'metadata.namespace', `${form}, and at most 63 of them`),
    ...Object.entries(labels).flatMap(([key, value]) =>
      errorIf(!isLabelKey(key) || !isLabelValue(value), formatPath(['metadata', 'labels', key]), 'is no valid label'),
    ),
  ];
}

const Definition = z.object({
  spec: z.object({
    group: z.string(),
    names: z.object({ kind: z.string() }),
    versions: z.array(
      z.object({ name: z.string(), schema: z.object({ openAPIV3Schema: z.custom<OpenApi>(isRecord) }) }),
    ),
  }),
});

/** The schemas of the CustomResourceDefinitions among the objects, by `typeKey`. */
export function schemasIn(objects: readonly KubeObject[]): Map<string, OpenApi> {
  const definitions = objects
    .filter(({ kind }) => kind === 'CustomResourceDefinition')
    .flatMap((object) => Definition.safeParse(object).data?.spec ?? []);
  return new Map(
    definitions.flatMap(({ group, names: { kind }, versions }) =>
      versions.map(({ name, schema }) => [typeKey({ apiVersion: `${group}/${name}`, kind }), schema.openAPIV3Schema]),
    ),
  );
}

const specs = new Map<string, OpenApi>();

/** The rules of our CRDs that a parsed object breaks. `old` is the stored object, if this one replaces it. */
export function crdErrors(object: KubeObject, old: KubeObject | undefined): FieldError[] {
  if (!isOurs(object)) return [];
  const spec = getOrCreate(specs, object.kind, () => {
    const [schema] = schemasIn(customResourceDefinitions({ alpha: true, only: object.kind })).values();
    return schema?.properties?.spec ?? {};
  });
  return [...ruleErrors(spec, getIn(object, ['spec']), getIn(old, ['spec']), ['spec'])];
}
