import { extensionOf, findCondition, isTrue, timestamp, transitionTime } from '@sluice/api';
import { expect, test } from 'vitest';
import { Cluster } from '../../../test/cluster.ts';
import { flavor, policy, queue, workload } from '../../../test/manifests.ts';
import { withAnnotations } from '../../base/metadata.ts';
import { withExtensionOf } from '../multikueue/copies.ts';
import { releaseQuota } from './eviction.ts';
import { reconcileWorkload } from './reconcile.ts';

const [MINUTE, HOUR] = [60_000, 3_600_000];
const KEY = 'sluice.dev/extended-by';

function perform(cluster, effects) {
  for (const { object, next, status } of effects) cluster.store(next ?? { ...object, status });
}

/** Stores all that is due for the Workload, and returns the last result. */
function review(cluster, name = 'train') {
  cluster.decide();
  const { configuration, scheduler, now } = cluster;
  const standing = scheduler.standingOf(cluster.keyOf(name));
  const result = reconcileWorkload(cluster.get(name), { standing, configuration, hasManagedJob: false }, now);
  perform(cluster, result.effects);
  return result.effects.length > 0 ? review(cluster, name) : result;
}

function running(settings = {}, spec = { maximumExecutionTimeSeconds: 3600 }) {
  const cluster = new Cluster({}, flavor('f'), queue('q', { f: { cpu: 2 } }), { ...policy('q', settings), status: {} });
  review(cluster.apply(workload('train', 'q', { cpu: 1 }, spec)));
  cluster.patch('train', { conditions: { PodsReady: true } });
  return { cluster, start: cluster.now };
}

const ask = (cluster, text, name = 'train') => cluster.store(withAnnotations(cluster.get(name), { [KEY]: text }));

function extend(cluster, text, name = 'train') {
  ask(cluster, text, name);
  review(cluster, name);
  return extensionOf(cluster.get(name));
}

function runsAt(cluster, time) {
  cluster.now = time;
  review(cluster);
  return !isTrue(cluster.get('train'), 'Evicted');
}

test.each([
  { name: 'its own limit', settings: {}, spec: { maximumExecutionTimeSeconds: 3600 } },
  { name: "a policy's default", settings: { runtime: { default: '1h' } }, spec: {} },
])('an extension adds to $name, also after a restart', ({ settings, spec }) => {
  const { cluster, start } = running(settings, spec);
  expect(extend(cluster, '2h')).toEqual({ asked: 7200, granted: 7200 });
  expect(runsAt(cluster.restart(), start + 3 * HOUR - 1000)).toBe(true);
  expect(runsAt(cluster, start + 3 * HOUR)).toBe(false);
});

test.each([
  { settings: { runtime: { max: '90m' } }, granted: 1800, reason: 'ExceedsMaxRuntime' },
  { settings: { runtime: { max: '1h' } }, granted: 0, reason: 'ExceedsMaxRuntime' },
  { settings: { budget: { period: 'Day', hours: { cpu: 2 } } }, granted: 3600, reason: 'ExceedsBudget' },
  { settings: { budget: { period: 'Day', hours: { cpu: 24 } } }, granted: 360_000, reason: 'Granted' },
  { settings: {}, spec: {}, granted: 0, reason: 'NoTimeLimit' },
])('of 100h it gets $granted s: $reason', ({ settings, spec, granted, reason }) => {
  const { cluster } = running(settings, spec);
  expect(extend(cluster, '100h').granted).toBe(granted);
  expect(findCondition(cluster.get('train'), 'Extended').reason).toBe(reason);
});

test('two requests at once do not both get the rest of a budget', () => {
  const { cluster } = running({ budget: { period: 'Day', hours: { cpu: 3 } } });
  review(cluster.apply(workload('other', 'q', { cpu: 1 }, { maximumExecutionTimeSeconds: 3600 })), 'other');
  for (const name of ['train', 'other']) ask(cluster, '1h', name);
  cluster.decide();
  const granted = ['train', 'other'].map((name) => cluster.scheduler.standingOf(`default/${name}`).extension.granted);
  expect(granted).toEqual([3600, 0]);
});

test('a run keeps its extension under a lower max, and loses it when the annotation goes', () => {
  const { cluster, start } = running({ runtime: { max: '4h' } });
  extend(cluster, '2h');
  cluster.apply(policy('q', { runtime: { max: '1h' } }));
  expect(extend(cluster, '3h').granted).toBe(7200);
  expect(extend(cluster, undefined).granted).toBe(0);
  expect(runsAt(cluster, start + HOUR)).toBe(false);
});

test('a request that no manager saw in time still saves the run', () => {
  const { cluster, start } = running();
  ask(cluster, '2h');
  cluster.restart().now = start + 2 * HOUR;
  const context = { standing: cluster.scheduler.standingOf('default/train'), configuration: cluster.configuration };
  expect(reconcileWorkload(cluster.get('train'), context, cluster.now).effects).toEqual([]);
  expect(runsAt(cluster, cluster.now)).toBe(true);
});

test('it ends with the run, and the time that it paid for does not count against the next', () => {
  const { cluster, start } = running();
  extend(cluster, '2h');
  cluster.now = start + 2 * HOUR + 10 * MINUTE;
  cluster.patch('train', { conditions: { Evicted: [true, 'Preempted'] } });
  perform(cluster, releaseQuota(cluster.get('train'), cluster.now));
  review(cluster);
  const again = cluster.patch('train', { conditions: { PodsReady: true } }).get('train');
  expect([again.metadata.annotations, extensionOf(again), isTrue(again, 'Admitted')]).toEqual([
    undefined,
    undefined,
    true,
  ]);
  const end = transitionTime(again, 'Admitted') + 50 * MINUTE;
  expect([runsAt(cluster, end - 1000), runsAt(cluster, end)]).toEqual([true, false]);
});

test("backfill's reserved start follows, and lets a longer job pass", () => {
  const { cluster, start } = running({ backfill: true });
  const reserved = () => cluster.scheduler.policyReport('q', cluster.now).status.reservedStarts[0].time;
  const long = workload('long', 'q', { cpu: 1 }, { maximumExecutionTimeSeconds: 7200 });
  expect(cluster.submit(workload('big', 'q', { cpu: 2 }), long).admitted).toEqual([]);
  expect(reserved()).toBe(timestamp(start + HOUR));
  ask(cluster, '2h');
  expect(cluster.settle().admitted).toEqual(['long']);
  expect(reserved()).toBe(timestamp(start + 3 * HOUR));
});

test.each([
  { limit: 3600, after: 50 * MINUTE },
  { limit: 60, after: 30_000 },
])('a job of $limit s is warned after $after ms', ({ limit, after }) => {
  const owner = { apiVersion: 'batch/v1', kind: 'Job', name: 'job', uid: 'u', controller: true };
  const { cluster, start } = running(
    {},
    { maximumExecutionTimeSeconds: limit, metadata: { ownerReferences: [owner] } },
  );
  expect(review(cluster)).toMatchObject({ warnings: [], wakeAt: start + after });
  cluster.now = start + after;
  const [{ about, reason, message }] = review(cluster).warnings;
  expect([about.kind, reason]).toEqual(['Job', 'TimeLimitApproaching']);
  expect(message).toContain(timestamp(start + limit * 1000));
  extend(cluster, '1h');
  expect(review(cluster).warnings).toEqual([]);
});

test("a worker's copy asks for what the hub has granted, once it has quota", () => {
  const [hub, worker] = [running({ runtime: { max: '2h' } }).cluster, running().cluster];
  extend(hub, '5h');
  const copy = worker.get('train');
  expect(withExtensionOf(hub.get('train'), copy).metadata.annotations).toEqual({ [KEY]: '3600s' });
  expect(withExtensionOf(hub.get('train'), { ...copy, status: {} }).metadata.annotations).toBeUndefined();
});
