import { setTimeout } from 'node:timers/promises';

import { Informer, WriteQueue } from '@sluice/kube';

import { configMaps, test } from './fixture.ts';
import { faults } from './proxy.ts';

const events = { apiVersion: 'v1', kind: 'Event', plural: 'events', namespaced: true };
const patches = /^PATCH/;

/** A small controller that brings the data of ConfigMap `a` to what the test wants. */
async function control({ t, onTestFinished }, options = {}) {
  await t.put('a', { step: '0' });
  const [refusals, state] = [[], { cached: undefined, wanted: undefined }];
  const queue = new WriteQueue({
    ...t.parts,
    plan() {
      const { cached, wanted } = state;
      if (!wanted || Object.entries(wanted).every(([key, value]) => cached.data[key] === value)) return { writes: [] };
      const target = { type: configMaps, ...t.ref('a'), resourceVersion: cached.metadata.resourceVersion };
      const onRefused = ({ status }) => refusals.push(status);
      return {
        writes: [{ ...target, lane: 'act', verb: 'patch', fieldManager: 'us', body: { data: wanted }, onRefused }],
      };
    },
    versionOf: (write) => informer.versionOf(write),
    acknowledge: (_, object) => informer.acknowledge(object),
    ...options,
  });
  const onChange = (object) => ((state.cached = object), queue.touch('a'));
  const informer = new Informer({ ...t.parts, type: configMaps, namespace: t.namespace, onChange, onDelete() {} });
  onTestFinished(() => (informer.stop(), queue.stop()));
  informer.start();
  await informer.synced;
  while (!t.proxy.isWatched()) await setTimeout(10);
  return {
    queue,
    informer,
    refusals,
    want: (data) => ((state.wanted = data), queue.touch('a')),
    outcomes: () => queue.stats().lanes.act.outcomes,
  };
}

const bodiesOf = (lines) => lines.map((line) => JSON.parse(line.split(' ')[2]));

test('many changes cost one write, and the next needs no watch event', async ({ t, expect, onTestFinished }) => {
  const { want, outcomes } = await control({ t, onTestFinished });
  t.proxy.freezeWatches();
  for (const step of ['1', '2', '3']) want({ step });
  await expect.poll(outcomes).toMatchObject({ stored: 1 });
  want({ step: '4' });
  await expect.poll(outcomes).toMatchObject({ stored: 2, conflict: 0 });
  expect(bodiesOf(t.proxy.sent(patches)).map(({ data }) => data.step)).toEqual(['3', '4']);
});

test('a write from a stale cache is not stored, and is reconciled again', async ({ t, expect, onTestFinished }) => {
  const { want, outcomes, informer } = await control({ t, onTestFinished });
  t.proxy.inject(patches, async ({ forward, response }) => {
    t.proxy.freezeWatches();
    await t.put('a', { step: '0', theirs: 'kept' });
    response.writeHead((await forward()).resume().statusCode).end();
  });
  want({ step: '1' });
  await expect.poll(() => outcomes().conflict).toBeGreaterThan(0);
  expect(await t.dataOf('a')).toEqual({ step: '0', theirs: 'kept' });
  await informer.relist();
  await expect.poll(() => t.dataOf('a')).toEqual({ step: '1', theirs: 'kept' });
});

test('after a lost response, the object shows whether the write was stored', async ({ t, expect, onTestFinished }) => {
  const { want, outcomes } = await control({ t, onTestFinished });
  t.proxy.inject(patches, (exchange) => (t.proxy.freezeWatches(), want({ step: '2' }), faults.lostResponse(exchange)));
  want({ step: '1' });
  await expect.poll(outcomes).toMatchObject({ unknown: 1, conflict: 1, stored: 1 });
  const [first, resent, next] = bodiesOf(t.proxy.sent(patches));
  expect([resent, next.data]).toEqual([first, { step: '2' }]);
});

test('a write that commits after its timeout cannot undo a later one', async ({ t, expect, onTestFinished }) => {
  const { want } = await control({ t, onTestFinished });
  let commit;
  t.proxy.inject(
    patches,
    (exchange) => ((commit = exchange.forward), want({ step: '2' }), faults.status(504)(exchange)),
  );
  want({ step: '1' });
  await expect.poll(() => t.dataOf('a')).toEqual({ step: '2' });
  expect((await commit()).resume().statusCode).toBe(409);
});

test('an invalid write is reported once, and holds up no valid one', async ({ t, expect, onTestFinished }) => {
  const { want, refusals, outcomes } = await control({ t, onTestFinished });
  want({ 'not a key': '1' });
  await expect.poll(() => refusals).toEqual([422]);
  want({ 'not a key': '1' });
  await setTimeout(100);
  want({ step: '1' });
  await expect.poll(outcomes).toMatchObject({ stored: 1 });
  expect(refusals).toEqual([422]);
});

// The API server answers both with a 500, which otherwise leaves it open whether a write was stored.
test.for([
  [
    'too large for etcd',
    'patch',
    {
      metadata: { finalizers: Array.from({ length: 9000 }, (_, n) => `example.com/${n}-${'x'.repeat(50)}`) },
      data: { a: 'x'.repeat(1e6) },
    },
  ],
  ['an apply of a field that the kind lacks', 'apply', { novelty: 1 }],
])('a write that is %s is refused, and not resent', async ([, verb, body], { t, expect, onTestFinished }) => {
  const refusals = [];
  const write = { type: configMaps, ...t.ref('a'), lane: 'act', verb, body, fieldManager: 'us' };
  const plan = () => ({ writes: [{ ...write, onRefused: ({ status }) => refusals.push(status) }] });
  const { outcomes } = await control({ t, onTestFinished }, { plan });
  await expect.poll(() => refusals).toEqual([500]);
  expect(outcomes().unknown).toBe(0);
});

test('a 429 is heeded for as long as it asks', async ({ t, expect, onTestFinished }) => {
  const { want, outcomes } = await control({ t, onTestFinished });
  t.proxy.inject(patches, faults.status(429, { 'retry-after': '2' }));
  const start = performance.now();
  want({ step: '1' });
  await expect.poll(outcomes).toMatchObject({ deferred: 1, stored: 1 });
  expect(performance.now() - start).toBeGreaterThan(2000);
});

test('nothing is sent without leave to write', async ({ t, expect, onTestFinished }) => {
  let isLeading = false;
  const { want, queue } = await control({ t, onTestFinished }, { mayWrite: () => isLeading });
  want({ step: '1' });
  await expect.poll(() => queue.backlog('act')).toBe(1);
  expect(t.proxy.sent(patches)).toEqual([]);
  isLeading = true;
  await expect.poll(() => t.dataOf('a')).toEqual({ step: '1' });
});

test('stopping waits until a write in doubt can no longer commit', async ({ t, expect, onTestFinished }) => {
  const { want, queue } = await control({ t, onTestFinished }, { timeoutMs: () => 100 });
  t.proxy.inject(patches, faults.status(504), Infinity);
  const start = performance.now();
  want({ step: '1' });
  await expect.poll(() => t.proxy.sent(patches).length).toBeGreaterThan(0);
  await queue.stop();
  expect(performance.now() - start).toBeGreaterThan(10_000);
});

test('an Event is cut to size, counted when it repeats, and stored once', async ({ t, expect, onTestFinished }) => {
  const { queue } = await control({ t, onTestFinished });
  const report = { object: await t.put('b'), type: 'Normal', reason: 'Tested', message: '€'.repeat(1000) };
  const stored = () => t.admin.list(events, { namespace: t.namespace });
  t.proxy.inject(/^POST/, faults.lostResponse);
  queue.record(report);
  await expect.poll(stored).toHaveLength(1);
  queue.record(report);
  await expect.poll(stored).toMatchObject([{ count: 2, message: '€'.repeat(341) }]);
  expect(queue.stats().droppedEvents).toBe(0);
});

test('a write is in flight until its outcome is known', async ({ t, expect, onTestFinished }) => {
  const { want, outcomes, queue } = await control({ t, onTestFinished });
  const ends = [];
  const isInFlight = () => queue.isInFlight({ type: configMaps, ...t.ref('a') }, () => ends.push(outcomes().unknown));
  const answers = [isInFlight()];
  t.proxy.inject(patches, (exchange) => (answers.push(isInFlight()), faults.lostResponse(exchange)));
  want({ step: '1' });
  await expect.poll(() => ends).toEqual([1]);
  expect([...answers, isInFlight()]).toEqual([false, true, false]);
});
