import { kinds, matchesSelector, type KubeObject } from '@sluice/api';
import { typeKey, type Context, type Reference } from '../../base/lookup.ts';
import { controllerOf } from '../../base/metadata.ts';
import type { Adapter } from '../../sdk/contract.ts';
import { queueNameOf } from '../../sdk/naming.ts';

type Typed = Pick<Reference, 'apiVersion' | 'kind'>;

/** The kinds that can own a job, by `typeKey`. A job runs on a `queued` owner's quota; `passed` ones are skipped. */
export type Ancestry = ReadonlyMap<string, 'queued' | 'passed'>;

export interface JobContext extends Context {
  readonly ancestry: Ancestry;
}

/** Reads `Kind.version.group`. */
export function parseTypeName(entry: string): Typed {
  const [kind = '', version = '', ...group] = entry.split('.');
  return { kind, apiVersion: group.length > 0 ? `${group.join('.')}/${version}` : version };
}

/** `external` entries are type names; `passed` are kinds that may stand between a job and its ancestor. */
export function ancestryOf(
  enabled: readonly Adapter[],
  external: readonly string[],
  passed: readonly Typed[],
): Ancestry {
  const queued = [...enabled.map(({ kind }) => kind), ...external.map(parseTypeName)];
  return new Map([
    ...passed.map((type) => [typeKey(type), 'passed'] as const),
    ...queued.map((type) => [typeKey(type), 'queued'] as const),
  ]);
}

/** Who decides when a job runs. */
export type Scope =
  | { readonly is: 'managed' }
  | { readonly is: 'unmanaged' }
  | { readonly is: 'child'; readonly ancestor: KubeObject; readonly isCleanup: boolean }
  | { readonly is: 'untraceable'; readonly reason: 'JobNestingTooDeep' | 'OwnerNotFound'; readonly message: string };

const MAX_ANCESTORS = 10;

export function inManagedNamespace({ metadata }: KubeObject, { cluster, configuration }: Context): boolean {
  const { apiVersion, kind } = kinds.Namespace;
  const namespace = cluster.confirm({ apiVersion, kind, name: metadata.namespace ?? '' });
  return !!namespace && matchesSelector(configuration.managedJobsNamespaceSelector, namespace.metadata.labels ?? {});
}

const asksForQueue = (object: KubeObject, { configuration }: Context): boolean =>
  configuration.manageJobsWithoutQueueName || queueNameOf(object) !== undefined;

export function scopeOf<T extends KubeObject>(adapter: Adapter<T>, job: T, context: JobContext): Scope {
  const overruled = adapter.manages?.(job);
  if (overruled === false || !inManagedNamespace(job, context)) return { is: 'unmanaged' };
  if (overruled) return { is: 'managed' };
  return ancestorScopeOf(job, context) ?? { is: asksForQueue(job, context) ? 'managed' : 'unmanaged' };
}

/** An operator makes such a child to clean up after its owner, whose deletion waits for it. */
const isMadeDuringDeletion = ({ metadata }: KubeObject, { metadata: { deletionTimestamp } }: KubeObject): boolean =>
  deletionTimestamp !== undefined && !(Date.parse(metadata.creationTimestamp ?? '') < Date.parse(deletionTimestamp));

/** The scope that its owners give a job, if any of them is queued or cannot be traced. */
export function ancestorScopeOf(job: KubeObject, context: JobContext): Scope | undefined {
  let ancestor: KubeObject | undefined;
  let [child, owner, isCleanup] = [job, controllerOf(job), false];
  for (let depth = 1; owner && context.ancestry.has(typeKey(owner)); depth++) {
    if (depth > MAX_ANCESTORS) {
      const message = `its owners form a cycle, or are nested more than ${MAX_ANCESTORS} deep`;
      return { is: 'untraceable', reason: 'JobNestingTooDeep', message };
    }
    const parent = context.cluster.confirm(owner, job.metadata.namespace);
    if (!parent && isCleanup) break;
    if (!parent) {
      const message = `its owner ${owner.kind} ${owner.name} is missing`;
      return { is: 'untraceable', reason: 'OwnerNotFound', message };
    }
    // An object that only has the owner's name lends the job no quota.
    if (parent.metadata.uid !== owner.uid) break;
    if (context.ancestry.get(typeKey(owner)) === 'queued' && asksForQueue(parent, context)) ancestor = parent;
    isCleanup ||= isMadeDuringDeletion(child, parent);
    [child, owner] = [parent, controllerOf(parent)];
  }
  return ancestor && { is: 'child', ancestor, isCleanup };
}
