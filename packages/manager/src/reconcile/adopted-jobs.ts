import type { KubeObject } from '@sluice/api';
import { ADOPTED, referenceTo, type ReconcileResult } from '@sluice/core/internal';
import { z } from 'zod';
import type { View } from '../cache/view.ts';

const ManagedFields = z
  .array(z.object({ manager: z.string().default(''), time: z.string().optional(), fieldsV1: z.looseObject({}) }))
  .nonempty();

/** Kueue's and our own writes start and stop a job, and are no edits. With no record to go by, it counts as edited. */
export function isEditedAfter(time: number, { metadata }: KubeObject): boolean {
  const entries = ManagedFields.safeParse(metadata.managedFields).data;
  const edits = entries?.filter(({ manager, fieldsV1 }) => 'f:spec' in fieldsV1 && !/^(kueue|sluice)\b/.test(manager));
  return edits?.some((entry) => !entry.time || Date.parse(entry.time) > time) ?? true;
}

/** Knows which jobs are as this manager found them when it began to decide, and which of those it keeps unmatched. */
export class AdoptedJobs {
  /** By UID. `isEdited` is what the job's managed fields said, once they have been asked for. */
  readonly #found = new Map<string | undefined, { generation: number | undefined; isEdited?: boolean }>();
  readonly #adopted = new Set<string>();

  get size(): number {
    return this.#adopted.size;
  }

  find(jobs: Iterable<KubeObject>): void {
    for (const { metadata } of jobs) this.#found.set(metadata.uid, { generation: metadata.generation });
  }

  forget({ metadata }: KubeObject): void {
    this.#found.delete(metadata.uid);
  }

  isUneditedSince(time: number, job: KubeObject, view: View): boolean {
    const found = this.#found.get(job.metadata.uid);
    if (!found || found.generation !== job.metadata.generation) return false;
    if (found.isEdited === undefined) {
      // The cache keeps no managed fields.
      const stored = view.getLive(referenceTo(job), job.metadata.namespace);
      found.isEdited = stored && isEditedAfter(time, stored);
    }
    // Until the live read is in, the result of the reconcile is discarded.
    return found.isEdited !== true;
  }

  note(request: string, { warnings }: ReconcileResult): void {
    if (warnings?.some(({ reason }) => reason === ADOPTED)) this.#adopted.add(request);
    else this.#adopted.delete(request);
  }
}
