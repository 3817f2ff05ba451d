import { Keys, MAX_POD_SETS, defined, type Configuration, type Pod } from '@sluice/api';
import type { JobPodSet } from '@sluice/core';
import { compareText, hasAnnotation, totalOf } from './pod.ts';
import { roleOf, shapeHashOf } from './role.ts';
import { podSetOf } from './single.ts';

/** The pod sets of a group's live Pods, or why they cannot be told yet. */
export function composeGroup(live: readonly [Pod, ...Pod[]], { integrations }: Configuration): JobPodSet[] | string {
  const [first] = live;
  const total = totalOf(first);
  const shared = [Keys.queueName, ...(integrations.labelKeysToCopy ?? [])];
  for (const { metadata } of live) {
    const key =
      metadata.annotations?.[Keys.podGroupTotalCount] === first.metadata.annotations?.[Keys.podGroupTotalCount]
        ? shared.find((label) => metadata.labels?.[label] !== first.metadata.labels?.[label])
        : Keys.podGroupTotalCount;
    if (key) return `the Pods ${first.metadata.name} and ${metadata.name} disagree on ${key}`;
  }
  if (total === 0) return `${Keys.podGroupTotalCount} is not a positive whole number`;
  if (hasAnnotation(first, Keys.podGroupFastAdmission)) return [podSetOf(first, roleOf(first), total)];
  if (live.length < total) return `it has fewer than ${total} live Pods`;

  const roles = Map.groupBy(live.slice(0, total), roleOf);
  if (roles.size > MAX_POD_SETS) return `its Pods have ${roles.size} roles, and at most ${MAX_POD_SETS} are allowed`;
  // The order decides which pod set picks its flavor first, so it must not depend on what the roles are called.
  return [...roles]
    .map(([role, pods]) => ({ role, pod: defined(pods[0], 'A role has a Pod'), count: pods.length }))
    .map((entry) => ({ ...entry, shape: shapeHashOf(entry.pod.spec) }))
    .sort((a, b) => compareText(a.shape, b.shape) || a.count - b.count || compareText(a.role, b.role))
    .map(({ pod, role, count }) => podSetOf(pod, role, count));
}
