// Whether a cluster serves a manifest's apiVersion and kind.
import { groupOf, misspeltFrom, type FieldError, type KubeObject } from '@sluice/api';
import { typeKey } from '@sluice/core/internal';
import { didYouMean } from './finding.ts';
import { builtInSchema, type OpenApi } from './open-api.ts';

export type Type = Pick<KubeObject, 'apiVersion' | 'kind'>;

const OUR_GROUPS = ['kueue.x-k8s.io', 'sluice.dev'];
/** Kubernetes' own groups whose kinds are jobs or bear on them. */
const BUILT_IN = new Set(['v1', 'apps/v1', 'batch/v1', 'node.k8s.io/v1', 'resource.k8s.io/v1', 'scheduling.k8s.io/v1']);
const ONLY_V1 = ['', 'apps', 'batch'];

export const isOurs = ({ apiVersion }: Type): boolean => OUR_GROUPS.includes(groupOf(apiVersion));

export const builtInSchemaOf = ({ apiVersion, kind }: Type): OpenApi | undefined =>
  BUILT_IN.has(apiVersion)
    ? (builtInSchema(`V1${kind}`) ?? builtInSchema(`${apiVersion === 'v1' ? 'Core' : 'Resource'}V1${kind}`))
    : undefined;

/** Why the type cannot be right. `known` are those that Sluice reads. Another may be anyone's custom resource. */
export function typeError(type: Type, known: readonly Type[]): FieldError | undefined {
  if (known.some((each) => typeKey(each) === typeKey(type))) return undefined;
  const { apiVersion, kind } = type;
  const group = groupOf(apiVersion);
  const inGroup = known.filter((each) => groupOf(each.apiVersion) === group);
  const wrongVersion = (message: string): FieldError => ({ path: 'apiVersion', message });

  const sibling = inGroup.find((each) => each.kind === kind);
  if (sibling && apiVersion === 'kueue.x-k8s.io/v1beta1')
    return wrongVersion(`${apiVersion} is not served. "sluice convert" rewrites it as ${sibling.apiVersion}`);
  // Clusters still serve the beta versions of the kinds for devices.
  if (sibling && group === 'resource.k8s.io') return undefined;
  if (sibling) {
    const fact = isOurs(type) || ONLY_V1.includes(group) ? 'is not served' : 'is not a version that Sluice reads';
    return wrongVersion(`${apiVersion} ${fact}${group ? '' : ` for a ${kind}`}. Use ${sibling.apiVersion}`);
  }

  // A custom resource's group has a dot, so a group without one is Kubernetes' own or nobody's.
  const isNear = (other: string): boolean =>
    !group.includes('.') ||
    misspeltFrom(group, [other]) !== undefined ||
    (OUR_GROUPS.includes(other) && /kueue|sluice/i.test(group));
  const meant = known.find((each) => each.kind === kind && isNear(groupOf(each.apiVersion)));
  if (meant && isOurs(type)) return wrongVersion(`${apiVersion} has no kind ${kind}. Use ${meant.apiVersion}`);
  if (meant) {
    const served = group.includes('.') ? group : `a ${kind} in ${apiVersion}`;
    return wrongVersion(`no cluster serves ${served}. Use ${meant.apiVersion}`);
  }
  if (misspeltFrom(group, OUR_GROUPS))
    return wrongVersion(`no cluster serves ${group}${didYouMean(group, OUR_GROUPS)}`);

  const kinds = inGroup.map((each) => each.kind);
  const isClosed = isOurs(type) || (BUILT_IN.has(apiVersion) && !builtInSchemaOf(type));
  if (isClosed || kinds.some((each) => each.toLowerCase() === kind.toLowerCase()))
    return { path: 'kind', message: `${apiVersion} has no kind ${kind}${didYouMean(kind, kinds)}` };
  if (ONLY_V1.includes(group) && !BUILT_IN.has(apiVersion)) return wrongVersion(`${apiVersion} is not served`);
  return undefined;
}
