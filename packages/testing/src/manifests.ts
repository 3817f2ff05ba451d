import { Keys, type KubeObject, type ObjectMeta, type PodTemplate, type ResourceType } from '@sluice/api';
import { withAnnotations } from '@sluice/core';
import { referenceTo } from '@sluice/core/internal';

/** A job called `sample` that asks for the queue `main`. Given `labels` are added to the queue label. */
export function manifest<Fields extends object>(
  { apiVersion, kind }: Pick<ResourceType, 'apiVersion' | 'kind'>,
  fields: Fields,
  metadata: Partial<ObjectMeta> = {},
): KubeObject & Fields {
  const labels = { [Keys.queueName]: 'main', ...metadata.labels };
  return { apiVersion, kind, metadata: { name: 'sample', namespace: 'default', ...metadata, labels }, ...fields };
}

/** A Pod template with one container. */
export function template(requests: Record<string, string> = { cpu: '1' }, name = 'main'): PodTemplate {
  return { spec: { containers: [{ name, image: 'example.com/work:1', resources: { requests } }] } };
}

/** The template as the leader or the workers of a pair that shares one rack. */
export const grouped = (podTemplate: PodTemplate = template()): PodTemplate =>
  withAnnotations(podTemplate, { [Keys.podSetGroupName]: 'pair', [Keys.podSetRequiredTopology]: 'rack' });

/** A Pod as `owner`'s controller makes it of a template. */
export function podOf(owner: KubeObject, name: string, { metadata, spec }: PodTemplate): KubeObject & PodTemplate {
  const ownerReferences = [{ ...referenceTo(owner), controller: true }];
  const { namespace } = owner.metadata;
  return { apiVersion: 'v1', kind: 'Pod', metadata: { ...metadata, name, namespace, ownerReferences }, spec };
}
