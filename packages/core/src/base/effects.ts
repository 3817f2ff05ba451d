import type { KubeObject } from '@sluice/api';
import { sameJson } from './json.ts';

/** A Kubernetes Event to record. */
export interface KubeEvent {
  readonly about: KubeObject;
  /** A second object that is involved, such as the preemptor. */
  readonly related?: KubeObject;
  readonly type: 'Normal' | 'Warning';
  readonly reason: string;
  readonly message: string;
}

/** What goes first when the API server is busy: stops and starts, then admissions, then what only informs. */
export type WritePriority = 'act' | 'admit' | 'report';

/**
 * One write, as data. `object` is the stored object that it was worked out from: the write is made only if that is still
 * the newest version, and otherwise the decision is taken again.
 */
export type Effect = {
  readonly object: KubeObject;
  /** `act` unless stated. */
  readonly urgency?: WritePriority;
  /** Recorded once the write is stored. */
  readonly events?: readonly KubeEvent[];
  /** Writes to make meanwhile, for as long as the API server refuses this one. */
  readonly ifRefused?: readonly Effect[];
  /** Set by the core if a job has several Workloads: the key of the only one that this write depends on. */
  readonly workload?: string;
} & (
  | { readonly verb: 'create' }
  /** With `force`, a Pod goes without waiting for its kubelet. */
  | { readonly verb: 'delete'; readonly force?: boolean }
  | { readonly verb: 'update'; readonly next: KubeObject }
  | { readonly verb: 'updateStatus'; readonly next: KubeObject }
  /** A server-side apply: `status` is all that `fieldManager` owns, and what it leaves out is removed. */
  | { readonly verb: 'applyStatus'; readonly status: object; readonly fieldManager: string }
);

/** What to do next about one object or group. The effects are independent of each other. */
export interface ReconcileResult {
  readonly effects: readonly Effect[];
  /** Events that go with no write. Each is recorded when it first appears. */
  readonly warnings?: readonly KubeEvent[];
  /** When to reconcile again although nothing has changed. */
  readonly wakeAt?: number;
}

export const NO_EFFECTS: ReconcileResult = { effects: [] };

const eventOf =
  (type: KubeEvent['type']) =>
  (about: KubeObject, reason: string, message: string): KubeEvent => ({ about, type, reason, message });

export const normal = eventOf('Normal');
export const warning = eventOf('Warning');

export const create = (object: KubeObject): Effect[] => [{ verb: 'create', object }];

/** Changes the metadata and spec of `object` into those of `next`; nothing if they are the same. */
export const update = <T extends KubeObject>(object: T, next: T): Effect[] =>
  sameJson(object, next) ? [] : [{ verb: 'update', object, next }];

/** Changes the status of `object` into that of `next`; nothing if it is the same. */
export const updateStatus = <T extends KubeObject>(object: T, next: T): Effect[] =>
  sameJson(object, next) ? [] : [{ verb: 'updateStatus', object, next }];

/** Deletes `object`, and its dependents in the background; nothing if that is under way. */
export const remove = (object: KubeObject): Effect[] =>
  object.metadata.deletionTimestamp ? [] : [{ verb: 'delete', object }];

type Step = () => ReconcileResult | readonly Effect[];

/** The effects of the first step that has any. So each step waits until those before it are stored. */
export function firstEffects(...steps: (() => readonly Effect[])[]): readonly Effect[] {
  for (const step of steps) {
    const effects = step();
    if (effects.length > 0) return effects;
  }
  return [];
}

/** Like `firstEffects`, but keeps the warnings and wake-up times of the steps up to the first write. */
export function inSequence(...steps: Step[]): ReconcileResult {
  const results: ReconcileResult[] = [];
  for (const step of steps) {
    const returned = step();
    const result = 'effects' in returned ? returned : { effects: returned };
    if (result.effects.length > 0 || result.warnings?.length || result.wakeAt !== undefined) results.push(result);
    if (result.effects.length > 0) break;
  }
  return mergeResults(results);
}

/** Like `inSequence`, but a step whose write is refused does not hold up those after it. */
export function inSequenceSkippingRefused(step: Step, ...[next, ...others]: Step[]): ReconcileResult {
  const result = inSequence(step);
  if (!next) return result;
  const later = inSequenceSkippingRefused(next, ...others);
  if (result.effects.length === 0) return mergeResults([result, later]);
  return { ...result, effects: withFallback(result.effects, later.effects) };
}

/** Sets `ifRefused` on the effects that have no fallback yet. */
export const withFallback = (effects: readonly Effect[], ifRefused: readonly Effect[]): Effect[] =>
  effects.map((effect) => ({ ifRefused, ...effect }));

/** Adds the fallbacks of the refused effects. The refused ones stay in the list, to be retried. */
export function expandFallbacks(effects: readonly Effect[], isRefused: (effect: Effect) => boolean): readonly Effect[] {
  const fallbacks = new Set(
    effects.flatMap((effect) => (effect.ifRefused && isRefused(effect) ? effect.ifRefused : [])),
  );
  return fallbacks.size === 0 ? effects : [...effects, ...expandFallbacks([...fallbacks], isRefused)];
}

/** Records `event` once the first of the effects is stored. */
export function withEvent(effects: readonly Effect[], event: KubeEvent): Effect[] {
  return effects.map((effect, i) => (i === 0 ? { ...effect, events: [...(effect.events ?? []), event] } : effect));
}

export function earliest(...times: (number | undefined)[]): number | undefined {
  const known = times.filter((time) => time !== undefined);
  return known.length > 0 ? Math.min(...known) : undefined;
}

export const mergeResults = (results: readonly ReconcileResult[]): ReconcileResult => ({
  effects: results.flatMap((result) => result.effects),
  warnings: results.flatMap((result) => result.warnings ?? []),
  wakeAt: results.reduce<number | undefined>((soonest, result) => earliest(soonest, result.wakeAt), undefined),
});
