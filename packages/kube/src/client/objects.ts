export interface ResourceType {
  apiVersion: string;
  kind: string;
  plural: string;
  namespaced: boolean;
}

export interface ObjectRef {
  namespace?: string | undefined;
  name: string;
}

export interface ObjectMeta extends ObjectRef {
  uid?: string;
  resourceVersion?: string;
  generation?: number;
  creationTimestamp?: string;
  deletionTimestamp?: string;
  deletionGracePeriodSeconds?: number;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  finalizers?: string[];
  ownerReferences?: { apiVersion: string; kind: string; name: string; uid: string; controller?: boolean }[];
  [field: string]: unknown;
}

export interface KubeObject {
  apiVersion: string;
  kind: string;
  metadata: ObjectMeta;
}

/** For a kind whose plural is regular. */
export function resourceType(apiVersion: string, kind: string, { namespaced = false } = {}): ResourceType {
  return { apiVersion, kind, plural: `${kind.toLowerCase()}s`, namespaced };
}

export function keyOf({ namespace, name }: ObjectRef): string {
  return namespace ? `${namespace}/${name}` : name;
}

export function versionIn(object: KubeObject): string {
  return object.metadata.resourceVersion ?? '';
}

/** Resource versions of one resource are decimal numbers of any length, with no leading zero. */
export function isLater(version: string, than: string): boolean {
  return version.length === than.length ? version > than : version.length > than.length;
}

export function pathOf(type: ResourceType, { namespace, name }: Partial<ObjectRef> = {}, subresource?: string): string {
  let path = `/${type.apiVersion.includes('/') ? 'apis' : 'api'}/${type.apiVersion}`;
  if (type.namespaced && namespace) path += `/namespaces/${segment(namespace)}`;
  path += `/${type.plural}`;
  if (name !== undefined) path += `/${segment(name)}`;
  return subresource ? `${path}/${subresource}` : path;
}

function segment(name: string): string {
  // These three cannot be escaped, and would turn a request for one object into one for its collection.
  if (name === '' || name === '.' || name === '..') throw new RangeError(`"${name}" is not the name of an object.`);
  return encodeURIComponent(name);
}
