// Under concurrent admission a job's Workload, the parent, owns one variant for each flavor that it could run on.
import { isTrue } from '../kubernetes/conditions.ts';
import { API_VERSION } from './header.ts';
import { Keys } from './keys.ts';
import type { Workload } from './workload.ts';

/** The condition of a variant whose admission its parent has taken over. The quota is then the parent's. */
export const HANDED_OVER = 'HandedOver';

export const isHandedOver = (workload: Workload): boolean => isTrue(workload, HANDED_OVER);

export interface Variant {
  /** The key of its parent. */
  readonly parent: string;
  /** Undefined once a deletion has orphaned it. */
  readonly parentUid: string | undefined;
  readonly flavor: string;
}

/** Undefined for a Workload that is no variant. */
export function variantOf({ metadata }: Workload): Variant | undefined {
  const flavor = metadata.annotations?.[Keys.allowedResourceFlavors];
  if (flavor === undefined) return undefined;
  const owner = metadata.ownerReferences?.find(
    ({ apiVersion, kind }) => kind === 'Workload' && apiVersion === API_VERSION,
  );
  const name = owner?.name ?? metadata.annotations?.[Keys.variantOf];
  return name === undefined ? undefined : { parent: `${metadata.namespace}/${name}`, parentUid: owner?.uid, flavor };
}
