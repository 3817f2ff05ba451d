import { Informer, type ClientContext, type KubeObject, type ObjectRef, type ResourceType } from '@sluice/kube';

/** Follows one object until the signal aborts. `onChange` gets undefined while there is no such object. */
export function watchObject<T extends KubeObject>(
  context: ClientContext & { signal: AbortSignal },
  type: ResourceType,
  ref: ObjectRef,
  onChange: (object: T | undefined) => void,
): Informer {
  const informer: Informer = new Informer({
    ...context,
    type,
    namespace: ref.namespace,
    fieldSelector: `metadata.name=${ref.name.replaceAll(/[\\,=]/g, String.raw`\$&`)}`,
    onChange: (object: T) => onChange(object),
    onDelete: () => onChange(undefined),
    onSynced: () => informer.versionOf(ref) ?? onChange(undefined),
  });
  if (!context.signal.aborted) informer.start();
  context.signal.addEventListener('abort', () => informer.stop());
  return informer;
}
