// The names by which one object refers to another. The API server checks none of them.
import {
  Keys,
  allKinds,
  formatPath,
  isRecord,
  kinds,
  matchesSelector,
  misspeltFrom,
  type KubeObject,
} from '@sluice/api';
import type { AdmissionCheck, FeatureGates, QueuePolicy, ResourceGroup } from '@sluice/api';
import { getIn, sameJson, type Kind, type MemoryLookup, type Path } from '@sluice/core/internal';
import { is, isWorkload } from '../model/state.ts';
import { didYouMean, mappingsIn, podSpecsIn, type Finding } from './finding.ts';

interface Reference {
  readonly path: Path;
  readonly kind: Kind;
  readonly name: string | undefined;
  /** What follows if there is no such object. */
  readonly so: string;
  /** Set where the object may well be in a cluster, and yet not among the files that describe its queues. */
  readonly isOutside?: true;
}

/** The kind of the parameters of each check that Sluice answers itself. */
const PARAMETERS = new Map<string, Kind>([
  [Keys.provisioningRequest, kinds.ProvisioningRequestConfig],
  [Keys.multiKueue, kinds.MultiKueueConfig],
]);

function* flavorsOf(groups: readonly ResourceGroup[], so: string): Generator<Reference, void, void> {
  for (const [g, { flavors }] of groups.entries()) {
    for (const [f, { name }] of flavors.entries())
      yield { path: ['spec', 'resourceGroups', g, 'flavors', f, 'name'], kind: kinds.ResourceFlavor, name, so };
  }
}

function* referencesOfSetting(object: KubeObject): Generator<Reference, void, void> {
  const at = (kind: Kind, so: string, ...steps: Path): Reference => {
    const path = ['spec', ...steps];
    return { path, kind, name: getIn(object, path) as string | undefined, so };
  };
  const idle = `${object.metadata.name} would admit nothing`;
  if (is(kinds.ClusterQueue)(object)) {
    yield* flavorsOf(object.spec.resourceGroups, idle);
    const path = ['metadata', 'annotations', Keys.preemptionConfigName];
    const name = object.metadata.annotations?.[Keys.preemptionConfigName];
    yield { path, kind: kinds.PreemptionConfig, name, so: 'no rule would add victims' };
    for (const index of object.spec.admissionChecksStrategy?.admissionChecks.keys() ?? [])
      yield at(kinds.AdmissionCheck, idle, 'admissionChecksStrategy', 'admissionChecks', index, 'name');
    const last = ['concurrentAdmissionPolicy', 'migration', 'constraints', 'lastAcceptableFlavorName'];
    yield at(kinds.ResourceFlavor, 'it limits nothing', ...last);
  }
  if (is(kinds.Cohort)(object)) yield* flavorsOf(object.spec.resourceGroups, 'no queue could use that quota');
  if (is(kinds.LocalQueue)(object)) yield at(kinds.ClusterQueue, idle, 'clusterQueue');
  if (is(kinds.ResourceFlavor)(object))
    yield at(kinds.Topology, 'a queue with this flavor would admit nothing', 'topologyName');
  if (is(kinds.QueuePolicy)(object))
    yield at(kinds[object.spec.targetRef.kind], 'the policy would apply to nothing', 'targetRef', 'name');
  if (is(kinds.Reservation)(object)) {
    const so = 'it would set nothing aside';
    yield at(kinds[object.spec.targetRef.kind], so, 'targetRef', 'name');
    yield at(kinds.ResourceFlavor, so, 'flavor');
    for (const index of object.spec.clusterQueues?.keys() ?? [])
      yield at(kinds.ClusterQueue, 'that name would count for nothing', 'clusterQueues', index);
  }
  const parameters = is(kinds.AdmissionCheck)(object) && PARAMETERS.get(object.spec.controllerName);
  if (parameters) yield at(parameters, 'a queue with this check would admit nothing', 'parameters', 'name');
  if (is(kinds.MultiKueueConfig)(object)) {
    for (const index of object.spec.clusters.keys())
      yield at(kinds.MultiKueueCluster, 'no job would go there', 'clusters', index);
  }
  if (is(kinds.CapacityProvider)(object)) {
    for (const index of object.spec.orchestratedFlavors.keys())
      yield at(kinds.ResourceFlavor, 'no queue could use that capacity', 'orchestratedFlavors', index, 'name');
  }
  if (is(kinds.DynamicQuotaOrchestrator)(object)) {
    const so = 'it would set no quota';
    for (const index of object.spec.capacityDiscovery.providers.keys())
      yield at(kinds.CapacityProvider, so, 'capacityDiscovery', 'providers', index, 'name');
    const root = object.spec.capacityDistribution?.subtreeRootQuotaRef;
    if (root) yield at(kinds[root.kind], so, 'capacityDistribution', 'subtreeRootQuotaRef', 'name');
  }
}

/** The scheduler tells of the queue and the class of a job that has Workloads, so those are left out. */
function* referencesOfJob(job: KubeObject, hasOutcome: boolean, gates: FeatureGates): Generator<Reference, void, void> {
  const named = (path: Path, kind: Kind, so: string): Reference => {
    const name = getIn(job, path);
    return { path, kind, name: typeof name === 'string' ? name : undefined, so };
  };
  for (const [path] of hasOutcome ? [] : mappingsIn(job, ['labels'])) {
    yield named([...path, Keys.queueName], kinds.LocalQueue, 'what is queued there could never run');
    yield named([...path, Keys.priorityClass], kinds.WorkloadPriorityClass, 'what names it could never run');
  }
  const priorityClass = isWorkload(job) && job.spec.priorityClassRef;
  if (priorityClass) {
    const kind = priorityClass.kind === 'PriorityClass' ? kinds.PriorityClass : kinds.WorkloadPriorityClass;
    yield { ...named(['spec', 'priorityClassRef', 'name'], kind, 'spec.priority alone counts'), isOutside: true };
  }
  for (const [path, spec] of podSpecsIn(job, [])) {
    const refused = 'its Pods would be refused';
    yield { ...named([...path, 'runtimeClassName'], kinds.RuntimeClass, refused), isOutside: true };
    if (!hasOutcome || job.metadata.labels?.[Keys.priorityClass])
      yield { ...named([...path, 'priorityClassName'], kinds.PriorityClass, refused), isOutside: true };
    const claims = gates.KueueDRAIntegration && Array.isArray(spec.resourceClaims) ? spec.resourceClaims : [];
    for (const index of claims.keys()) {
      const at = [...path, 'resourceClaims', index, 'resourceClaimTemplateName'];
      yield named(at, kinds.ResourceClaimTemplate, 'it could never run');
    }
  }
}

export class References {
  readonly #cluster: MemoryLookup;
  readonly #gates: FeatureGates;
  readonly #unread: readonly string[];
  /** A cohort exists as soon as a member names it. */
  readonly #cohorts: ReadonlySet<string | undefined>;
  /** Whether the objects are those of a whole cluster, and not only files about its queues. */
  readonly #isWhole: boolean;

  /** `cluster` has the change applied. `unread` are the kinds of which it may lack objects. */
  constructor(cluster: MemoryLookup, gates: FeatureGates, unread: readonly string[], isWhole: boolean) {
    [this.#cluster, this.#gates, this.#unread, this.#isWhole] = [cluster, gates, unread, isWhole];
    this.#cohorts = new Set([
      ...cluster.all(kinds.ClusterQueue).map(({ spec }) => spec.cohortName),
      ...cluster.all(kinds.Cohort).flatMap(({ metadata, spec }) => [metadata.name, spec.parentName]),
    ]);
  }

  *ofSetting(object: KubeObject): Generator<Finding, void, void> {
    const gate = allKinds.find((kind) => is(kind)(object))?.gate;
    if (gate && !this.#gates[gate])
      yield { level: 'warning', path: '', message: `it has no effect, since the feature gate ${gate} is off` };
    if (is(kinds.AdmissionCheck)(object)) yield* controllerFindings(object);
    if (is(kinds.LocalQueue)(object) && !object.spec.clusterQueue)
      yield { level: 'error', path: 'spec.clusterQueue', message: 'is not set, so the queue would admit nothing' };
    if (is(kinds.ClusterQueue)(object) && !object.spec.namespaceSelector) {
      const message = 'is not set, so no namespace may use the queue. {} selects all';
      yield { level: 'warning', path: 'spec.namespaceSelector', message };
    }
    if (is(kinds.QueuePolicy)(object)) yield* rivalFindings(object, this.#cluster.all(kinds.QueuePolicy));
    yield* this.#nodeFindings(object);
    yield* this.#missing(object, referencesOfSetting(object));
  }

  ofJob(job: KubeObject, hasOutcome: boolean): Iterable<Finding> {
    return this.#missing(job, referencesOfJob(job, hasOutcome, this.#gates));
  }

  /** Nodes are known only where a flavor has a topology. An autoscaler may yet add some, so these are warnings. */
  *#nodeFindings(object: KubeObject): Generator<Finding, void, void> {
    if (!is(kinds.ResourceFlavor)(object) && !is(kinds.Topology)(object)) return;
    const labels = this.#cluster.all(kinds.Node).map(({ metadata }) => metadata.labels ?? {});
    if (labels.length === 0) return;
    if (object.kind === 'ResourceFlavor') {
      if (labels.some((each) => matchesSelector({ matchLabels: object.spec.nodeLabels }, each))) return;
      return yield { level: 'warning', path: 'spec.nodeLabels', message: 'no node has these labels' };
    }
    const keys = new Set(labels.flatMap((each) => Object.keys(each)));
    for (const [index, { nodeLabel }] of object.spec.levels.entries()) {
      const message = `no node has the label ${nodeLabel}${didYouMean(nodeLabel, keys)}`;
      if (!keys.has(nodeLabel)) yield { level: 'warning', path: `spec.levels[${index}].nodeLabel`, message };
    }
  }

  *#missing({ metadata: { namespace } }: KubeObject, references: Iterable<Reference>): Generator<Finding, void, void> {
    const home = { path: ['metadata', 'namespace'], kind: kinds.Namespace, name: namespace, so: 'it would be refused' };
    for (const reference of [...(this.#isWhole ? [home] : []), ...references] as Reference[]) {
      const { kind, name, so, isOutside } = reference;
      if (!name || (kind === kinds.Cohort && this.#cohorts.has(name))) continue;
      if (this.#cluster.latest({ ...kind, metadata: { name, namespace: kind.namespaced ? namespace : undefined } }))
        continue;
      const path = formatPath(reference.path);
      if (this.#unread.includes(kind.kind) || (isOutside && !this.#isWhole)) {
        yield {
          level: 'warning',
          path,
          message: `whether there is a ${kind.kind} ${name} is not known. If not, ${so}`,
        };
        continue;
      }
      const peers = this.#cluster.all(kind).filter((each) => !kind.namespaced || each.metadata.namespace === namespace);
      const names = kind === kinds.Cohort ? [...this.#cohorts] : peers.map(({ metadata }) => metadata.name);
      // The names of namespaces are not for every user to learn.
      const hint = kind === kinds.Namespace ? '' : didYouMean(name, names.filter(Boolean) as string[]);
      yield { level: 'error', path, message: `there is no ${kind.kind} ${name}, so ${so}${hint}` };
    }
  }
}

function* controllerFindings({ spec: { controllerName, parameters } }: AdmissionCheck): Generator<Finding, void, void> {
  const kind = PARAMETERS.get(controllerName)?.kind;
  const meant = kind ? undefined : misspeltFrom(controllerName, PARAMETERS.keys());
  if (meant) yield { level: 'error', path: 'spec.controllerName', message: `is misspelt. Did you mean ${meant}?` };
  if (kind && (parameters?.kind !== kind || parameters.apiGroup !== 'kueue.x-k8s.io'))
    yield { level: 'error', path: 'spec.parameters', message: `must name a ${kind} of the API group kueue.x-k8s.io` };
}

/** Budgets add to each other, but of any other setting a target has only one. */
function* rivalFindings(policy: QueuePolicy, all: readonly QueuePolicy[]): Generator<Finding, void, void> {
  const paths = Object.entries(policy.spec)
    .filter(([field]) => field !== 'targetRef' && field !== 'budget')
    .flatMap(([field, value]) => (isRecord(value) ? Object.keys(value).map((key) => [field, key]) : [[field]]));
  for (const { metadata, spec } of all) {
    if (metadata.name === policy.metadata.name || !sameJson(spec.targetRef, policy.spec.targetRef)) continue;
    const message = `QueuePolicy ${metadata.name} sets it for the same target, and only the older of the two counts`;
    for (const path of paths.filter((each) => ![spec, policy.spec].some((one) => getIn(one, each) === undefined)))
      yield { level: 'warning', path: formatPath(['spec', ...path]), message };
  }
}
