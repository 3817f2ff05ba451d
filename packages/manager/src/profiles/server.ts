import { createServer } from 'node:http';
import { Session } from 'node:inspector/promises';
import { gzipSync } from 'node:zlib';
import { HttpError, sleep } from '@sluice/kube';
import type { Runtime } from '../runtime.ts';
import type { Address } from '../servers/address.ts';
import { answering, listen, type Reply } from '../servers/http.ts';
import { cpuProfile, heapProfile } from './pprof.ts';

const MOST_SECONDS = 300;
const SAMPLE_EVERY_BYTES = 512 * 1024;

const download = (profile: Uint8Array): Reply => ({
  headers: { 'content-type': 'application/octet-stream' },
  body: gzipSync(profile),
});

/** Serves CPU and heap profiles at Go's paths. They hold call stacks, and none of the process's data. */
export async function serveProfiles(
  address: Address,
  { clock, log, signal }: Pick<Runtime, 'clock' | 'log' | 'signal'>,
): Promise<Disposable> {
  const session = new Session();
  session.connect();
  await session.post('Profiler.enable');
  await session.post('HeapProfiler.startSampling', { samplingInterval: SAMPLE_EVERY_BYTES });
  let isProfiling = false;

  async function profileFor(seconds: number): Promise<Uint8Array> {
    if (!(seconds > 0 && seconds <= MOST_SECONDS))
      throw new HttpError(400, `seconds must be from 1 to ${MOST_SECONDS}.`);
    if (isProfiling) throw new HttpError(409, 'Another CPU profile is being taken.');
    isProfiling = true;
    try {
      await session.post('Profiler.start');
      await sleep(clock, seconds * 1000, signal);
      return cpuProfile((await session.post('Profiler.stop')).profile);
    } finally {
      isProfiling = false;
    }
  }

  const listener = answering(async (_, { pathname, searchParams }) => {
    if (pathname === '/debug/pprof/profile')
      return download(await profileFor(Number(searchParams.get('seconds') ?? 30)));
    if (pathname === '/debug/pprof/heap')
      return download(heapProfile((await session.post('HeapProfiler.getSamplingProfile')).profile));
    throw new HttpError(404, 'The profiles are /debug/pprof/profile?seconds=30 and /debug/pprof/heap.');
  }, log);
  return listen(createServer(listener), address, 'pprofBindAddress', log);
}
