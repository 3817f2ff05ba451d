import type { CallOptions, Client, DeleteOptions } from '../client/client.ts';
import type { KubeObject, ObjectRef, ResourceType } from '../client/objects.ts';
import type { ApiError } from '../client/transport.ts';

/** In order of urgency: stops and starts; admissions; status and waiting reasons. */
export type WriteLane = 'act' | 'admit' | 'report';

export interface Write extends ObjectRef {
  lane: WriteLane;
  /** `apply` is a forced server-side apply, and `patch` a JSON merge patch. */
  verb: 'create' | 'apply' | 'patch' | 'delete';
  type: ResourceType;
  subresource?: 'status';
  /** The queue adds the type, name and version. For a delete, this holds its options, if any. */
  body?: object;
  fieldManager: string;
  /** The version from which the write was computed. The server refuses it at any other. */
  resourceVersion?: string;
  /** Called when it is first sent. */
  onSent?(): void;
  /** Called once it can no longer be stored, when the cache has what is known of its object. */
  onSettled?(): void;
  /** Called after `acknowledge`. It is not called if the response was lost. After a delete it gets only the name. */
  onStored?(object: KubeObject): void;
  /** Called once if the write is invalid or forbidden, and certain not to have been stored. */
  onRefused?(error: ApiError): void;
  /** Called once if the server has another version of the object than the cache, or no place for it. */
  onConflict?(error: ApiError): void;
}

export interface WritePlan {
  /** Independent of each other: any of them may be stored without the rest, in any order. */
  writes: readonly Write[];
  /** When to plan again even if nothing changes, in milliseconds since the epoch. */
  wakeAt?: number;
}

export function targetOf({ type, namespace = '', name }: Pick<Write, 'type' | 'namespace' | 'name'>): string {
  return `${type.apiVersion}/${type.plural}/${namespace}/${name}`;
}

/** Equal for writes that ask the same of the same cached version. Timestamps differ from plan to plan, and do not count. */
export function fingerprintOf(write: Write, cachedVersion: string | undefined): string {
  const { verb, subresource, fieldManager, resourceVersion, body } = write;
  const text = JSON.stringify([targetOf(write), verb, subresource, fieldManager, resourceVersion, cachedVersion, body]);
  return text.replaceAll(/"\d{4}-\d\d-\d\dT[\d:.]+Z"/g, '');
}

export async function send(client: Client, write: Write, call: CallOptions): Promise<KubeObject> {
  const { verb, type, namespace, name, subresource, fieldManager, resourceVersion } = write;
  const body: { metadata?: object } & DeleteOptions = write.body ?? {};
  const options = { ...call, subresource, fieldManager, fieldValidation: 'Ignore' } as const;
  const ref = { namespace, name };
  switch (verb) {
    case 'create':
      return client.create(type, { ...body, metadata: { ...body.metadata, ...ref } }, options);
    case 'apply':
      return client.apply(type, { ...body, metadata: { ...body.metadata, ...ref, resourceVersion } }, options);
    case 'patch':
      return client.patch(type, ref, { ...body, metadata: { ...body.metadata, resourceVersion } }, options);
    case 'delete':
      await client.delete(type, ref, { ...body, ...call, preconditions: { ...body.preconditions, resourceVersion } });
      return { apiVersion: type.apiVersion, kind: type.kind, metadata: ref };
  }
}
