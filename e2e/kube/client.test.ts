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

test('a list comes in pages of one snapshot', async ({ t, expect }) => {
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
});

test('a request on a half-open connection is given up, and the next one gets through', async ({ t, expect }) => {
  await t.put('a');
  t.proxy.inject(/^GET/, faults.silence);
  const get = (timeoutMs) => t.parts.client.get(configMaps, t.ref('a'), { timeoutMs });
  await expect(get(100)).rejects.toThrow('did not answer within 100 ms');
  expect(await get(30_000)).toMatchObject({ metadata: { name: 'a' } });
});
