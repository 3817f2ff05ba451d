// V8's profiles in the format of `go tool pprof`, which continuous profilers also collect.
import type { HeapProfiler, Profiler, Runtime } from 'node:inspector';
import { defined } from '@sluice/api';
import { getOrCreate } from '@sluice/core/internal';
import { Profile, StringTable, type SampleInput } from 'pprof-format';

interface Call {
  readonly frame: Runtime.CallFrame;
  /** What it used itself, without its callees. */
  readonly own: number;
  readonly callees: readonly Call[];
}

export function cpuProfile({ nodes, samples = [], timeDeltas = [], startTime, endTime }: Profiler.Profile): Uint8Array {
  const nanos = new Map<number, number>();
  for (const [index, id] of samples.entries()) nanos.set(id, (nanos.get(id) ?? 0) + (timeDeltas[index] ?? 0) * 1000);
  const byId = new Map(nodes.map((node) => [node.id, node]));
  const callOf = ({ id, callFrame, children = [] }: Profiler.ProfileNode): Call => ({
    frame: callFrame,
    own: callFrame.functionName === '(idle)' ? 0 : (nanos.get(id) ?? 0),
    callees: children.map((child) => callOf(defined(byId.get(child), 'a profile lacks a callee'))),
  });
  return encode(callOf(defined(nodes[0], 'a profile has no root')), 'cpu', 'nanoseconds', (endTime - startTime) * 1000);
}

export function heapProfile({ head }: HeapProfiler.SamplingHeapProfile): Uint8Array {
  const callOf = ({ callFrame, selfSize, children }: HeapProfiler.SamplingHeapProfileNode): Call => ({
    frame: callFrame,
    own: selfSize,
    callees: children.map(callOf),
  });
  return encode(callOf(head), 'inuse_space', 'bytes');
}

function encode(root: Call, type: string, unit: string, durationNanos?: number): Uint8Array {
  const strings = new StringTable();
  const functions = new Map<string, { id: number; name: number; filename: number; startLine: number }>();
  const sample: SampleInput[] = [];
  function visit({ frame: { functionName, url, lineNumber }, own, callees }: Call, callers: readonly number[]): void {
    const key = `${functionName} ${url}:${lineNumber}`;
    const name = strings.dedup(functionName || `(anonymous) ${url.split('/').at(-1)}:${lineNumber + 1}`);
    const details = { name, filename: strings.dedup(url), startLine: lineNumber + 1 };
    const { id } = getOrCreate(functions, key, () => ({ id: functions.size + 1, ...details }));
    const locationId = [id, ...callers];
    if (own > 0) sample.push({ locationId, value: [own] });
    for (const callee of callees) visit(callee, locationId);
  }
  for (const call of root.callees) visit(call, []);
  return new Profile({
    sampleType: [{ type: strings.dedup(type), unit: strings.dedup(unit) }],
    sample,
    function: [...functions.values()],
    location: [...functions.values()].map(({ id, startLine }) => ({ id, line: [{ functionId: id, line: startLine }] })),
    stringTable: strings,
    timeNanos: BigInt(Date.now()) * 1_000_000n,
    durationNanos,
  }).encode();
}
