// Reads a snapshot, and refuses one that `sluice snapshot` cannot have written.
import { compiled, describeFieldError, fieldErrorsOf, formatPath, InputError, keyOf, KubeObject } from '@sluice/api';
import { getIn, setIn } from '@sluice/core';
import type { z } from 'zod';
import { isWorkload, knownKindOf, kubectlName } from '../model/state.ts';
import { Snapshot } from './snapshot.ts';

const MAX_DEPTH = 100;

/** The second test finds one whose `kind` is damaged. */
export const isSnapshot = (text: string): boolean =>
  /^\s*\{/.test(text) &&
  (/"kind"\s*:\s*"Snapshot"/.test(text) || /"takenAt"\s*:.*"objects"\s*:\s*\[/s.test(text.slice(0, 10_000)));

export function parseSnapshot(text: string, source: string): Snapshot {
  const json = jsonOf(text, source);
  if (isDeeperThan(MAX_DEPTH, json))
    throw new InputError(`the snapshot is nested more than ${MAX_DEPTH} levels deep`, source);
  // What else a later version has is beside the point.
  parse(Snapshot.pick({ version: true }).loose(), json, () => source);
  const header = parse(Snapshot, json, () => source);
  const seen = new Set<string>();
  const objects = header.objects.map((value, index) => {
    const object = objectOf(value, () => `${source}: ${nameOf(value) ?? `objects[${index}]`}`);
    const key = `${object.kind} ${keyOf(object)}`;
    if (seen.has(key)) throw new InputError(`${nameOf(object)}: the snapshot has it twice`, source);
    seen.add(key);
    return object;
  });
  return { ...header, objects };
}

function nameOf(value: unknown): string | undefined {
  const { data } = KubeObject.safeParse(value);
  return data?.metadata.name ? kubectlName({ kind: data.kind, name: keyOf(data) }) : undefined;
}

/** `place` is a function because only an error needs it. */
function objectOf(value: unknown, place: () => string): KubeObject {
  const fail = (problem: string): never => {
    throw new InputError(problem, place());
  };
  const stored = parse(compiled(KubeObject), value, place);
  const kind = knownKindOf(stored) ?? fail(`kind: a snapshot has no ${stored.kind} of ${stored.apiVersion}`);
  const { name, namespace, creationTimestamp } = stored.metadata;
  if (!name) fail('metadata.name: must be set');
  if (kind.namespaced !== Boolean(namespace)) fail(`metadata.namespace: must ${namespace ? 'not ' : ''}be set`);
  if (creationTimestamp !== undefined && Number.isNaN(Date.parse(creationTimestamp)))
    fail('metadata.creationTimestamp: must be a time such as 2026-01-31T14:00:00Z');
  // A Workload whose pod sets could not be read is saved without any, since it may still hold quota.
  const hasNoPodSets = isWorkload(stored) && getIn(stored, ['spec', 'podSets', 'length']) === 0;
  const given = hasNoPodSets ? setIn(stored, ['spec', 'podSets'], undefined) : stored;
  const object = parse<KubeObject>(compiled<KubeObject>(kind.schema), given, place);
  const dropped = /^(kueue\.x-k8s\.io|sluice\.dev)\//.test(kind.apiVersion) && droppedField(given, object);
  return dropped ? fail(`${formatPath(dropped)}: unknown field`) : object;
}

/** The path of a field that parsing dropped. A damaged name of a limit must not pass for no limit. */
function droppedField(given: unknown, kept: unknown): PropertyKey[] | undefined {
  if (given === kept || given === null || given === undefined) return undefined;
  if (kept === undefined) return [];
  if (typeof given !== 'object' || typeof kept !== 'object' || kept === null) return undefined;
  for (const key of Array.isArray(given) ? given.keys() : Object.keys(given)) {
    const path = droppedField(given[key as keyof object], kept[key as keyof object]);
    if (path) return [key, ...path];
  }
  return undefined;
}

function isDeeperThan(levels: number, value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return false;
  if (levels === 0) return true;
  if (Array.isArray(value)) return value.some((item) => isDeeperThan(levels - 1, item));
  for (const key in value) if (isDeeperThan(levels - 1, value[key as keyof object])) return true;
  return false;
}

function parse<T>(schema: z.ZodType<T>, value: unknown, place: () => string): T {
  const { data, error } = schema.safeParse(value);
  if (!error) return data;
  const worded = schema.safeParse(value, { error: inOurWords }).error ?? error;
  throw new InputError(fieldErrorsOf(worded).slice(0, 5).map(describeFieldError).join('; '), place());
}

const TYPES: Partial<Record<string, string>> = {
  array: 'a list',
  object: 'an object',
  record: 'an object',
  int: 'a whole number',
  boolean: 'true or false',
};

function inOurWords(issue: z.core.$ZodRawIssue): string {
  if (issue.input === undefined) return 'must be set';
  if (issue.code === 'invalid_type') return `must be ${TYPES[issue.expected] ?? `a ${issue.expected}`}`;
  if (issue.code === 'invalid_value') return `must be ${issue.values.map(String).join(' or ')}`;
  if (issue.code === 'invalid_format')
    return issue.pattern && issue.format === 'regex'
      ? `must match ${issue.pattern}`
      : `must be a valid ${issue.format}`;
  if (issue.code !== 'too_big' && issue.code !== 'too_small') return 'has a value that is not allowed';
  const bound = issue.code === 'too_big' ? `at most ${issue.maximum}` : `at least ${issue.minimum}`;
  if (issue.origin === 'array') return `must have ${bound} items`;
  return issue.origin === 'string' ? `must have ${bound} characters` : `must be ${bound}`;
}

function jsonOf(text: string, source: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    const { message } = error as Error;
    const [, position, line] = /at position (\d+) \(line (\d+)/.exec(message) ?? [];
    const isCut = message.includes('end of JSON') || Number(position) >= text.trimEnd().length;
    const cause = isCut ? ': it is cut short' : message.includes('after JSON') ? ': more follows its end' : '';
    throw new InputError(`the snapshot is not valid JSON${cause}`, line && !isCut ? `${source}:${line}` : source);
  }
}
