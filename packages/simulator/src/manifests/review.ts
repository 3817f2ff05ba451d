// What is wrong with manifests that the cluster would accept, seen together with all other objects.
import {
  Keys,
  findCondition,
  formatPath,
  keyOf,
  kinds,
  withCondition,
  type AdmissionCheck,
  type KubeObject,
} from '@sluice/api';
import { setIn, typeKey, type JobPodSet, type MemoryLookup, type Path } from '@sluice/core/internal';
import { is, lastOfEach, type ClusterState } from '../model/state.ts';
import { noticeOf, podSpecsIn, type Finding, type Notice } from './finding.ts';
import { keyFindings } from './keys.ts';
import { References } from './references.ts';
import { ResourceNames } from './resource-names.ts';

/** A manifest as it would be stored. */
export interface Accepted {
  readonly source: string;
  readonly object: KubeObject;
  /** A job is `scheduled` if it gets Workloads, `indirect` if its Pods or children do, and else `unqueued`. */
  readonly role: 'setting' | 'unrelated' | 'scheduled' | 'indirect' | 'unqueued';
  /** The Pods that a job's adapter counts. */
  readonly podSets?: readonly JobPodSet[];
}

export interface Review {
  readonly notices: Notice[];
  /** The AdmissionChecks whose `Active` condition follows from the manifests, with that condition. */
  readonly checks: AdmissionCheck[];
}

export interface ReviewOptions {
  /** The kinds of which the state may lack objects, such as those that a snapshot does not hold. */
  readonly unread?: readonly string[];
  /** Set where the manifests are to be applied to the state, and do not merely describe one. */
  readonly isChange?: boolean;
}

/** `cluster` holds the state with the accepted objects applied. */
export function review(
  accepted: readonly Accepted[],
  { configuration, objects, now }: ClusterState,
  cluster: MemoryLookup,
  { unread = [], isChange }: ReviewOptions,
): Review {
  const isWhole = objects.some((object) => is(kinds.Namespace)(object) && object.metadata.name === 'kube-system');
  const references = new References(cluster, configuration.featureGates, unread, isWhole);
  const others = objects.filter((object) => object.kind !== 'ClusterQueue' && object.kind !== 'Cohort');
  const queues = [...cluster.all(kinds.ClusterQueue), ...cluster.all(kinds.Cohort)];
  const added = accepted.map(({ object }) => object);
  const resources = new ResourceNames(configuration, objects, [...others, ...lastOfEach([...added, ...queues])]);

  function* findingsOn({ object, role, podSets = [] }: Accepted): Generator<Finding, void, void> {
    if (role === 'unrelated')
      return yield { level: 'note', path: '', message: `Sluice reads no ${object.kind} of ${object.apiVersion}` };
    if (role === 'setting') yield* references.ofSetting(object);
    else yield* references.ofJob(object, role === 'scheduled');
    if (role !== 'setting') yield* keyFindings(object, role !== 'indirect');
    yield* uncountedPods(object, podSets);
    yield* resources.findingsOn(object);
  }

  const notices: Notice[] = [];
  const checks: AdmissionCheck[] = [];
  const setActive = (check: AdmissionCheck, status: 'True' | 'False'): void => {
    const active = { type: 'Active', status, reason: 'Assumed', message: '' };
    checks.push(setIn(check, ['status', 'conditions'], withCondition(check.status?.conditions, active, now)));
  };
  for (const copies of Map.groupBy(accepted, ({ object }) => `${typeKey(object)} ${keyOf(object)}`).values()) {
    const last = copies.at(-1)!;
    const { source, object } = last;
    const findings = [...findingsOn(last)];
    const earlier = copies.slice(0, -1).findLast((copy) => isChange || copy.source === source);
    if (earlier) findings.push({ level: 'warning', path: '', message: `it replaces the one in ${earlier.source}` });
    if (is(kinds.AdmissionCheck)(object)) {
      const { controllerName } = object.spec;
      if (findings.some(({ level }) => level === 'error')) setActive(object, 'False');
      else if (controllerName === Keys.provisioningRequest) setActive(object, 'True');
      else if (!findCondition(object, 'Active')) {
        setActive(object, 'True');
        const message = `it is taken to be active. Its queues admit nothing until ${controllerName} says so`;
        findings.push({ level: 'warning', path: '', message });
      }
    }
    notices.push(...findings.map((finding) => noticeOf(source, object, finding)));
  }
  const configs = new Set(added.filter(is(kinds.ProvisioningRequestConfig)).map(({ metadata }) => metadata.name));
  for (const check of cluster.all(kinds.AdmissionCheck)) {
    const { controllerName, parameters } = check.spec;
    if (controllerName !== Keys.provisioningRequest || !configs.has(parameters?.name ?? '')) continue;
    if ([...references.ofSetting(check)].length === 0) setActive(check, 'True');
  }
  return { notices, checks };
}

/** A role with a misspelt name has a template beside the others, which no adapter counts. */
function uncountedPods(job: KubeObject, podSets: readonly JobPodSet[]): Finding[] {
  const differences = (path: Path): number[] =>
    podSets.map((counted) =>
      counted.path.length === path.length
        ? path.filter((step, index) => step !== counted.path[index]).length
        : Infinity,
    );
  return [...(podSets.length > 0 ? podSpecsIn(job, []) : [])]
    .map(([path]) => path.slice(0, -1))
    .filter((path) => Math.min(...differences(path)) === 1)
    .map((path) => ({
      level: 'warning',
      path: formatPath(path),
      message: 'these Pods are in no pod set, and are not counted',
    }));
}
