// On random clusters with topology, policies and checks, all that `explain` states comes true in the simulator.
import { deepStrictEqual as same } from 'node:assert';
import { isTrue, keyOf, Keys, toAmount } from '@sluice/api';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import {
  CHECK,
  checked,
  node,
  ON_NODES,
  POOL,
  priorityClass,
  TOPOLOGY,
  withPods,
  workloadIn,
} from '../../test/nodes.ts';
import {
  FAIR_SHARING,
  flavor,
  GPU,
  localQueue,
  namespace,
  NOW,
  pods,
  policy,
  queue,
  stateOf,
  workload,
} from '../../test/states.ts';
import { explain, explainLive, lastOfEach, LiveCluster } from '../index.ts';
import { stateAround } from '../live/relevant.ts';
import { Model } from '../model/model.ts';

const MINUTE = 60_000;
const TAINT = { key: 'repair', value: 'yes', effect: 'NoSchedule' };
const sometimes = (value, freq = 3) =>
  fc.oneof({ arbitrary: fc.constant(undefined), weight: freq }, { arbitrary: value, weight: 1 });
const seldom = (value, freq?) => sometimes(fc.constant(value), freq);

const anyQueue = fc.record({
  spec: fc.record({
    queueingStrategy: fc.constantFrom('StrictFIFO', 'BestEffortFIFO'),
    cohortName: fc.constantFrom('all', 'all', 'other'),
    preemption: fc.record({
      withinClusterQueue: fc.constantFrom('Never', 'LowerPriority'),
      reclaimWithinCohort: fc.constantFrom('Never', 'LowerPriority', 'Any'),
    }),
  }),
  flavors: fc.constantFrom(['x'], ['x', 'y'], ['nodes'], ['nodes'], ['nodes', 'x'], ['few', 'nodes']),
  check: sometimes(fc.constantFrom('all', 'last'), 4),
  rules: fc.record({
    backfill: seldom(true, 2),
    minRuntime: seldom({ withinQueue: '15m', reclaim: '25m' }, 2),
    runtime: sometimes(fc.constantFrom({ default: '20m' }, { max: '50m' })),
    budget: seldom({ period: 'Day', hours: { [GPU]: 8 } }, 6),
  }),
});
const anyJob = fc.record({
  count: fc.integer({ min: 1, max: 6 }),
  priority: fc.nat(2),
  queueName: fc.constantFrom('a', 'b'),
  minutes: fc.constantFrom(10, 10, 20, 20, 30, 30, 40, 60, undefined),
  level: fc.constantFrom(undefined, 'rack', 'rack', 'block'),
  isHidden: fc.boolean(),
});
const anyCluster = fc.record({
  queues: fc.tuple(anyQueue, anyQueue),
  nodes: fc.array(sometimes(fc.constantFrom({ cordoned: true }, { ready: 'False' }, { taints: [TAINT] }), 5), {
    minLength: 5,
    maxLength: 5,
  }),
  jobs: fc.array(anyJob, { minLength: 6, maxLength: 11 }),
  config: fc.constantFrom({}, {}, FAIR_SHARING, { featureGates: { PriorityBoost: true } }),
  classes: fc.subarray([1, 2, 100]),
  checkMinutes: fc.constantFrom(1, 15, Infinity),
});

const QUOTAS = { x: 5, y: 3, nodes: 8, few: 8 };

function stateFor({ queues, nodes, jobs, config, classes }) {
  const settings = queues.map(({ spec, flavors, check, rules }, index) => {
    const name = 'ab'[index];
    const quotas = Object.fromEntries(flavors.map((each) => [each, { [GPU]: QUOTAS[each] }]));
    const checks = check && checked(check === 'last' ? flavors.slice(-1) : undefined);
    const theirs = { ...localQueue(name, name), metadata: { name, namespace: 'theirs' } };
    return [queue(name, quotas, { ...spec, ...checks }), theirs, policy(name, rules)];
  });
  const workloads = jobs.map(({ count, priority, queueName, minutes, level, isHidden }, index) => {
    const isPlaced = level && queues['ab'.indexOf(queueName)].flavors.includes('nodes');
    const podSets = pods(count, { [GPU]: 1 }, isPlaced ? { topologyRequest: { required: level } } : {});
    return workload(`${isHidden ? 'secret' : 'w'}${index}`, queueName, podSets, {
      priority,
      maximumExecutionTimeSeconds: minutes && minutes * 60,
      metadata: { namespace: isHidden ? 'theirs' : 'default' },
    });
  });
  const paths = ['b1/r1/n1', 'b1/r1/n2', 'b1/r2/n3', 'b2/r3/n4', 'b2/r3/n5'];
  return stateOf(
    [
      [TOPOLOGY, CHECK, flavor('x'), flavor('y'), flavor('nodes', ON_NODES)],
      flavor('few', { ...ON_NODES, nodeLabels: { rack: 'r2' } }),
      nodes.map((trouble, index) => node(paths[index], { ...POOL, [GPU]: 2, ...trouble })),
      classes.map((value) => priorityClass(`p${value}`, value)),
      settings,
      workloads,
    ],
    config,
  );
}

/**
 * When the Workload is admitted, if within the horizon. The life cycle itself enforces the time limits, and each check passes
 * after a while. The jobs that `overruns` picks by their title and time stay past their limits.
 */
function startOf(state, key, { until, checkMinutes = Infinity, overruns = () => false, condition = 'Admitted' }) {
  const model = new Model(state);
  for (let now = NOW; now <= until;) {
    model.advance(now);
    for (const [each, held] of model.workloads) {
      if (!isTrue(held, 'QuotaReserved') || overruns(held, now)) continue;
      const reserved = held.status.conditions.find(({ type }) => type === 'QuotaReserved');
      if (now >= Date.parse(reserved.lastTransitionTime) + checkMinutes * MINUTE && !isTrue(held, 'Admitted')) {
        const admissionChecks = held.status.admissionChecks.map((check) => ({ ...check, state: 'Ready' }));
        model.apply({ ...held, status: { ...held.status, admissionChecks } });
      }
      model.review(each);
      if (!model.workload(each).spec.active) model.end(each);
    }
    model.settle();
    if (isTrue(model.workloads.get(key), condition)) return now;
    const step = now < NOW + 240 * MINUTE ? MINUTE : 5 * MINUTE;
    now = Math.min(now - (now % step) + step, Math.max(model.wakeAt, now + 1000), now < until ? until : Infinity);
  }
  return undefined;
}

/** Makes the change as its message tells the user to. */
function applied(state, key, remedy) {
  const changed = { ...state, objects: structuredClone(state.objects) };
  const { metadata, spec } = workloadIn(changed, key);
  const named = (kind, name) => changed.objects.find((each) => each.kind === kind && each.metadata.name === name);
  const [podSet] = spec.podSets;
  const [, label] = /label kueue.x-k8s.io\/priority-class: (\S+)/.exec(remedy.message) ?? [];
  const [, boost] = /priority-boost: "(\d+)"/.exec(remedy.message) ?? [];
  if (label) spec.priority = named('WorkloadPriorityClass', label).value;
  else if (boost) metadata.annotations = { [Keys.priorityBoost]: boost };
  else if (remedy.kind === 'priority') spec.priority = remedy.priority;
  if (remedy.kind === 'timeLimit') spec.maximumExecutionTimeSeconds = remedy.seconds;
  if (remedy.kind === 'podCount') podSet.count = remedy.count;
  if (remedy.kind === 'toleration') podSet.template.spec.tolerations = [{ operator: 'Equal', ...remedy.taint }];
  if (remedy.kind === 'topology') podSet.topologyRequest = { [remedy.mode]: remedy.level };
  const owner = named('ClusterQueue', remedy.clusterQueue)?.spec;
  for (const [path, value] of Object.entries(remedy.settings ?? {})) {
    const [field, inner] = path.split('.');
    owner.preemption[field] = inner ? { ...owner.preemption[field], [inner]: value } : value;
  }
  for (const { flavor: name, resource, amount } of remedy.additions ?? []) {
    const [quota] = owner.resourceGroups[0].flavors.find((each) => each.name === name).resources;
    quota.nominalQuota = Number(toAmount(resource, quota.nominalQuota) + toAmount(resource, amount));
  }
  return changed;
}

const alone = (state, key) => ({
  ...state,
  objects: state.objects.filter(
    (each) => each.kind !== 'QueuePolicy' && (each.kind !== 'Workload' || keyOf(each) === key),
  ),
});

function repaired(state) {
  const conditions = [{ type: 'Ready', status: 'True' }];
  const repair = (each) =>
    each.kind === 'Node' ? { ...each, spec: {}, status: { ...each.status, conditions } } : each;
  return { ...state, objects: state.objects.map(repair) };
}

const hasQuotaNow = (state, key) => startOf(state, key, { until: NOW, condition: 'QuotaReserved' }) === NOW;

function checkAnswer(state, key, checkMinutes, seen) {
  const answer = explain(withPods(state), key);
  const { expectedStart, unknownStart, neverFits, remedies } = answer;
  expect(JSON.parse(JSON.stringify(answer))).toEqual(answer);
  expect(answer.state).toBe('waiting');
  const live = new LiveCluster(state.configuration);
  live.update([namespace('default'), namespace('theirs'), ...withPods(state).objects], [], NOW);
  // Which of two trees is first to try freed nodes follows the order of the objects, so both are given the same.
  const objects = lastOfEach([...stateAround(live, live.workload(key), NOW).objects, ...withPods(state).objects]);
  expect(explainLive(live, live.workload(key), { now: NOW })).toEqual(explain({ ...state, objects }, key));
  const confined = explain(withPods(state), key, { mayRead: () => false });
  expect(JSON.stringify(confined)).not.toMatch(/secret|theirs/);
  expect([confined.expectedStart?.time, confined.remedies.length]).toEqual([expectedStart?.time, remedies.length]);

  for (const remedy of remedies) {
    const condition = remedy.checks.length > 0 ? 'QuotaReserved' : 'Admitted';
    same(startOf(applied(state, key, remedy), key, { until: NOW, condition }), NOW, remedy.message);
    seen.add(remedy.from?.kind ?? remedy.kind);
  }
  const time = Date.parse(expectedStart?.time ?? unknownStart?.quotaBy);
  if (time) {
    const condition = expectedStart ? 'Admitted' : 'QuotaReserved';
    same(startOf(state, key, { until: time, checkMinutes, condition }), time);
    seen.add(expectedStart ? 'start' : 'quotaBy');
  } else if (unknownStart && !['AdmissionCheck', 'RaceForNodes'].includes(unknownStart.reason)) {
    same(startOf(state, key, { until: NOW + 300 * MINUTE }), undefined, unknownStart.message);
  }
  for (const title of expectedStart?.after ?? []) {
    // Of the jobs that end then, only the others that are named do.
    const mayEnd = ({ metadata }) =>
      expectedStart.after.some((each) => each !== title && each.split(' ')[0] === `workload/${metadata.name}`);
    const overruns = (held, now) => now === time && !mayEnd(held);
    same(startOf(state, key, { until: time, overruns }), undefined, `without ${title}`);
    seen.add('after');
  }
  if (neverFits) same(hasQuotaNow(repaired(alone(state, key)), key), false);
  if (unknownStart?.reason === 'Nodes')
    same(
      [alone(state, key), repaired(alone(state, key))].map((each) => hasQuotaNow(each, key)),
      [false, true],
    );
  if (!expectedStart && !unknownStart && !neverFits) same(answer.cause.reason, 'ExceedsMaxRuntime');
  seen.add(neverFits ? 'never' : unknownStart?.reason);
}

test('each start, "never" and remedy comes true, and no hidden job is named', { timeout: 180_000 }, async () => {
  const seen = new Set();
  await fc.assert(
    fc.property(anyCluster, (cluster) => {
      const state = stateFor(cluster);
      const waiting = state.objects.filter(
        (each) => each.kind === 'Workload' && each.metadata.namespace === 'default' && !isTrue(each, 'QuotaReserved'),
      );
      for (const key of waiting.slice(-2).map(keyOf)) checkAnswer(state, key, cluster.checkMinutes, seen);
    }),
    { seed: 11, numRuns: 200 },
  );
  const starts = ['start', 'after', 'quotaBy', 'never', 'Nodes', 'AdmissionCheck', 'NoTimeLimit', 'RaceForNodes'];
  const priorities = ['priority', 'WorkloadPriorityClass', 'boost'];
  const others = ['podCount', 'preemption', 'quota', 'timeLimit', 'toleration', 'topology'];
  expect([...starts, ...priorities, ...others].filter((each) => !seen.has(each))).toEqual([]);
});
