import { defaultConfiguration } from '@sluice/api';
import { silentLog, systemClock } from '@sluice/kube';
import { expect, test, vi } from 'vitest';
import { Answerer } from './answerer.ts';

// The thread runs outside vitest, which resolves the workspace's sources for this one.
vi.stubEnv('NODE_OPTIONS', '--conditions=@sluice/source');

const queue = (name) =>
  JSON.stringify({
    apiVersion: 'kueue.x-k8s.io/v1beta2',
    kind: 'Cohort',
    metadata: { name },
    spec: { resourceGroups: [] },
  });
const question = (body = '{"spec":{}}') => ({
  resource: 'queuestatuses',
  namespace: 'default',
  body,
  readsAllWorkloads: true,
  readsQueues: true,
});

/** `stored` is what a new thread is sent, and `unsent` what the running one is. */
function start(limits = {}) {
  const source = { stored: [queue('first')], unsent: undefined };
  const changes = {
    take: vi.fn(() => {
      const changed = source.unsent ?? source.stored;
      source.unsent = [];
      return [{ changed, gone: [] }];
    }),
    forget: () => void (source.unsent = undefined),
  };
  const data = { configuration: defaultConfiguration(), adapterLoader: undefined };
  const answerer = new Answerer({ clock: systemClock, log: silentLog }, changes, data, limits);
  const names = async () => JSON.parse((await answerer.ask(question())).body).status.roots.map(({ name }) => name);
  return { answerer, source, changes, names, [Symbol.dispose]: () => answerer[Symbol.dispose]() };
}

test('the first question starts the thread, each sees the changes before it, and an idle thread ends', async () => {
  using t = start({ idleMs: 1500 });
  expect([t.answerer.isRunning, t.changes.take.mock.calls]).toEqual([false, []]);
  expect(await t.names()).toEqual(['first']);
  t.source.stored.push(queue('second'));
  t.source.unsent?.push(queue('second'));
  expect(await t.names()).toEqual(['first', 'second']);
  await expect.poll(() => t.answerer.isRunning, { timeout: 20_000 }).toBe(false);
  expect(t.source.unsent).toBeUndefined();
});

test('a bad question and a long line are refused, and a thread that dies is replaced', async () => {
  using t = start({ mostWaiting: 2 });
  const asked = ['{', '{"spec":{"waiting":-1}}', '{}'].map((body) => t.answerer.ask(question(body)));
  await expect(asked[2]).rejects.toMatchObject({ status: 429 });
  expect(await asked[0]).toEqual({ status: 400, message: 'The question is not valid JSON.' });
  expect(await asked[1]).toMatchObject({ status: 400, message: expect.stringMatching(/^spec\.waiting: /) });
  t.source.unsent.push('damaged');
  await expect(t.names().then(t.names)).rejects.toMatchObject({ status: 503 });
  expect(await t.names()).toEqual(['first']);
});

test.each([
  { limits: { workMs: 1 }, status: 504 },
  { limits: { heapBytes: 1 }, status: 503 },
])('a thread past $limits is ended', async ({ limits, status }) => {
  using t = start(limits);
  t.source.stored = Array.from({ length: 100_000 }, (_, index) => queue(`c${index}`));
  await expect(t.names()).rejects.toMatchObject({ status, message: expect.stringContaining('more than') });
  expect(t.answerer.isRunning).toBe(false);
});
