import { Client, connect } from '@sluice/kube';

import { configMaps, test } from './fixture.ts';
import { faults } from './proxy.ts';

test('a missing object is no error, and a refusal carries its status and reason', async ({ t, expect }) => {
  expect(await t.admin.get(configMaps, t.ref('none'))).toBeUndefined();
  expect(await t.admin.delete(configMaps, t.ref('none'))).toBe(false);
  const first = await t.put('a', { step: '1' });
  await t.put('a', { step: '2' });
  await expect(t.admin.replace(configMaps, first)).rejects.toMatchObject({ status: 409, reason: 'Conflict' });
  await expect(t.put('Bad_Name')).rejects.toMatchObject({ status: 422, reason: 'Invalid' });
});

test('an apply takes a field from its owner, and removes what it then leaves out', async ({ t, expect }) => {
  await t.put('a', { shared: 'theirs', other: 'theirs' });
  const apply = (data) => t.admin.apply(configMaps, { metadata: t.ref('a'), data }, { fieldManager: 'us' });
  expect((await apply({ shared: 'ours' })).data).toEqual({ shared: 'ours', other: 'theirs' });
  expect((await apply({})).data).toEqual({ other: 'theirs' });
});

test('a list comes in pages of one snapshot, also from the cache', async ({ t, expect }) => {
  for (let batch = 0; batch < 30; batch++) {
    await Promise.all(Array.from({ length: 17 }, (_, index) => t.put(`map-${batch}-${index}`)));
  }
  const sizes = [];
  for await (const { items } of t.admin.pages(configMaps, { namespace: t.namespace })) {
    await t.put('zz-late');
    sizes.push(items.length);
    expect(items[0].kind).toBe('ConfigMap');
  }
  expect(sizes).toEqual([500, 10]);

  const cached = () => Array.fromAsync(t.admin.pages(configMaps, { namespace: t.namespace, cached: true }));
  await expect.poll(async () => (await cached()).map(({ items }) => items.length)).toEqual([500, 11]);
});

test('a request on a half-open connection is given up, and the next one gets through', async ({ t, expect }) => {
  await t.put('a');
  t.proxy.inject(/^GET/, faults.silence);
  const get = (timeoutMs) => t.parts.client.get(configMaps, t.ref('a'), { timeoutMs });
  await expect(get(100)).rejects.toThrow('did not answer within 100 ms');
  expect(await get(30_000)).toMatchObject({ metadata: { name: 'a' } });
});

test('a throttled page is asked for again, and a write is left to its sender', async ({ t, expect }) => {
  await t.put('a');
  t.proxy.inject(/^(GET|DELETE)/, faults.status(429, { 'retry-after': '1' }), 2);
  await expect(t.parts.client.delete(configMaps, t.ref('a'))).rejects.toMatchObject({ status: 429 });
  expect(await t.parts.client.list(configMaps, { namespace: t.namespace })).toHaveLength(1);
  expect(t.proxy.sent(/^GET/)).toHaveLength(2);
});

test('a wait that would outlast the request is not begun', async ({ t, expect }) => {
  t.proxy.inject(/^GET/, faults.status(429, { 'retry-after': '600' }));
  await expect(t.parts.client.get(configMaps, t.ref('a'))).rejects.toMatchObject({ retryAfterMs: 600_000 });
});

test('a connection can have throttled writes repeated too, and keeps all its clients to one rate', async ({
  t,
  expect,
  onTestFinished,
}) => {
  const connection = await connect({ kubeconfig: t.detour, repeatsWrites: true, qps: 2, burst: 1 });
  onTestFinished(() => connection.close());
  t.proxy.inject(/^POST/, faults.status(429, { 'retry-after': '1' }));
  const start = performance.now();
  await Promise.all(
    ['a', 'b', 'c', 'd'].map((name) => new Client(connection).create(configMaps, { metadata: t.ref(name) })),
  );
  expect(t.proxy.sent(/^POST/)).toHaveLength(5);
  expect(performance.now() - start).toBeGreaterThan(1400);
});

test.for(['get', 'delete'])("%s tells a missing object from a gateway's 404", async (verb, { t, expect }) => {
  await t.put('a');
  expect(await t.parts.client[verb](configMaps, t.ref('b'))).toBeFalsy();
  t.proxy.inject(/configmaps/, faults.status(404));
  await expect(t.parts.client[verb](configMaps, t.ref('a'))).rejects.toMatchObject({ status: 404 });
});
