// More time for the run under way. An annotation asks for it, and the condition `Extended` holds the manager's answer.
import type { FieldErrors } from '../input/checks.ts';
import { entryPath } from '../input/field-error.ts';
import { findCondition } from '../kubernetes/conditions.ts';
import type { KubeObject } from '../kubernetes/metadata.ts';
import { recordedLimitOf } from '../kueue/time-limit.ts';
import type { Workload } from '../kueue/workload.ts';
import { DURATION_EXPECTED, durationOf } from '../values/duration.ts';

export const EXTENSION_ANNOTATION = 'sluice.dev/extended-by';
export const EXTENDED = 'Extended';

/** The totals of one run, in seconds. */
export interface Extension {
  readonly asked: number;
  readonly granted: number;
  /** Why less was granted than was asked for. */
  readonly obstacle?: { readonly reason: string; readonly message: string };
}

type Annotated = Pick<KubeObject, 'metadata'>;

const textOf = (workload: Annotated | undefined): string | undefined =>
  workload?.metadata.annotations?.[EXTENSION_ANNOTATION];

/** In seconds. */
export function askedExtensionOf(workload: Annotated): number {
  const text = textOf(workload);
  return text === undefined ? 0 : Math.max(0, Math.floor((durationOf(text) ?? 0) / 1000));
}

/** The message of `Extended`. */
export const formatExtension = ({ asked, granted, obstacle }: Extension): string =>
  `Extended by ${granted}s of ${asked}s${obstacle ? `: ${obstacle.message}` : ''}`;

/** The answer to the last request of this run, if there was one. */
export function extensionOf(workload: Pick<Workload, 'status'>): Extension | undefined {
  const record = findCondition(workload, EXTENDED);
  if (!record) return undefined;
  const [, granted = 0, asked = 0, message] = /^Extended by (\d+)s of (\d+)s(?:: (.+))?$/.exec(record.message) ?? [];
  const obstacle = message === undefined ? undefined : { reason: record.reason, message };
  return { asked: Number(asked), granted: Number(granted), obstacle };
}

/** In seconds, with its extension: its own time limit, or the one recorded for its run, or else `fallback`. */
export function extendedLimitOf(workload: Workload, fallback = Infinity): number {
  const plain = workload.spec.maximumExecutionTimeSeconds ?? recordedLimitOf(workload) ?? fallback;
  return plain + (extensionOf(workload)?.granted ?? 0);
}

export function* checkExtension(workload: Annotated, old: Annotated | undefined): FieldErrors {
  const text = textOf(workload);
  if (text === undefined || text === textOf(old) || (durationOf(text) ?? -1) >= 0) return;
  yield { path: entryPath('metadata.annotations', EXTENSION_ANNOTATION), message: DURATION_EXPECTED };
}
