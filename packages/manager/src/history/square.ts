// Brings the database into line with the stored Workloads, after a time in which runs went unrecorded.
import { kinds, type Workload } from '@sluice/api';
import { chunksOf, keyOfRun, type HistoryThread, type RunRecord } from '@sluice/history';
import { yieldTurn } from '@sluice/kube';
import type { Runtime } from '../runtime.ts';
import { lostRunOf, mayHaveLostRun, type LostRunContext } from './lost-runs.ts';
import { ended, finishedRunOf, type FindWorkload } from './runs.ts';

/** Times are in seconds since the epoch. */
export interface Squaring {
  readonly runtime: Pick<Runtime, 'cache' | 'clock'>;
  readonly store: Pick<HistoryThread, 'call'>;
  readonly find: FindWorkload;
  readonly recordedUntil: number;
  /** Runs that ended before this are past their retention. */
  readonly keptSince: number;
  /** The runs that the recorder has yet to save, by key. They change meanwhile. */
  readonly unwritten: ReadonlyMap<string, RunRecord>;
  running(this: void): RunRecord[];
  save(this: void, runs: readonly RunRecord[]): Promise<void>;
}

export const AT_ONCE = 500;
/** The clocks of two leaders may differ, and a write may be stored well after the time that it states. */
const OVERLAP = 300;

/** The event loop turns between the chunks, and each is read only when its turn comes. */
export async function eachChunkOfWorkloads(
  { cache, clock }: Squaring['runtime'],
  work: (workloads: Workload[]) => Promise<void> | void,
): Promise<void> {
  const workloads = cache.watch(kinds.Workload);
  for (const keys of chunksOf(workloads.objects.keys(), AT_ONCE)) {
    await work(keys.flatMap((key) => workloads.get(key) ?? []));
    await yieldTurn(clock);
  }
}

export async function square(squaring: Squaring): Promise<void> {
  await addFinishedRuns(squaring);
  await endRunsThatAreOver(squaring);
  if (squaring.recordedUntil > 0) await addLostRuns(squaring);
}

function addFinishedRuns({ runtime, find, recordedUntil, keptSince, unwritten, save }: Squaring): Promise<void> {
  const since = Math.max(recordedUntil - OVERLAP, keptSince);
  return eachChunkOfWorkloads(runtime, (workloads) => {
    const runs = workloads.flatMap((each) => finishedRunOf(each, since, find) ?? []);
    return save(runs.filter((run) => !unwritten.has(keyOfRun(run))));
  });
}

async function endRunsThatAreOver({ store, find, recordedUntil, unwritten, running, save }: Squaring): Promise<void> {
  const over = await store.call('unreleased', [...running().map(keyOfRun), ...unwritten.keys()]);
  const seen = { at: recordedUntil, isExact: false };
  for (const runs of chunksOf(over, AT_ONCE))
    await save(runs.map((run) => ended(run, find(`${run.namespace}/${run.workload}`), seen, find)));
}

function addLostRuns({ runtime, store, find, recordedUntil, keptSince, unwritten, save }: Squaring): Promise<void> {
  const queueOf: LostRunContext['queueOf'] = ({ metadata, spec }) => {
    const localQueue = runtime.cache.watch(kinds.LocalQueue).get(`${metadata.namespace}/${spec.queueName}`);
    return runtime.cache.watch(kinds.ClusterQueue).get(localQueue?.spec.clusterQueue ?? '');
  };
  const context = { since: Math.max(recordedUntil, keptSince), find, queueOf };
  return eachChunkOfWorkloads(runtime, async (workloads) => {
    const evicted = workloads.filter((each) => mayHaveLostRun(each, context));
    if (evicted.length === 0) return;
    const names = evicted.map(({ metadata }) => metadata.name);
    const stored = await store.call('runsNamed', names);
    const newest = new Map([...stored.map((run) => [keyOfRun(run), run] as const), ...unwritten]);
    const known = Map.groupBy(newest.values(), ({ workloadUid }) => workloadUid);
    await save(evicted.flatMap((each) => lostRunOf(each, known.get(each.metadata.uid ?? '') ?? [], context) ?? []));
  });
}
