import { z } from 'zod';
import { defined } from '../assert.ts';
import { ATOMIC, int64, keyedList, qualifiedName, text, time } from '../schema/fields.ts';

const LONGEST_MESSAGE = 32_768;

export const Condition = z.object({
  type: qualifiedName.max(316).describe('What the condition is about.'),
  status: z.enum(['True', 'False', 'Unknown']).describe('Whether it holds.'),
  reason: z
    .string()
    .min(1)
    .max(1024)
    .regex(/^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$/)
    .describe('The cause as one CamelCase word, for programs.'),
  message: text(LONGEST_MESSAGE).describe('The cause, for people.'),
  lastTransitionTime: time.describe('When the status last changed.'),
  observedGeneration: int64.min(0).optional().describe('The metadata.generation that this was decided from.'),
});
export type Condition = z.infer<typeof Condition>;

export const conditionList = keyedList(Condition.meta(ATOMIC), 'type').max(16).optional();

interface HasConditions<Entry> {
  status?: { conditions?: readonly Entry[] };
}

export function findCondition<Entry extends { type: string }>(
  object: HasConditions<Entry> | undefined,
  type: string,
): Entry | undefined {
  return object?.status?.conditions?.find((condition) => condition.type === type);
}

export function isTrue(object: HasConditions<{ type: string; status: string }> | undefined, type: string): boolean {
  return findCondition(object, type)?.status === 'True';
}

/** When a condition that must be present last changed its status, in milliseconds. */
export const transitionTime = (object: HasConditions<Condition>, type: string): number =>
  Date.parse(defined(findCondition(object, type), 'The time of a missing condition is read').lastTransitionTime);

/** Formatting is slow, and nearly every call is about the same second as the one before. */
let latest = { second: NaN, text: '' };

/** A time as Kubernetes stores it, in whole seconds. */
export function timestamp(milliseconds: number): string {
  const second = Math.floor(milliseconds / 1000);
  if (second === latest.second) return latest.text;
  // `join` makes one flat string, where `+` would keep three in memory.
  latest = { second, text: [new Date(second * 1000).toISOString().slice(0, -5), 'Z'].join('') };
  return latest.text;
}

/** The conditions with one added or replaced. Its transition time moves only if its status does. */
export function withCondition(
  conditions: readonly Condition[] | undefined,
  change: Omit<Condition, 'lastTransitionTime'>,
  now: number,
): Condition[] {
  const all = conditions ?? [];
  const old = all.find(({ type }) => type === change.type);
  const next = {
    ...change,
    message: shorten(change.message, LONGEST_MESSAGE),
    lastTransitionTime: old?.status === change.status ? old.lastTransitionTime : timestamp(now),
  };
  return old ? all.map((condition) => (condition === old ? next : condition)) : [...all, next];
}

const ELLIPSIS = ' ...';

/** Cuts a message to a number of UTF-8 bytes, between characters, and marks the cut. */
export function shorten(message: string, bytes: number): string {
  if (Buffer.byteLength(message) <= bytes) return message;
  const { read } = new TextEncoder().encodeInto(message, new Uint8Array(bytes - ELLIPSIS.length));
  return message.slice(0, read) + ELLIPSIS;
}
