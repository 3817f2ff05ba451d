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
  /** What goes ahead without this write, for as long as the API server refuses it. */
  readonly ifRefused?: readonly Effect[];
} & (
  | { readonly verb: 'create' }
  /** With `force`, a Pod goes without waiting for its kubelet. */
  | { readonly verb: 'delete'; readonly force?: boolean }
  | { readonly verb: 'update'; readonly next: KubeObject }
  | { readonly verb: 'updateStatus'; readonly next: KubeObject }
  /** A server-side apply: `status` is all that `fieldManager` owns, and what it leaves out is removed. */
  | { readonly verb: 'applyStatus'; readonly status: object; readonly fieldManager: string }
);

/** What to do next about one subject. Its effects are independent of each other. */
export interface ReconcileResult {
  readonly effects: readonly Effect[];
  /** What is wrong with no write to show for it. Each is recorded when it first appears. */
  readonly warnings?: readonly KubeEvent[];
  /** When to decide again although nothing has changed. */
  readonly wakeAt?: number;
}

export const NO_EFFECTS: ReconcileResult = { effects: [] };

export const normal = (about: KubeObject, reason: string, message: string): KubeEvent => ({
  about,
  type: 'Normal',
  reason,
  message,
});

export const warning = (about: KubeObject, reason: string, message: string): KubeEvent => ({
  about,
  type: 'Warning',
  reason,
  message,
});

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

/** The first step that still has something to do. Each step waits until those before it are stored. */
export function firstEffects(...steps: (() => readonly Effect[])[]): readonly Effect[] {
  for (const step of steps) {
    const effects = step();
    if (effects.length > 0) return effects;
  }
  return [];
}

/** Like `inTurn`, for steps that may also warn or wait: what those before the first write had to say is kept. */
export function inSequence(...steps: (() => ReconcileResult | readonly Effect[])[]): ReconcileResult {
  const results: ReconcileResult[] = [];
  for (const step of steps) {
    const result = step();
    const plan = 'effects' in result ? result : { effects: result };
    if (plan.effects.length > 0 || plan.warnings?.length || plan.wakeAt !== undefined) results.push(plan);
    if (plan.effects.length > 0) break;
  }
  return mergeResults(results);
}

/** Like `firstOf`, but a step whose write is refused does not hold up those after it. */
export function inSequenceSkippingRefused(
  step: () => ReconcileResult | readonly Effect[],
  ...rest: (typeof step)[]
): ReconcileResult {
  const [next, ...others] = rest;
  const plan = inSequence(step);
  if (!next) return plan;
  const later = inSequenceSkippingRefused(next, ...others);
  return plan.effects.length > 0
    ? { ...plan, effects: withFallback(plan.effects, later.effects) }
    : mergeResults([plan, later]);
}

/** Gives `ifRefused` to those of the effects that have none of their own. */
export const withFallback = (effects: readonly Effect[], ifRefused: readonly Effect[]): Effect[] =>
  effects.map((effect) => ({ ifRefused, ...effect }));

/** The effects, and what goes ahead without the refused ones. Those stay, to be tried again. */
export function expandFallbacks(effects: readonly Effect[], isRefused: (effect: Effect) => boolean): readonly Effect[] {
  const fallbacks = new Set(
    effects.flatMap((effect) => (effect.ifRefused && isRefused(effect) ? effect.ifRefused : [])),
  );
  return fallbacks.size === 0 ? effects : [...effects, ...expandFallbacks([...fallbacks], isRefused)];
}

/** Records `notice` once the first of the effects is stored. */
export function withEvent(effects: readonly Effect[], event: KubeEvent): Effect[] {
  return effects.map((effect, i) => (i === 0 ? { ...effect, events: [...(effect.events ?? []), event] } : effect));
}

export function earliest(...times: (number | undefined)[]): number | undefined {
  const known = times.filter((time) => time !== undefined);
  return known.length > 0 ? Math.min(...known) : undefined;
}

export const mergeResults = (results: readonly ReconcileResult[]): ReconcileResult => ({
  effects: results.flatMap((plan) => plan.effects),
  warnings: results.flatMap((plan) => plan.warnings ?? []),
  wakeAt: results.reduce<number | undefined>((soonest, plan) => earliest(soonest, plan.wakeAt), undefined),
});
