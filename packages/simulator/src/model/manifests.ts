// Applies manifests without a cluster: the API server's defaults, the webhooks, and a Workload for each job.
import { defined, admissionRules, formatPath, fieldErrorsOf, timestamp } from '@sluice/api';
import type { KubeObject, FieldError, Workload } from '@sluice/api';
import { getIn, queueNameOf, setIn } from '@sluice/core';
import { NO_PODS, ancestryOf, defaultJob, validateJob, reconcileJobs, scopeOf, typeKey } from '@sluice/core/internal';
import { MemoryLookup, type Adapter, type JobContext, type Kind, type Reference } from '@sluice/core/internal';
import { isWorkload, knownKindOf, lastOfEach, namespaceNamed, type ClusterState } from './state.ts';

export interface Manifest {
  /** The file that it came from, for messages. */
  readonly source: string;
  readonly object: KubeObject;
}

export interface Rejection extends Manifest {
  readonly refusals: readonly FieldError[];
}

/** A job or a bare Workload, with the Workloads that would be queued for it. */
export interface Submission {
  readonly job: KubeObject;
  readonly workloads: readonly Workload[];
  /** Why it has no Workload. */
  readonly problem?: string;
  /** Whether the problem is a fault of the job, which then never runs. */
  readonly isInvalid?: boolean;
}

export interface AppliedManifests {
  /** Queues, flavors and every other object that is not a job, as they would be stored. */
  readonly settings: readonly KubeObject[];
  readonly submissions: readonly Submission[];
  readonly rejections: readonly Rejection[];
}

export interface ManifestOptions {
  readonly adapters: readonly Adapter[];
  /** The default for objects without a namespace. */
  readonly namespace?: string;
}

/** The objects that are queued together: one job, or the Pods of a Pod group. */
type Group = [KubeObject, ...KubeObject[]];

/** Objects for webhooks and adapters to look up. Every namespace is taken to exist. */
class Catalog extends MemoryLookup {
  override confirm(reference: Reference, namespace?: string): KubeObject | undefined {
    const found = super.confirm(reference, namespace);
    return found ?? (reference.kind === 'Namespace' ? namespaceNamed(reference.name) : undefined);
  }
}

type Context = JobContext & { readonly cluster: Catalog };

/** Treats manifests as that cluster would on `kubectl apply`, except that jobs come after all other objects. */
export function takeIn(
  manifests: readonly Manifest[],
  state: ClusterState,
  options: ManifestOptions,
): AppliedManifests {
  const { configuration, now } = state;
  const adapters = [...options.adapters, ...options.adapters.flatMap(({ requires = [] }) => requires)];
  // Adapters look Workloads up by their owners, and a new job owns none.
  const catalog = new Catalog(state.objects.filter((object) => !isWorkload(object)));
  const ancestry = ancestryOf(options.adapters, configuration.integrations.externalFrameworks ?? [], []);
  const context: Context = { cluster: catalog, configuration, ancestry, now };
  const adapterOf = (object: KubeObject): Adapter | undefined =>
    getIn(object, ['spec', 'nodeName']) ? undefined : adapters.find(({ kind }) => typeKey(kind) === typeKey(object));
  const kindOf = (object: KubeObject): Kind | undefined =>
    adapterOf(object)?.kind ??
    knownKindOf(object) ??
    adapters.flatMap(({ reads = [] }) => reads).find((kind) => typeKey(kind) === typeKey(object));
  const isJob = (object: KubeObject): boolean => isWorkload(object) || adapterOf(object) !== undefined;

  const [settings, jobs, rejections]: [KubeObject[], KubeObject[], Rejection[]] = [[], [], []];
  const ordered = manifests.toSorted((a, b) => Number(isJob(a.object)) - Number(isJob(b.object)));
  for (const [index, { source, object: manifest }] of ordered.entries()) {
    const kind = kindOf(manifest);
    const object = withServerFields(manifest, kind, index, options.namespace ?? 'default', context);
    const adapter = adapterOf(object);
    const result = adapter ? admitJob(adapter, object, context) : admitSetting(kind, object, context);
    if (Array.isArray(result)) rejections.push({ source, object, refusals: result });
    else (isJob(result) ? jobs : settings).push(result);
    if (!Array.isArray(result) && !isWorkload(result)) catalog.set(result);
  }

  const groups = Map.groupBy(lastOfEach(jobs), (job) => {
    const group = adapterOf(job)?.groupOf?.(job);
    return group === undefined ? job : `${job.metadata.namespace}/${group}`;
  });
  const submissions = ([...groups.values()] as Group[]).map((group): Submission => {
    const [job] = group;
    if (isWorkload(job)) return { job, workloads: [job] };
    return submit(defined(adapterOf(job), 'A job has no adapter'), group, context);
  });
  const unhandled = lastOfEach(settings.filter((object) => !kindOf(object) && queueNameOf(object)));
  const leftOut = unhandled.map((job) => ({ job, workloads: [], problem: NO_ADAPTER }));
  return { settings, submissions: [...submissions, ...leftOut], rejections };
}

/** Sets the fields that the API server would. UIDs ascend, so objects created in one second keep the files' order. */
function withServerFields(
  manifest: KubeObject,
  kind: Kind | undefined,
  index: number,
  defaultNamespace: string,
  { now, cluster }: Context,
): KubeObject {
  const { name, generateName = '', namespace } = manifest.metadata;
  const identity = {
    name: name || `${generateName}${index}`,
    namespace: kind?.namespaced === false ? undefined : (namespace ?? defaultNamespace),
  };
  const old = cluster.latest<KubeObject>({ ...manifest, metadata: identity });
  const { uid = `new-${String(index).padStart(9, '0')}`, creationTimestamp = timestamp(now) } = (old ?? manifest)
    .metadata;
  const labels =
    manifest.kind === 'Namespace'
      ? { ...manifest.metadata.labels, 'kubernetes.io/metadata.name': name }
      : manifest.metadata.labels;
  const object = { ...manifest, metadata: { ...manifest.metadata, ...identity, labels, uid, creationTimestamp } };
  return old ? setIn(object, ['status'], getIn(old, ['status'])) : object;
}

function admitSetting(kind: Kind | undefined, object: KubeObject, context: Context): KubeObject | FieldError[] {
  const { featureGates } = context.configuration;
  const isOurs = /^(kueue\.x-k8s\.io|sluice\.dev)\//.test(object.apiVersion);
  if (!kind) return isOurs ? [{ path: 'kind', message: `${object.apiVersion} has no such kind` }] : object;
  const parsed = kind.schema.safeParse(object, {
    error: ({ input }) => (input === undefined ? 'must be set' : undefined),
  });
  if (parsed.error) return fieldErrorsOf(parsed.error);
  const rule = admissionRules.find(({ type }) => typeKey(type) === typeKey(kind));
  const refusals = [
    ...(isOurs ? unknownFields(setIn(object, ['status'], undefined), parsed.data, []) : []),
    ...(rule?.refusals(object, context.cluster.latest(object), { byManager: true, featureGates }) ?? []),
  ];
  return refusals.length > 0 ? refusals : parsed.data;
}

/** The fields that parsing dropped. kubectl refuses these, and a misspelt limit must not pass for no limit. */
function unknownFields(given: unknown, kept: unknown, path: readonly PropertyKey[]): FieldError[] {
  if (given !== undefined && kept === undefined) return [{ path: formatPath(path), message: 'unknown field' }];
  if (typeof given !== 'object' || given === null || given === kept) return [];
  return Object.entries(given).flatMap(([key, value]) =>
    unknownFields(value, (kept as Record<string, unknown>)[key], [...path, Array.isArray(given) ? Number(key) : key]),
  );
}

function admitJob(adapter: Adapter, object: KubeObject, context: JobContext): KubeObject | FieldError[] {
  const parsed = adapter.kind.schema.safeParse(object);
  if (parsed.error) return fieldErrorsOf(parsed.error);
  const job = defaultJob(adapter, parsed.data, context);
  const refusals = validateJob(adapter, job, undefined, context);
  return refusals.length > 0 ? refusals : job;
}

function submit(adapter: Adapter, jobs: Group, context: JobContext): Submission {
  const [job] = jobs;
  const { effects, warnings = [] } = reconcileJobs(adapter, jobs, { ...context, pods: NO_PODS });
  const { uid, creationTimestamp } = job.metadata;
  const workloads = effects
    .flatMap(({ verb, object }) => (verb === 'create' && isWorkload(object) ? object : []))
    .map((workload, index) => ({
      ...workload,
      metadata: { ...workload.metadata, uid: `${uid}-${index}`, creationTimestamp },
    }));
  if (workloads.length > 0) return { job, workloads };
  if (warnings.length > 0)
    return { job, workloads, problem: warnings.map(({ message }) => message).join('; '), isInvalid: true };
  return { job, workloads, problem: scopeOf(adapter, job, context).is === 'managed' ? PODS_FIRST : UNMANAGED };
}

const UNMANAGED = 'It names no queue or is out of scope, so it would start at once';
const NO_ADAPTER = 'No adapter for its kind is loaded, so it is left out';
const PODS_FIRST = 'It is queued through its Pods, and those do not all exist yet';
