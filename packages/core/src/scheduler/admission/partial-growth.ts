// The gate ElasticJobsViaWorkloadSlicesWithPartialReplicaScaleUp: a slice takes as much of its growth as it can get.
import type { AdmissionAttempt, Nomination } from '../model/attempt.ts';
import type { PodSetInfo } from '../model/shapes.ts';
import { largestThatWorks } from './partial-admission.ts';

/** Earlier pod sets grow first. A slice whose job runs must add a Pod, and any other needs its least counts. */
export function nominatePartOf(
  { workload, predecessor }: AdmissionAttempt,
  nominateAt: (countOf: (info: PodSetInfo) => number) => Nomination,
): Nomination | undefined {
  const { podSetInfos } = workload.shape;
  const least = new URLSearchParams(workload.facts.leastCounts);
  const floorOf = ({ podSet: { name, count } }: PodSetInfo): number => {
    const held = predecessor?.quota.podSets.find((podSet) => podSet.name === name)?.count;
    return Math.min(count, held ?? (/^\d+$/.test(least.get(name) ?? '') ? Number(least.get(name)) : count));
  };
  const counts = new Map(podSetInfos.map((info) => [info, floorOf(info)]));
  const tryWith = (grown?: PodSetInfo, count = 0): { count: number; nomination: Nomination } | undefined => {
    const nomination = nominateAt((info) => (info === grown ? count : (counts.get(info) ?? 0)));
    return nomination.verdict ? undefined : { count, nomination };
  };

  let best = predecessor ? undefined : tryWith();
  for (const info of predecessor || best ? podSetInfos : []) {
    const found = largestThatWorks(info.podSet.count, floorOf(info) + 1, (count) => tryWith(info, count));
    if (found) counts.set(info, found.count);
    best = found ?? best;
  }
  return best?.nomination;
}
