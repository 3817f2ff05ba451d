// What the API server checks by a kind's schema, beyond the fields that Sluice reads.
import { createRequire } from 'node:module';
import { Environment } from '@marcbachmann/cel-js';
import { formatPath, isRecord, type FieldError } from '@sluice/api';
import { getIn, getOrCreate, type Path } from '@sluice/core/internal';
import { didYouMean } from './finding.ts';

/** The part of an OpenAPI schema that is checked. */
export interface OpenApi {
  readonly type?: string;
  readonly properties?: Readonly<Record<string, OpenApi>>;
  readonly additionalProperties?: OpenApi | boolean;
  readonly items?: OpenApi;
  readonly maxProperties?: number;
  readonly 'x-kubernetes-preserve-unknown-fields'?: boolean;
  readonly 'x-kubernetes-embedded-resource'?: boolean;
  readonly 'x-kubernetes-list-map-keys'?: readonly string[];
  readonly 'x-kubernetes-validations'?: readonly { readonly rule: string; readonly message: string }[];
}

/** A field that is null, or a number and a quantity in place of each other, is no fault of type. */
const TYPES: Readonly<Record<string, readonly [isRight: (value: unknown) => boolean, expected: string]>> = {
  array: [Array.isArray, 'a list'],
  boolean: [(value) => typeof value === 'boolean', 'true or false'],
  integer: [Number.isInteger, 'a whole number, without quotes'],
  object: [isRecord, 'a mapping'],
  string: [(value) => typeof value === 'string', 'text. Put it in quotes'],
  scalar: [(value) => typeof value === 'string' || typeof value === 'number', 'text'],
};

export const unknownField = (path: Path, known: Iterable<string>): FieldError => ({
  path: formatPath(path),
  message: `unknown field${didYouMean(String(path.at(-1)), known)}`,
});

/** The fields that the schema lacks, and the values of another type. */
export function shapeErrors(schema: OpenApi, value: unknown, path: Path): FieldError[] {
  if (value === undefined || value === null) return [];
  const [isRight, expected] = TYPES[schema.type ?? ''] ?? [];
  if (isRight && !isRight(value)) return [{ path: formatPath(path), message: `must be ${expected}` }];
  const { properties, additionalProperties: entries, items = {} } = schema;
  if (Array.isArray(value)) return value.flatMap((item, index) => shapeErrors(items, item, [...path, index]));
  if (!isRecord(value)) return [];
  const isOpen = entries || schema['x-kubernetes-preserve-unknown-fields'] || schema['x-kubernetes-embedded-resource'];
  return Object.entries(value).flatMap(([key, child]) => {
    const field = properties && Object.hasOwn(properties, key) ? properties[key] : entries;
    if (typeof field === 'object') return shapeErrors(field, child, [...path, key]);
    return properties && !isOpen && child !== undefined ? unknownField([...path, key], Object.keys(properties)) : [];
  });
}

interface Model {
  readonly attributeTypeMap: readonly { readonly baseName: string; readonly type: string; readonly format: string }[];
}

// All of the client's models would take longer to load than a plan takes, and a plan needs a dozen.
const load: (file: string) => Record<string, Model | undefined> = createRequire(import.meta.url);
const models = new Map<string, OpenApi | undefined>();

/** The schema of one of Kubernetes' own types, by its name in the official client, such as `V1Job`. */
export const builtInSchema = (name: string): OpenApi | undefined => getOrCreate(models, name, () => loadModel(name));

function loadModel(name: string): OpenApi | undefined {
  let model: Model | undefined;
  try {
    if (/^\w+$/.test(name)) model = load(`@kubernetes/client-node/dist/gen/models/${name}.js`)[name];
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'MODULE_NOT_FOUND') throw error;
  }
  if (!model) return undefined;
  const properties: Record<string, OpenApi> = {};
  for (const { baseName, type } of model.attributeTypeMap) {
    let schema: OpenApi | undefined;
    const get = (): OpenApi => (schema ??= schemaOfType(type, TEXT_FIELDS.has(`${name}.${baseName}`)));
    Object.defineProperty(properties, baseName, { enumerable: true, get });
  }
  return { type: 'object', properties };
}

/** The client gives quantities as strings too. These are the fields in which people write a number that must be text. */
const TEXT_FIELDS = new Set([
  'V1Container.args',
  'V1Container.command',
  'V1EnvVar.value',
  'V1ObjectMeta.annotations',
  'V1ObjectMeta.labels',
  'V1PodSpec.nodeSelector',
]);

function schemaOfType(type: string, isText: boolean): OpenApi {
  const [, item, entry] = /^Array<(.*)>$|^\{ \[key: string\]: (.*); \}$/.exec(type) ?? [];
  if (item) return { type: 'array', items: schemaOfType(item, isText) };
  if (entry) return { type: 'object', additionalProperties: schemaOfType(entry, isText) };
  if (type === 'string') return { type: isText ? 'string' : 'scalar' };
  if (type === 'number') return { type: 'integer' };
  return type === 'boolean' ? { type } : (builtInSchema(type) ?? {});
}

const rules = new Map<string, (variables: object) => unknown>();
const compile = (rule: string): ((variables: object) => unknown) =>
  getOrCreate(rules, rule, () => new Environment({ unlistedVariablesAreDyn: true }).parse(rule));

/** The CEL rules and list keys of one of our CRDs that a parsed value breaks. `old` is the stored value, if any. */
export function* ruleErrors(
  schema: OpenApi,
  value: unknown,
  old: unknown,
  path: Path,
): Generator<FieldError, void, void> {
  if (value === undefined) return;
  const broken = (message: string): FieldError => ({ path: formatPath(path), message });
  for (const { rule, message } of schema['x-kubernetes-validations'] ?? []) {
    if (old === undefined && rule.includes('oldSelf')) continue;
    if (!compile(rule)({ self: value, oldSelf: old })) yield broken(message);
  }
  if (Array.isArray(value)) {
    const keys = schema['x-kubernetes-list-map-keys'];
    const names = keys ? value.map((item) => keys.map((key) => getIn(item, [key])).join('/')) : [];
    const repeated = names.find((name, index) => names.indexOf(name) < index);
    if (repeated !== undefined) yield broken(`lists ${repeated} twice`);
    for (const [index, item] of value.entries())
      yield* ruleErrors(schema.items ?? {}, item, undefined, [...path, index]);
  } else if (isRecord(value)) {
    const { maxProperties = Infinity, properties = {} } = schema;
    if (Object.keys(value).length > maxProperties) yield broken(`must not have more than ${maxProperties} entries`);
    for (const [key, field] of Object.entries(properties))
      yield* ruleErrors(field, value[key], getIn(old, [key]), [...path, key]);
  }
}
