import { DependencyKeys, defaultConfiguration, keyOf } from '@sluice/api';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { NOW, flavor, queue, sourced, stateOf, workload } from '../../test/states.ts';
import { explain, explainLive, LiveCluster, parseSnapshot, parseTrace, plan, replay, snapshotOf } from '../index.ts';
import { Model } from './model.ts';

const { after, afterAny } = DependencyKeys;
const queues = [flavor('f'), queue('a', { f: { cpu: 2 } }), queue('b', { f: { cpu: 2 } })];

const job = (name, { to = 'a', hours = 0, needs = [] as string[], key = after } = {}) =>
  workload(
    name,
    to,
    { cpu: 1 },
    {
      maximumExecutionTimeSeconds: hours * 3600 || undefined,
      metadata: { annotations: { [key]: needs.map((other) => `workload/${other}`).join() } },
    },
  );

const chain = [
  job('one', { hours: 1 }),
  job('two', { to: 'b', hours: 2, needs: ['one'] }),
  job('three', { needs: ['two'] }),
];

test('the expected start follows a chain through another queue, from a snapshot and from a live cluster', () => {
  const state = stateOf([queues, chain]);
  const live = new LiveCluster(state.configuration);
  live.update(state.objects, [], NOW);
  const { objects } = parseSnapshot(JSON.stringify(snapshotOf(state.objects, NOW)), 'snapshot.json');
  const answers = [
    explain({ ...state, objects }, 'default/three'),
    explainLive(live, live.workload('default/three'), { now: NOW }),
  ];
  for (const answer of answers)
    expect(answer).toMatchObject({
      cause: { reason: 'WaitingForDependency', message: 'It waits for workload/two to succeed' },
      findings: [{ subject: 'workload/two', message: 'must succeed: it has not ended yet' }],
      expectedStart: { time: '2026-01-01T15:00:00Z', after: ['workload/two'] },
    });
});

test.each([
  [[job('one')], 'it depends on workload/one, which has no time limit'],
  [[], 'it depends on workload/one, which is in no queue'],
  [[job('one', { to: 'typo' })], 'it depends on workload/one, which waits: LocalQueue typo does not exist'],
])('no start is known: %#', (first, message) => {
  const state = stateOf([queues, first, chain.slice(1)]);
  expect(explain(state, 'default/three').unknownStart.message).toBe(message);
});

test('plan tells a job that waits from those that never run', () => {
  const finished = (name, reason) => ({
    ...job(name),
    status: {
      conditions: [
        { type: 'Finished', status: 'True', reason, message: '', lastTransitionTime: '2026-01-01T00:00:00Z' },
      ],
    },
  });
  const state = stateOf([queues, job('one')]);
  const ended = [finished('good', 'Succeeded'), finished('bad', 'Failed')].map((each) => ({
    ...each,
    metadata: { name: each.metadata.name, namespace: 'default', uid: each.metadata.name },
  }));
  const change = [['one'], ['good'], ['bad'], ['n4'], ['n3']].map((needs, index) => job(`n${index}`, { needs }));
  const { jobs } = plan({ ...state, objects: [...state.objects, ...ended] }, sourced(change), { adapters: [] });
  expect(jobs.map(({ outcome }) => outcome)).toEqual(['waiting', 'admitted', 'neverRuns', 'neverRuns', 'neverRuns']);
});

const graphs = fc.array(fc.uniqueArray(fc.nat(7), { maxLength: 2 }), { minLength: 8, maxLength: 8 });

test('exactly the jobs on a cycle are told so, whatever came and went before', async () => {
  const empty = stateOf(queues);
  const property = fc.property(graphs, fc.array(fc.nat(7), { maxLength: 3 }), (graph, removed) => {
    const needs = graph.map((others, index) => others.filter((other) => other !== index));
    const state = stateOf([
      queues,
      needs.map((others, index) => job(`j${index}`, { needs: others.map((i) => `j${i}`) })),
    ]);
    const model = new Model({ ...empty, objects: state.objects });
    for (const index of new Set(removed)) model.end(`default/j${index}`);
    for (const [index, others] of needs.entries()) {
      const reached = new Set(others);
      for (const other of reached) if (!removed.includes(other)) needs[other].forEach((next) => reached.add(next));
      const stored = model.workloads.get(`default/j${index}`);
      const isTold = !!stored && model.scheduler.standingOf(keyOf(stored)).verdict?.kind === 'dependencyCycle';
      expect(isTold).toBe(!!stored && reached.has(index));
    }
  });
  await fc.assert(property, { seed: 25, numRuns: 60 });
});

test('in a replay no job starts before its dependencies have ended as asked, and none waits beside free quota', async () => {
  const { objects } = stateOf([flavor('f'), queue('a', { f: { cpu: 3 } }, { queueingStrategy: 'StrictFIFO' })]);
  const others = fc.uniqueArray(fc.nat(9), { maxLength: 2 });
  const row = fc.record({ submit: fc.nat(40), runtime: fc.integer({ min: 1, max: 24 }), strict: others, any: others });
  const seen = new Set();
  const property = fc.property(fc.array(row, { minLength: 10, maxLength: 10 }), (rows) => {
    // Most edges point backwards, or nearly every job would be behind a cycle.
    const kept = (list, index) => list.filter((other) => other < index || other === index + 7);
    const jobs = rows.map((each, i) => ({ ...each, strict: kept(each.strict, i), any: kept(each.any, i) }));
    const names = (list) => list.map((other) => `j${other}`).join(' ');
    const lines = jobs.map(
      (each, i) => `j${i},${each.submit},${each.runtime},20,1,${names(each.strict)},${names(each.any)}`,
    );
    const trace = parseTrace(['name,submit,runtime,timelimit,cpu,after,after_any', ...lines].join('\n'), 'jobs.csv');
    const { runs, leftOut } = replay({ configuration: defaultConfiguration(), objects }, trace);
    for (const cause of leftOut.keys()) seen.add(cause);
    const runOf = (index) => runs.find((run) => run.job.name === `j${index}`);
    for (const [index, { submit, strict, any }] of jobs.entries()) {
      const successes = strict.map((other) => (runOf(other)?.outcome === 'finished' ? runOf(other).end : Infinity));
      const ready = Math.max(submit, ...successes, ...any.map((other) => runOf(other)?.end ?? Infinity));
      const start = runOf(index)?.start ?? Infinity;
      expect(start).toBeGreaterThanOrEqual(ready);
      expect(start < Infinity).toBe(ready < Infinity);
      for (let time = ready; time < start; time++)
        expect(runs.filter((run) => run.start <= time && time < run.end)).toHaveLength(3);
    }
  });
  await fc.assert(property, { seed: 25, numRuns: 200 });
  expect(seen.size).toBe(3);
});

test('after-any is explained as such', () => {
  const state = stateOf([queues, job('one'), job('two', { needs: ['one', 'none'], key: afterAny })]);
  expect(explain(state, 'default/two').cause.message).toBe(
    'It waits for workload/one, workload/none to end. There is no workload/none yet',
  );
});
