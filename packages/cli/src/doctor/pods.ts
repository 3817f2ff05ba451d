// Checks for Pods that hold quota after an eviction or after their job has finished, and for uncharged containers.
import {
  firstFew,
  transitionTime,
  Keys,
  PODS_REMAINING,
  PodSet,
  defined,
  holdsQuota,
  isTrue,
  keyOf,
  remainingPodsOf,
  type Container,
  type Pod,
  type PodSpec,
  type Workload,
} from '@sluice/api';
import { byWorkloadLink, controllerOf, injectedContainers, podRequests, workloadLinksOf } from '@sluice/core/internal';
import { kubectlName, whyPodIsStuck } from '@sluice/simulator';
import { count } from '../terminal/text.ts';
import { error, warning, type Finding } from './finding.ts';

type Pages<T> = AsyncIterable<{ items: T[] }>;

/** A kubelet has killed a Pod, and said so, this long after its `deletionTimestamp`. */
const KILLED_MS = 10_000;
/** An operator has deleted the Pods of a stopped job by then, and most grace periods are over. */
const STOPPED_MS = 300_000;
/** An autoscaler has added nodes by then. */
const STARTED_MS = 600_000;

interface ReservedWorkload {
  readonly workload: Workload;
  /** Empty if they cannot be parsed: the API server does not validate their templates. */
  readonly podSets: readonly PodSet[];
  /** The names of the Pods that remain after the Workload was evicted or finished. */
  readonly remaining: string[];
  hasLatePod: boolean;
  readonly injected: Set<string>;
  /** Why its first Pod that cannot start does not. */
  stuck?: string;
}

export async function checkPods(workloads: Pages<Workload>, pods: Pages<Pod>, now: number): Promise<Finding[]> {
  const reserved = new Map<string, ReservedWorkload>();
  for await (const { items } of workloads) {
    for (const workload of items.filter((each) => each.spec && holdsQuota(each))) {
      const podSets = PodSet.array().safeParse(workload.spec.podSets).data ?? [];
      const owner: ReservedWorkload = { workload, podSets, remaining: [], hasLatePod: false, injected: new Set() };
      for (const link of workloadLinksOf(workload)) reserved.set(link, owner);
    }
  }
  const overdue: string[] = [];
  for await (const { items } of pods) {
    for (const pod of items) {
      const owner = reserved.get(byWorkloadLink(pod)[0] ?? '');
      const isLate = now - Date.parse(pod.metadata.deletionTimestamp ?? '') > KILLED_MS;
      if (!owner && isLate && pod.metadata.annotations?.[Keys.workload]) overdue.push(keyOf(pod));
      if (!owner || pod.spec.schedulingGates?.length) continue;
      if (remainingPodsOf(owner.workload)) owner.remaining.push(pod.metadata.name);
      else owner.stuck ??= whyPodIsStuck(pod)?.message;
      owner.hasLatePod ||= isLate;
      for (const name of injectedInto(pod, owner.podSets)) owner.injected.add(name);
    }
  }
  const all = [...new Set(reserved.values())];
  return [
    ...stuckFindings(all, now),
    ...injectionFindings(all),
    ...overdueFindings(overdue),
    ...all.flatMap((owner) => remainingPodsFinding(owner, now) ?? []),
  ];
}

function stuckFindings(reserved: readonly ReservedWorkload[], now: number): Finding[] {
  const affected = reserved.filter(({ stuck, workload }) => stuck && isTrue(workload, 'Admitted'));
  return Array.from(
    Map.groupBy(affected, ({ stuck }) => stuck),
    ([cause, alike]) => {
      const workloads = alike.map(({ workload }) => workload);
      const hasLasted = workloads.some((workload) => now - transitionTime(workload, 'Admitted') > STARTED_MS);
      return (hasLasted ? error : warning)(
        `${count(workloads.length, 'Workload')} (${firstFew(workloads.map(keyOf))}) admitted, with Pods that cannot start: ${cause?.replace(/\.$/, '')}.`,
        'Quota is held meanwhile. Correct what the message names. If nodes lack room, add some, lower the quota, or give the flavor a topology.',
      );
    },
  );
}

function overdueFindings(keys: readonly string[]): Finding[] {
  const problem = `${count(keys.length, 'Pod')} (${firstFew(keys)}) slow to stop, after the release of quota.`;
  return keys.length > 0 ? [warning(problem, 'Check their finalizers, and whether their nodes are up.')] : [];
}

function remainingPodsFinding({ workload, remaining, hasLatePod }: ReservedWorkload, now: number): Finding | undefined {
  if (remaining.length === 0) return undefined;
  const { namespace, name } = workload.metadata;
  const job = kubectlName(controllerOf(workload) ?? { kind: 'Workload', name });
  const pods = `${count(remaining.length, 'Pod')} (${firstFew(remaining)}) of ${job} in ${namespace}`;
  const { clusterQueue } = defined(workload.status?.admission, 'A Workload holds quota without an admission');
  const held = `Quota of ClusterQueue ${clusterQueue} is held for ${pods}`;
  if (remainingPodsOf(workload) === 'LeftOver') {
    return warning(
      `${held}, left over after it finished.`,
      `Delete the Pods, or the job with "kubectl delete ${job} -n ${namespace}". Have its operator clean up, as with runPolicy.cleanPodPolicy: Running.`,
    );
  }
  if (!hasLatePod && now - transitionTime(workload, PODS_REMAINING) <= STOPPED_MS) return undefined;
  return warning(
    `${held}, slow to stop.`,
    "If they are Terminating, check their grace period, their finalizers and their nodes. If not, check that the job's operator runs.",
  );
}

/** The containers of a Pod that its Workload's template lacks. An init container that ends matters only if it raises the cost. */
function injectedInto({ metadata, spec }: Pod, podSets: readonly PodSet[]): string[] {
  const podSet =
    podSets.length === 1 ? podSets[0] : podSets.find(({ name }) => name === metadata.labels?.[Keys.podSet]);
  const template = podSet?.template.spec;
  if (!template) return [];
  const inits = injectedContainers(spec.initContainers, template.initContainers).filter(
    (init) => init.restartPolicy === 'Always' || raisesCost(init, spec),
  );
  return [...inits, ...injectedContainers(spec.containers, template.containers)].map(({ name = '' }) => name);
}

function raisesCost(init: Container, spec: PodSpec): boolean {
  const without = podRequests({ ...spec, initContainers: spec.initContainers?.filter((each) => each !== init) });
  return [...podRequests(spec)].some(([resource, amount]) => amount > (without.get(resource) ?? 0n));
}

/** One webhook injects into many jobs, so Workloads with the same containers share a finding. */
function injectionFindings(reserved: readonly ReservedWorkload[]): Finding[] {
  const affected = reserved.filter(({ injected }) => injected.size > 0);
  return Array.from(
    Map.groupBy(affected, ({ injected }) => firstFew([...injected].sort())),
    ([containers, alike]) =>
      warning(
        `The Pods of ${count(alike.length, 'Workload')} (${firstFew(alike.map(({ workload }) => keyOf(workload)))}) have injected containers (${containers}), which are not charged.`,
        "Put these containers into the job's Pod template, or leave room for them by keeping the quota below what the nodes have.",
      ),
  );
}
