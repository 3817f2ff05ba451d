import { PodTemplate, VolumeClaimTemplates, looseObject } from '@sluice/api';
import { jobSchema, pickEntries, type JobPodSet } from '@sluice/core';
import { z } from 'zod';

const count = z.int().optional();

export const LeaderWorkerSet = jobSchema(
  {
    replicas: count,
    leaderWorkerTemplate: looseObject({
      size: count,
      leaderTemplate: PodTemplate.optional(),
      workerTemplate: PodTemplate,
      volumeClaimTemplates: VolumeClaimTemplates,
    }),
    rolloutStrategy: looseObject({
      rollingUpdateConfiguration: looseObject({ maxSurge: z.union([z.int(), z.string()]).optional() }).optional(),
    }).optional(),
  },
  { replicas: count, readyReplicas: count },
);
export type LeaderWorkerSet = z.infer<typeof LeaderWorkerSet>;

export const FRAMEWORK = 'leaderworkerset.x-k8s.io/leaderworkerset';

export const MAX_REPLICAS = 1_000_000;

const DOMAIN = 'leaderworkerset.sigs.k8s.io';
/** What the operator puts on each Pod. `leaderName` is an annotation, and only workers have it. */
export const PodKeys = {
  name: `${DOMAIN}/name`,
  groupIndex: `${DOMAIN}/group-index`,
  workerIndex: `${DOMAIN}/worker-index`,
  leaderName: `${DOMAIN}/leader-name`,
} as const;

export const GROUP_PATH = ['spec', 'leaderWorkerTemplate'];
export const LEADER_PATH = [...GROUP_PATH, 'leaderTemplate'];
export const WORKER_PATH = [...GROUP_PATH, 'workerTemplate'];

export const sizeOf = ({ spec }: LeaderWorkerSet): number => spec.leaderWorkerTemplate.size ?? 1;

/** The most groups that the operator runs, in a rolling update. */
export function maxGroupsOf({ spec: { replicas = 1, rolloutStrategy } }: LeaderWorkerSet): number {
  const stated = String(rolloutStrategy?.rollingUpdateConfiguration?.maxSurge);
  const amount = Math.max(Number.parseInt(stated) || 0, 0);
  return replicas + Math.min(replicas, stated.endsWith('%') ? Math.ceil((amount * replicas) / 100) : amount);
}

/** The groups that the operator says it runs: more than `spec.replicas` while a rolling update surges. */
export const groupCountOf = (set: LeaderWorkerSet): number =>
  Math.max(set.spec.replicas ?? 1, Math.min(set.status?.replicas ?? 0, maxGroupsOf(set)));

/** A Pod made from the copy, such as an autoscaler's probe, must not pass for one of the operator's. */
function withoutOperatorKeys(template: PodTemplate): PodTemplate {
  const kept = (entries: Record<string, string> | undefined): Record<string, string> | undefined =>
    entries && pickEntries(entries, (key) => key === PodKeys.name || !key.startsWith(DOMAIN));
  const { labels, annotations } = template.metadata ?? {};
  return { ...template, metadata: { labels: kept(labels), annotations: kept(annotations) } };
}

/** The pod sets of one group. */
export function podSetsOf(set: LeaderWorkerSet): JobPodSet[] {
  const { leaderTemplate, workerTemplate } = set.spec.leaderWorkerTemplate;
  const workers = {
    template: withoutOperatorKeys(workerTemplate),
    path: WORKER_PATH,
    ranks: { podIndexLabel: PodKeys.workerIndex },
  };
  if (!leaderTemplate) return [{ name: 'main', count: sizeOf(set), ...workers }];
  return [
    { name: 'leader', count: 1, template: withoutOperatorKeys(leaderTemplate), path: LEADER_PATH },
    { name: 'worker', count: sizeOf(set) - 1, ...workers },
  ];
}

/** One StatefulSet makes the leaders of all groups. The workers of each have one that is named after their leader. */
export function withClaims(podSets: readonly JobPodSet[], set: LeaderWorkerSet, group: number): readonly JobPodSet[] {
  const templates = set.spec.leaderWorkerTemplate.volumeClaimTemplates?.flatMap(({ metadata }) => metadata?.name ?? []);
  if (!templates) return podSets;
  const leader = { statefulSet: set.metadata.name, start: group, count: 1 };
  const workers = { statefulSet: `${set.metadata.name}-${group}`, start: 1, count: sizeOf(set) - 1 };
  const ordinalsOf = (name: string): (typeof leader)[] =>
    name === 'main' ? [leader, workers] : [name === 'leader' ? leader : workers];
  return podSets.map((podSet) => ({ ...podSet, claims: { templates, ordinals: ordinalsOf(podSet.name) } }));
}
