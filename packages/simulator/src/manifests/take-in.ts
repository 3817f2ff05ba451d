// Applies manifests without a cluster: the API server's defaults, the webhooks, and a Workload for each job.
import { defined, admissionRules, fieldErrorsOf, kinds, timestamp, USER_ANNOTATION } from '@sluice/api';
import type { KubeObject, FieldError, Workload } from '@sluice/api';
import { getIn, queueNameOf, setIn, withAnnotations } from '@sluice/core';
import {
  NO_PODS,
  ancestryOf,
  defaultJob,
  podSetOf,
  validateJob,
  reconcileJobs,
  scopeOf,
  typeKey,
} from '@sluice/core/internal';
import { MemoryLookup, type Adapter, type JobContext, type Kind, type Reference } from '@sluice/core/internal';
import { crdErrors, fieldErrors, metadataErrors } from './fields.ts';
import type { Notice } from './finding.ts';
import { review, type Accepted, type ReviewOptions } from './review.ts';
import { Types, type TypeOptions } from './types.ts';
import { dependencyResolver } from '../model/dependencies.ts';
import { isWorkload, lastOfEach, namespaceNamed, type ClusterState } from '../model/state.ts';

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
  /** For a job that is queued through its Pods, a Workload like those that they will get. */
  readonly sample?: Workload;
}

export interface AppliedManifests {
  /** Queues, flavors and every other object that is not a job, as they would be stored. */
  readonly settings: readonly KubeObject[];
  readonly submissions: readonly Submission[];
  readonly rejections: readonly Rejection[];
  readonly notices: readonly Notice[];
}

export interface ManifestOptions extends TypeOptions, ReviewOptions {
  /** The default for objects without a namespace. */
  readonly namespace?: string;
  /** Who submits the jobs that state no user. */
  readonly user?: string;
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
  const types = new Types(options, [...state.objects, ...manifests.map(({ object }) => object)]);
  // Adapters look Workloads up by their owners, and a new job owns none.
  const stored = state.objects.filter((object) => !isWorkload(object));
  const [catalog, replaced] = [new Catalog(stored), new MemoryLookup(options.isChange ? stored : [])];
  const ancestry = ancestryOf(options.adapters, configuration.integrations.externalFrameworks ?? [], []);
  const context: Context = { cluster: catalog, configuration, ancestry, now };
  const isJob = (object: KubeObject): boolean => isWorkload(object) || types.adapterOf(object) !== undefined;

  function admit(manifest: KubeObject, index: number): KubeObject | FieldError[] {
    const wrongType = types.errorOf(manifest);
    if (wrongType) return [wrongType];
    const [kind, adapter] = [types.kindOf(manifest), types.adapterOf(manifest)];
    const user = manifest.metadata.annotations?.[USER_ANNOTATION] || options.user;
    const submitted = isJob(manifest) ? withAnnotations(manifest, { [USER_ANNOTATION]: user }) : manifest;
    const object = withServerFields(submitted, kind, index, options.namespace ?? 'default', context);
    const result = adapter ? admitJob(adapter, object, context) : admitSetting(kind, object, context);
    const errors = [
      ...(kind ? metadataErrors(manifest) : []),
      ...fieldErrors(manifest, kind, types.schemaOf(manifest)),
      ...(Array.isArray(result) ? result : crdErrors(result, replaced.latest(result))),
    ];
    return errors.length > 0 ? [...Map.groupBy(errors, ({ path }) => path).values()].map(([first]) => first!) : result;
  }

  const [admitted, rejections]: [Manifest[], Rejection[]] = [[], []];
  const ordered = manifests.toSorted((a, b) => Number(isJob(a.object)) - Number(isJob(b.object)));
  for (const [index, { source, object }] of ordered.entries()) {
    const result = admit(object, index);
    if (Array.isArray(result)) rejections.push({ source, object, refusals: result });
    else admitted.push({ source, object: result });
    if (!Array.isArray(result) && !isWorkload(result)) catalog.set(result);
  }

  const objects = admitted.map(({ object }) => object);
  const groups = Map.groupBy(lastOfEach(objects.filter(isJob)), (job) => {
    const group = types.adapterOf(job)?.groupOf?.(job);
    return group === undefined ? job : `${job.metadata.namespace}/${group}`;
  });
  const roles = new Map<KubeObject, Accepted['role']>();
  const submissions = ([...groups.values()] as Group[]).map((group): Submission => {
    const [job] = group;
    const submission = isWorkload(job)
      ? { job, workloads: [job] }
      : submit(defined(types.adapterOf(job), 'A job has no adapter'), group, context);
    const role =
      submission.problem === UNMANAGED ? 'unqueued' : submission.problem === PODS_FIRST ? 'indirect' : 'scheduled';
    for (const member of group) roles.set(member, role);
    return submission;
  });
  for (const job of lastOfEach(objects.filter((object) => !isJob(object)))) {
    const problem = types.whyNotQueued(job);
    if (problem) submissions.push({ job, workloads: [], problem });
    roles.set(job, problem ? 'indirect' : types.isRead(job) ? 'setting' : 'unrelated');
  }
  const accepted = admitted.map(({ source, object }): Accepted => {
    const role = roles.get(object) ?? 'unrelated';
    const podSets = role === 'scheduled' ? types.adapterOf(object)?.podSets(object, context) : undefined;
    return { source, object, role, podSets };
  });
  const { notices, checks } = review(accepted, state, catalog, options);
  const settings = objects.filter((object) => !isJob(object) && roles.get(object) !== 'indirect');
  const resolve = dependencyResolver([...state.objects, ...submissions.flatMap(({ workloads }) => workloads)]);
  const resolved = submissions.map((each) => ({ ...each, workloads: each.workloads.map(resolve) }));
  return { settings: lastOfEach([...settings, ...checks]), submissions: resolved, rejections, notices };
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
  if (!kind) return object;
  const parsed = kind.schema.safeParse(object, MUST_BE_SET);
  if (parsed.error) return fieldErrorsOf(parsed.error);
  const rule = admissionRules.find(({ type }) => typeKey(type) === typeKey(kind));
  const refusals = rule?.refusals(object, context.cluster.latest(object), { byManager: true, featureGates }) ?? [];
  return refusals.length > 0 ? refusals : parsed.data;
}

function admitJob(adapter: Adapter, object: KubeObject, context: JobContext): KubeObject | FieldError[] {
  const parsed = adapter.kind.schema.safeParse(object, MUST_BE_SET);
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
  const scope = scopeOf(adapter, job, context);
  if (scope.is === 'child') return { job, workloads, problem: `It runs on the quota of its ${scope.ancestor.kind}` };
  if (scope.is === 'managed' && adapter.heldBy === 'suspend') return { job, workloads, problem: NO_NEW_WORKLOAD };
  if (scope.is === 'managed') {
    const { apiVersion, kind, schema } = kinds.Workload;
    const spec = { queueName: queueNameOf(job), podSets: adapter.podSets(job, context)?.map(podSetOf) };
    const metadata = { name: job.metadata.name, namespace: job.metadata.namespace, uid, creationTimestamp };
    return { job, workloads, problem: PODS_FIRST, sample: schema.safeParse({ apiVersion, kind, metadata, spec }).data };
  }
  return { job, workloads, problem: queueNameOf(job) ? OUT_OF_SCOPE : UNMANAGED };
}

const UNMANAGED = 'It names no queue, so it would start at once, outside any quota';
const OUT_OF_SCOPE = 'Sluice does not manage it or its namespace, so it would start at once, outside any quota';
const MUST_BE_SET = { error: ({ input }: { input?: unknown }) => (input === undefined ? 'must be set' : undefined) };
const NO_NEW_WORKLOAD = 'It would get no new Workload, since it has run already or names a prebuilt one';
const PODS_FIRST = 'It is queued through its Pods, and those do not all exist yet';
