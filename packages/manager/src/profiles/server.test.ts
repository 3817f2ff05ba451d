import { once } from 'node:events';
import { createServer } from 'node:net';
import { setTimeout } from 'node:timers/promises';
import { gunzipSync } from 'node:zlib';
import { silentLog, systemClock } from '@sluice/kube';
import { Profile } from 'pprof-format';
import { afterAll, expect, test } from 'vitest';
import { serveProfiles } from './server.ts';

const probe = createServer().listen(0, '127.0.0.1');
await once(probe, 'listening');
const { port } = probe.address();
await once(probe.close(), 'close');
const server = await serveProfiles({ host: '127.0.0.1', port }, { clock: systemClock, log: silentLog });
afterAll(() => server[Symbol.dispose]());

const get = (path) => fetch(`http://127.0.0.1:${port}/debug/pprof/${path}`);

/** All that was used in a function and its callees. */
async function usedBy(response, name) {
  const profile = Profile.decode(gunzipSync(await response.bytes()));
  const ids = profile.function.filter((one) => profile.stringTable.strings[one.name] === name).map(({ id }) => id);
  const within = profile.sample.filter(({ locationId }) => locationId.some((id) => ids.includes(id)));
  return within.reduce((sum, { value }) => sum + Number(value[0]), 0);
}

test('a CPU profile shows where the time went, and only one is taken at a time', async () => {
  const profiling = get('profile?seconds=1');
  await setTimeout(200);
  expect((await get('profile?seconds=1')).status).toBe(409);
  const spin = () => {
    for (const end = Date.now() + 100; Date.now() < end;) Math.random();
  };
  const spinning = setInterval(spin, 1);
  const response = await profiling;
  clearInterval(spinning);
  expect(await usedBy(response, 'spin')).toBeGreaterThan(10e6);
});

test('a heap profile shows who holds the memory', async () => {
  const hoard = () => Array.from({ length: 500_000 }, (_, index) => ({ index }));
  const held = hoard();
  expect(await usedBy(await get('heap'), 'hoard')).toBeGreaterThan(8 * held.length);
});

test.each([
  ['profile?seconds=1e9', 400],
  ['profile?seconds=soon', 400],
  ['goroutine', 404],
])('%s gets a %d', async (path, status) => expect((await get(path)).status).toBe(status));
