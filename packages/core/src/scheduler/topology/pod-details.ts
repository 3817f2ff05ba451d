// The labels and claims of a job's Pods that placement needs, but that the templates in its Workload do not show.
import type { Workload } from '@sluice/api';
import { z } from 'zod';
import { update, type Effect } from '../../base/effects.ts';
import { unlessEmpty } from '../../base/json.ts';
import { withAnnotations } from '../../base/metadata.ts';
import type { JobPodSet } from '../../sdk/contract.ts';
import { jsonAnnotation } from './json-annotation.ts';

export const POD_DETAILS = 'sluice.dev/pod-details';

/** An object's annotations may have 256 KiB in all. */
const MAX_CHARACTERS = 32_768;

const Ordinals = z.object({ statefulSet: z.string(), start: z.int(), count: z.int() });
const Details = z.object({
  labels: z.record(z.string(), z.string()).optional(),
  claims: z.object({ templates: z.array(z.string()), ordinals: z.array(Ordinals) }).optional(),
});
const ByPodSet = z.record(z.string(), Details);

export type PodDetails = z.infer<typeof Details>;

/** The value of the annotation. Undefined if there are no details, or they are too long. */
export function writePodDetails(podSets: readonly JobPodSet[]): string | undefined {
  const entries = podSets.flatMap(({ name, template, specOnly, claims }) => {
    const stated = Object.entries((specOnly && template.metadata?.labels) || {});
    const labels = unlessEmpty(Object.fromEntries(stated.filter(([key]) => !key.startsWith('kueue.x-k8s.io/'))));
    const own = claims?.templates.length ? claims : undefined;
    return labels || own ? [[name, { labels, claims: own }] as const] : [];
  });
  const text = entries.length > 0 ? JSON.stringify(Object.fromEntries(entries)) : undefined;
  return text && text.length <= MAX_CHARACTERS ? text : undefined;
}

/** Updates the annotation where claims matter: Kueue's Workloads lack it, and a StatefulSet's outlasts edits. */
export function syncPodDetails(podSets: readonly JobPodSet[] = [], workload: Workload): Effect[] {
  if (!podSets.some(({ claims }) => claims?.templates.length)) return [];
  const details = writePodDetails(podSets);
  const isCurrent = details === workload.metadata.annotations?.[POD_DETAILS];
  return isCurrent ? [] : update(workload, withAnnotations(workload, { [POD_DETAILS]: details }));
}

export const readPodDetails = (text: string | undefined): ReadonlyMap<string, PodDetails> =>
  new Map(Object.entries(jsonAnnotation(text, ByPodSet) ?? {}));
