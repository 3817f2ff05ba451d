import { batchJob } from '@sluice/adapter-batch-job';
import { defaultConfiguration, holdsQuota, kinds } from '@sluice/api';
import { ApiError, silentLog } from '@sluice/kube';
import { expect, test } from 'vitest';

import { flavor, namespace, queue, workload } from '../../core/test/manifests.ts';
import { Controller } from '../src/controller.ts';
import { Cluster, Network } from './cluster/index.ts';

/** A cluster whose queue has room for one Workload. The `others` wait for a queue that does not exist. */
function setUp(others = 600) {
  const cluster = new Cluster(1);
  const { store, timeline, dice } = cluster;
  cluster.faults.isOn = false;
  function create(object) {
    const { plural, namespaced } = kinds[object.kind];
    return store.create(plural, {
      ...object,
      metadata: { ...object.metadata, ...(namespaced && { namespace: 'team' }) },
    });
  }
  const [low, high] = [0, 9].map((priority) => workload(`w${priority}`, 'a', { cpu: 1 }, { priority }));
  [namespace('team'), flavor('default'), ...queue('a', { default: { cpu: 1 } }), low].forEach(create);
  for (let index = 0; index < others; index++) create(workload(`other-${index}`, 'none', { cpu: 1 }));

  function launch({ request = (_, send) => send(), delayMs = () => 0 } = {}) {
    const network = new Network(cluster, () => {});
    const lists = [];
    const controller = new Controller({
      configuration: defaultConfiguration(),
      adapters: [batchJob],
      transport: {
        request(sent) {
          if (sent.query?.limit > 1 && !sent.query.continue) lists.push(sent.path.split('/').at(-1));
          return request(sent, () => network.request(sent));
        },
        watch: (watch) =>
          network.watch({
            ...watch,
            onEvent: (event) => timeline.after(delayMs(), () => watch.signal.aborted || watch.onEvent(event)),
          }),
      },
      clock: timeline.clockWhile(() => true),
      random: dice.random,
      log: silentLog,
    });
    return { controller, listsOf: (plural) => lists.filter((name) => name === plural).length };
  }
  function wait(seconds) {
    const end = timeline.elapsed + seconds * 1000;
    return timeline.runUntil(() => end);
  }
  const holding = () => store.list('workloads').flatMap((one) => (holdsQuota(one) ? [one.metadata.name] : []));
  /** The old leader's last decision, which a new one would not make. */
  function admitLow() {
    const { metadata } = store.list('workloads')[0];
    const podSetAssignments = [{ name: 'main', count: 1, flavors: { cpu: 'default' }, resourceUsage: { cpu: '1' } }];
    const reserved = { type: 'QuotaReserved', status: 'True', reason: 'QuotaReserved', message: '' };
    const conditions = [{ ...reserved, lastTransitionTime: metadata.creationTimestamp }];
    const status = { admission: { clusterQueue: 'a', podSetAssignments }, conditions };
    store.applyStatus('workloads', metadata, { status }, 'kueue-admission');
  }
  return { store, create, high, admitLow, launch, wait, holding };
}

const isTouch = ({ body }) => body?.metadata?.annotations?.['sluice.dev/leader-since'] !== undefined;
const refuse = () => Promise.reject(new ApiError(403, 'Forbidden', 'denied'));

test.each([
  { name: 'lags', delayMs: 2000, lists: 1 },
  { name: 'of one page lags', delayMs: 2000, others: 0, lists: 2 },
  { name: 'has stalled', delayMs: 60_000, lists: 2 },
  { name: 'lags, and whose annotation is refused', delayMs: 2000, onTouch: refuse, lists: 2 },
  { name: 'lags, and whose annotation is undone', delayMs: 2000, onTouch: async (stale) => stale, lists: 2 },
])(
  'a new leader whose watch $name gives no quota twice, and lists $lists times',
  async ({ delayMs, onTouch, others, lists }) => {
    const { store, create, high, admitLow, launch, wait, holding } = setUp(others);
    const stale = store.list('workloads')[0];
    const waiting = create(high);
    const follower = launch({
      delayMs: () => delayMs,
      request: (sent, send) => (onTouch && isTouch(sent) ? onTouch(stale) : send()),
    });
    void follower.controller.watch();
    await wait(3);
    admitLow();

    void follower.controller.lead({ afresh: true });
    await wait(10);
    expect([holding(), follower.listsOf('workloads')]).toEqual([['w0'], lists]);
    expect(store.get('workloads', waiting.metadata).status.conditions[0].reason).toBe('WaitingForQuota');
  },
);

test.each([600, 0])(
  'without an election, a stale cache of the server does no harm beside %i others',
  async (others) => {
    const { store, create, high, admitLow, launch, wait, holding } = setUp(others);
    const waiting = create(high);
    const stale = structuredClone({
      metadata: { resourceVersion: String(store.version) },
      items: store.list('workloads'),
    });
    admitLow();
    const { controller, listsOf } = launch({
      delayMs: () => 2000,
      request: async (sent, send) => (sent.query?.resourceVersionMatch ? stale : send()),
    });
    void controller.lead();
    await wait(10);
    expect([holding(), listsOf('workloads')]).toEqual([['w0'], 1]);
    expect(store.get('workloads', waiting.metadata).status.conditions[0].reason).toBe('WaitingForQuota');
  },
);

test.each([
  { delayMs: 1000, lists: 1 },
  { delayMs: 60_000, lists: 2 },
])('a large kind whose watch is $delayMs ms behind is current after $lists lists', async ({ delayMs, lists }) => {
  const { create, launch, wait } = setUp(0);
  for (let index = 0; index < 600; index++) create(namespace(`team-${index}`));
  const { controller, listsOf } = launch({ delayMs: () => delayMs });
  void controller.watch();
  await wait(5);
  create(namespace('last'));
  const seen = controller
    .lead({ afresh: true })
    .then(() => controller.runtime.cache.watch(kinds.Namespace).get('last'));
  await wait(10);
  expect([(await seen)?.metadata.name, listsOf('namespaces')]).toEqual(['last', lists]);
});

test('at a start, an admission does not wait until the rest of the backlog has been looked at', async () => {
  const { store, create, high, launch, wait, holding } = setUp(2000);
  store.delete('workloads', store.list('workloads')[0].metadata);
  create(high);
  let unplanned;
  const { controller } = launch({
    request(sent, send) {
      if (sent.body?.status?.admission) unplanned ??= controller.runtime.reconcilers.queue.stats().unplanned;
      return send();
    },
  });
  void controller.lead();
  await wait(5);
  expect(holding()).toEqual(['w9']);
  expect(unplanned).toBeGreaterThan(1000);
});
