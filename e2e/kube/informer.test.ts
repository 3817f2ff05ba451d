import { definitions, Informer, isServed } from '@sluice/kube';
import { standInDefinition } from '@sluice/sandbox';

import { configMaps, test } from './fixture.ts';
import { faults } from './proxy.ts';

const [watches, lists] = [/watch=true/, /limit=/];

async function follow({ t, onTestFinished }, options = {}) {
  const told = [];
  const informer = new Informer({
    ...t.parts,
    type: configMaps,
    namespace: t.namespace,
    onChange: ({ metadata }) => told.push(metadata.name),
    onDelete: ({ metadata }) => told.push(`-${metadata.name}`),
    ...options,
  });
  onTestFinished(() => informer.stop());
  informer.start();
  await informer.synced;
  return { informer, told: () => told };
}

/** An informer that has listed `a` and watched `b` arrive. */
async function watching({ t, expect, onTestFinished }, options = {}) {
  await t.put('a');
  const following = await follow({ t, onTestFinished }, options);
  await t.put('b');
  await expect.poll(following.told).toEqual(['a', 'b']);
  return following;
}

test.for(['cutWatches', 'freezeWatches'])(
  'after %s it goes on where it was',
  async (fault, { t, expect, onTestFinished }) => {
    const { told } = await watching({ t, expect, onTestFinished }, { silenceMs: 1000 });
    t.proxy[fault]();
    await t.admin.delete(configMaps, t.ref('a'));
    await t.put('c');
    await expect.poll(told).toEqual(['a', 'b', '-a', 'c']);
    expect(t.proxy.sent(lists)).toHaveLength(1);
    expect(t.logged).toEqual([]);
  },
);

test('after a 410 it lists again, and reports only what it missed', async ({ t, expect, onTestFinished }) => {
  const { told } = await watching({ t, expect, onTestFinished });
  t.proxy.freezeWatches();
  await t.admin.delete(configMaps, t.ref('a'));
  await t.put('c');
  const expired = `${JSON.stringify({ type: 'ERROR', object: { code: 410, reason: 'Expired' } })}\n`;
  t.proxy.inject(watches, ({ response }) => response.end(expired));
  t.proxy.cutWatches();
  await expect.poll(told).toEqual(['a', 'b', 'c', '-a']);
});

test('a list whose continue token expires begins again, and deletes nothing', async ({ t, expect, onTestFinished }) => {
  const { informer, told } = await watching({ t, expect, onTestFinished });
  const { resourceVersion } = (await t.put('c')).metadata;
  await expect.poll(told).toContain('c');
  const firstPage = JSON.stringify({ metadata: { resourceVersion, continue: 'old' }, items: [] });
  t.proxy.inject(/continue=old/, faults.status(410));
  t.proxy.inject(/limit=/, ({ response }) => response.setHeader('content-type', 'application/json').end(firstPage));
  await informer.relist();
  expect([told(), t.proxy.sent(/continue=old/).length]).toEqual([['a', 'b', 'c'], 1]);
});

test('however long a 404 lasts, it deletes nothing, and is reported as a failure', async ({
  t,
  expect,
  onTestFinished,
}) => {
  let failures = 0;
  const health = { onFailure: () => failures++, onCurrent: () => (failures = 0) };
  const { informer, told } = await watching({ t, expect, onTestFinished }, health);
  const mend = t.proxy.inject(/configmaps/, faults.status(404), Infinity);
  let isRelisted = false;
  const relisted = informer.relist().then(() => (isRelisted = true));
  await expect.poll(() => failures).toBeGreaterThanOrEqual(3);
  expect([told(), isRelisted]).toEqual([['a', 'b'], false]);
  mend();
  await relisted;
  expect([told(), failures]).toEqual([['a', 'b'], 0]);
});

/** Installs a kind of its own for a test, with the object `a`. */
async function install({ t, expect }) {
  const type = { apiVersion: `${t.namespace}.example.com/v1`, kind: 'Toy', plural: 'toys', namespaced: true };
  const definition = await t.admin.create(definitions, standInDefinition(type));
  await expect.poll(() => t.admin.create(type, { metadata: t.ref('a') })).toBeDefined();
  return { type, definition };
}

/** Resolves with whether the informer took anything for a complete list before it had failed three times. */
function syncs({ t, onTestFinished }, options) {
  const { promise, resolve } = Promise.withResolvers();
  let failures = 0;
  const onFailure = () => ++failures === 3 && resolve(false);
  void follow({ t, onTestFinished }, { ...options, onFailure }).then(() => resolve(true));
  return promise;
}

test.for([
  ['the list', /toys/],
  ['the whole group', /example\.com\/v1/],
  ['every path', /./],
])("a gateway's 404 for %s is no empty first list", async ([, paths], { t, expect, onTestFinished }) => {
  const { type } = await install({ t, expect });
  t.proxy.inject(paths, faults.status(404), Infinity);
  expect(await syncs({ t, onTestFinished }, { type })).toBe(false);
});

test('a kind whose CRD serves no version is not empty, until that is deleted', async ({
  t,
  expect,
  onTestFinished,
}) => {
  const { type, definition } = await install({ t, expect });
  const versions = definition.spec.versions.map((version) => ({ ...version, served: false }));
  await t.admin.patch(definitions, definition.metadata, { spec: { versions } });
  await expect.poll(() => isServed(t.admin, type)).toBe(false);
  expect(await syncs({ t, onTestFinished }, { type })).toBe(false);
  await expect(t.admin.get(type, t.ref('a'))).rejects.toMatchObject({ status: 404 });

  await t.admin.delete(definitions, definition.metadata);
  await expect.poll(() => t.admin.get(definitions, definition.metadata)).toBeUndefined();
  expect(await syncs({ t, onTestFinished }, { type })).toBe(true);
  expect(await syncs({ t, onTestFinished }, { type, isRequired: true })).toBe(false);
});

test('for a user who may not read CRDs, discovery says that a kind is missing', async ({
  t,
  expect,
  onTestFinished,
}) => {
  t.proxy.inject(/customresourcedefinitions/, faults.status(403), Infinity);
  const type = { apiVersion: 'nowhere.example.com/v1', kind: 'Toy', plural: 'toys', namespaced: true };
  expect(await syncs({ t, onTestFinished }, { type })).toBe(true);
});

test('a kind that the role does not cover is empty only if it is not installed', async ({
  t,
  expect,
  onTestFinished,
}) => {
  const { type } = await install({ t, expect });
  t.proxy.inject(/\/toys(\?|$)/, faults.status(403), Infinity);
  expect(await syncs({ t, onTestFinished }, { type })).toBe(false);
  expect(await syncs({ t, onTestFinished }, { type: { ...type, apiVersion: 'nowhere.example.com/v1' } })).toBe(true);
});

test('a deletion of the CRD that the watch missed empties the kind', async ({ t, expect, onTestFinished }) => {
  const { type, definition } = await install({ t, expect });
  const { informer, told } = await follow({ t, onTestFinished }, { type });
  await expect.poll(t.proxy.isWatched).toBe(true);
  t.proxy.freezeWatches();
  await t.admin.delete(definitions, definition.metadata);
  await expect.poll(() => t.admin.get(definitions, definition.metadata)).toBeUndefined();
  await informer.relist();
  expect(told()).toEqual(['a', '-a']);
});

test('a relist sees what a silent watch withholds', async ({ t, expect, onTestFinished }) => {
  const { informer, told } = await watching({ t, expect, onTestFinished });
  t.proxy.freezeWatches();
  await t.put('c');
  await informer.relist();
  expect(told()).toEqual(['a', 'b', 'c']);
});

test('an outage is logged once, however many informers it strands', async ({ t, expect, onTestFinished }) => {
  t.proxy.inject(lists, faults.reset, 5);
  await Promise.all([follow({ t, onTestFinished }), follow({ t, onTestFinished })]);
  await expect
    .poll(() => t.logged)
    .toEqual(['Cannot reach the API server; retrying.', 'The API server answers again.']);
});

test('a fault in handling one object stops no other', async ({ t, expect, onTestFinished }) => {
  await Promise.all([t.put('a'), t.put('b')]);
  await follow({ t, onTestFinished }, { onChange: () => JSON.parse('') });
  expect(t.logged).toEqual(Array(2).fill('Failed to handle a change to an object.'));
});

test('a kind that is not installed is empty until it is', async ({ t, expect, onTestFinished }) => {
  const type = { apiVersion: 'example.com/v1', kind: 'Latecomer', plural: 'latecomers', namespaced: true };
  const { told } = await follow({ t, onTestFinished }, { type });
  const definition = standInDefinition(type);
  await t.admin.create(definitions, definition);
  await expect.poll(() => t.admin.create(type, { metadata: t.ref('a') })).toBeDefined();
  await expect.poll(told).toEqual(['a']);
});
