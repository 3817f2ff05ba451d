// What every set of gated Pods under one Workload has in common, whoever makes the Pods.
import { isTrue, type Pod, type Workload } from '@sluice/api';
import {
  activeUntil,
  podRequests,
  update,
  warning,
  type Context,
  type Notice,
  type Placement,
  type Unit,
} from '@sluice/core';
import { hasEnded, hasSucceeded, isDeleted, isGated, isHeld } from './pod.ts';
import { forEachPod, started, terminate } from './steps.ts';

export interface Gang {
  readonly pods: readonly Pod[];
  /** Those that run or may yet run, with the first to be started first. */
  readonly live: readonly Pod[];
  readonly total: number;
  readonly workload: Workload | undefined;
  roleOf(pod: Pod): string;
  /** What else a Pod gets in the write that starts it. */
  prepare?(pod: Pod): Pod;
}

/** A role is only an annotation, so a Pod can claim one that is smaller than it is. */
function exceedsRole(pod: Pod, role: string, workload: Workload | undefined): Notice | undefined {
  const template = workload?.spec.podSets.find(({ name }) => name === role)?.template;
  if (!template?.spec) return undefined;
  const granted = podRequests(template.spec);
  const [resource] = [...podRequests(pod.spec)].find(([name, amount]) => amount > (granted.get(name) ?? 0n)) ?? [];
  if (!resource) return undefined;
  return warning(pod, 'PodExceedsRoleRequests', `It stays gated: it requests more ${resource} than its role ${role}`);
}

export type GangBehaviour = Pick<
  Unit,
  'startsHere' | 'held' | 'active' | 'terminating' | 'ready' | 'wakeAt' | 'warnings' | 'start' | 'stop'
>;

export function gangBehaviour(gang: Gang, context: Context): GangBehaviour {
  const { pods, live, workload } = gang;
  const { configuration, now } = context;
  const lastEnd = pods.reduce((last, pod) => Math.max(last, activeUntil(pod, configuration)), 0);
  const waiting = live.filter((pod) => isGated(pod) && !hasEnded(pod) && !isDeleted(pod));
  const oversized = configuration.featureGates.PodIntegrationVerifyRoleRequests
    ? waiting.flatMap((pod) => exceedsRole(pod, gang.roleOf(pod), workload) ?? [])
    : [];

  function startable({ name, count }: Placement): Pod[] {
    const refused = new Set(oversized.map(({ about }) => about));
    const room = count - live.filter((pod) => !isGated(pod) && gang.roleOf(pod) === name).length;
    return waiting.filter((pod) => gang.roleOf(pod) === name && !refused.has(pod)).slice(0, Math.max(0, room));
  }

  const isReady = (pod: Pod): boolean => hasSucceeded(pod) || isTrue(pod, 'Ready');
  return {
    startsHere: true,
    held: pods.every(isHeld),
    active: lastEnd > now,
    terminating: false,
    wakeAt: lastEnd > now && lastEnd < Infinity ? lastEnd : undefined,
    ready: live.filter(isReady).length >= gang.total,
    warnings: isTrue(workload, 'Admitted') ? oversized : [],
    start: (placements) =>
      placements.flatMap((placement) =>
        forEachPod(startable(placement), (pod) => update(pod, started(gang.prepare?.(pod) ?? pod, placement))),
      ),
    stop: (stop) => forEachPod(pods, (pod) => (isHeld(pod) ? [] : terminate(pod, stop, now))),
  };
}
