import { isTrue, keyOf, toAmount, userOf } from '@sluice/api';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { allOf, clusterOf, decideAll, histories, play } from '../../../../test/histories.ts';
import { policy } from '../../../../test/manifests.ts';
import { freeIn, holdsQuota, stillNeeded } from '../../../../test/quota-model.ts';

const RUNS = { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 100), endOnFailure: true };

const maybe = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });
const perUser = fc.record({
  maxRunning: maybe(fc.integer({ min: 1, max: 3 })),
  resources: maybe(fc.record({ cpu: fc.integer({ min: 2, max: 8 }), gpu: fc.nat(4) }, { requiredKeys: [] })),
  takeTurns: maybe(fc.boolean()),
});
const policies = fc
  .tuple(fc.constantFrom('c0', 'c0', 'c1', 'q0', 'q1', 'q2'), perUser, fc.constantFrom(undefined, undefined, true))
  .map(([name, limits, backfill]) =>
    policy(name, { perUser: limits, backfill }, name.startsWith('c') ? 'Cohort' : 'ClusterQueue'),
  );
const cases = fc.record({
  history: histories,
  policies: fc.array(policies, { minLength: 1, maxLength: 3 }),
  edit: policies,
  users: fc.array(fc.constantFrom('a', 'a', 'b', 'c'), { minLength: 7, maxLength: 7 }),
});

function throughout({ history, policies: first, edit, users }, afterBurst) {
  const cluster = clusterOf(history).apply(first);
  let submitted = 0;
  for (const [index, burst] of history.bursts.entries()) {
    if (index === 12) cluster.apply(edit);
    for (const event of burst) {
      play(cluster, event);
      if (event.kind !== 'submit') continue;
      const made = allOf(cluster, 'Workload').at(-1);
      const annotations = { 'sluice.dev/user': users[submitted++ % users.length] };
      cluster.store({ ...made, metadata: { ...made.metadata, annotations } });
    }
    afterBurst(cluster);
  }
}

function namesAbove(cluster, clusterQueue) {
  const names = [clusterQueue];
  let cohort = cluster.get(clusterQueue, 'ClusterQueue')?.spec.cohortName;
  for (; cohort; cohort = cluster.get(cohort, 'Cohort')?.spec.parentName) names.push(cohort);
  return names;
}

const requestOf = ({ template }, resource) =>
  Number(toAmount(resource, template.spec.containers[0].resources.requests[resource] ?? 0));

/** Counted from the stored object alone. One that waits counts at its smallest. */
function amountOf(workload, resource) {
  if (!resource) return 1;
  const amounts = workload.spec.podSets.map((podSet, index) => {
    const granted = holdsQuota(workload) ? workload.status.admission.podSetAssignments[index].count : podSet.minCount;
    return requestOf(podSet, resource) * Math.min(granted ?? Infinity, stillNeeded(workload, podSet.name));
  });
  return amounts.reduce((a, b) => a + b);
}

/** The limits that its user would be past with the Workload in that queue. */
function passedBy(cluster, workload, clusterQueue) {
  const others = allOf(cluster, 'Workload').filter(
    (each) => holdsQuota(each) && userOf(each) === userOf(workload) && keyOf(each) !== keyOf(workload),
  );
  return namesAbove(cluster, clusterQueue).flatMap((name) => {
    const { maxRunning = Infinity, resources = {} } = cluster.get(name, 'QueuePolicy')?.spec.perUser ?? {};
    const under = others.filter(({ status }) => namesAbove(cluster, status.admission.clusterQueue).includes(name));
    const limits = Object.entries(resources).map(([resource, most]) => [resource, Number(toAmount(resource, most))]);
    return [['', maxRunning], ...limits].filter(([resource, limit]) => {
      const total = [workload, ...under].reduce((sum, each) => sum + amountOf(each, resource), 0);
      return amountOf(workload, resource) > 0 && total > limit;
    });
  });
}

test('no admission takes a user past a limit', async () => {
  const property = fc.property(cases, (each) => {
    throughout(each, (cluster) => {
      for (const decision of cluster.decide()) {
        cluster.commit(decision);
        if (decision.kind !== 'reserve') continue;
        expect(passedBy(cluster, cluster.get(decision.workload), decision.admission.clusterQueue)).toEqual([]);
      }
    });
  });
  await fc.assert(property, RUNS);
});

const isForLimit = (kind) => kind === 'userLimitReached' || kind === 'exceedsUserLimit';

function fitsNow(cluster, waiting) {
  const { queueName, podSets } = waiting.spec;
  const fitsIn = ({ name }) =>
    ['cpu', 'gpu'].every(
      (resource) => amountOf(waiting, resource) <= Math.max(0, freeIn(cluster, queueName, name, resource)),
    );
  return podSets.length === 1 && cluster.get(queueName, 'ClusterQueue').spec.resourceGroups[0].flavors.some(fitsIn);
}

test('at rest the reason is a limit just where one is passed, and nothing that the limits allow waits', async () => {
  const seen = new Set();
  const property = fc.property(cases, (each) => {
    throughout(each, (cluster) => {
      cluster.settle();
      const waiting = allOf(cluster, 'Workload').filter((one) => !holdsQuota(one) && !isTrue(one, 'Finished'));
      const kindOf = (one) => cluster.scheduler.standingOf(keyOf(one)).verdict.kind;
      const kinds = new Set(waiting.map(kindOf));
      /** Under StrictFIFO, the head is the first that no limit holds. Those behind it are not tried. */
      const isBehindHead = (one) =>
        cluster.get(one.spec.queueName, 'ClusterQueue').spec.queueingStrategy === 'StrictFIFO' &&
        cluster.scheduler.pendingInOrder(one.spec.queueName).find((key) => !isForLimit(kindOf(cluster.get(key)))) !==
          keyOf(one);
      // A claim counts against a limit, and is not stored.
      if (kinds.has('awaitingVictims')) return;
      for (const kind of kinds) seen.add(kind);
      const isPast = (one) => passedBy(cluster, one, one.spec.queueName).length > 0;
      const keysWhere = (isWrong) => waiting.filter((one) => isWrong(one, kindOf(one))).map(keyOf);
      expect(keysWhere((one, kind) => isForLimit(kind) && !isPast(one))).toEqual([]);
      expect(keysWhere((one, kind) => kind === 'doesNotFit' && !isBehindHead(one) && isPast(one))).toEqual([]);
      const couldStart = (one, kind) =>
        ['doesNotFit', 'behindHead'].includes(kind) && !isBehindHead(one) && fitsNow(cluster, one);
      expect(kinds.has('quotaBooked') ? [] : keysWhere(couldStart)).toEqual([]);
    });
  });
  await fc.assert(property, RUNS);
  expect([...seen]).toEqual(expect.arrayContaining(['userLimitReached', 'exceedsUserLimit', 'doesNotFit']));
});

test('waking everything before each cycle changes no decision', async () => {
  const property = fc.property(cases, (each) => {
    const outcomesOf = (prepare) => {
      const outcomes = [];
      throughout(each, (cluster) => {
        outcomes.push(...decideAll(cluster, prepare));
      });
      return outcomes;
    };
    expect(outcomesOf(() => {})).toEqual(outcomesOf((scheduler) => scheduler.wakeAll()));
  });
  await fc.assert(property, RUNS);
});

test('a restart finds the same order and the same users', async () => {
  const property = fc.property(cases, (each) => {
    const viewOf = (cluster) => [
      allOf(cluster, 'ClusterQueue').map((one) => cluster.scheduler.pendingInOrder(keyOf(one))),
      allOf(cluster, 'QueuePolicy').map((one) => cluster.scheduler.policyReport(keyOf(one), 0).status.perUser),
    ];
    let last;
    throughout(each, (cluster) => (last = cluster).settle());
    for (let victim; (victim = allOf(last, 'Workload').find((one) => holdsQuota(one) && isTrue(one, 'Evicted')));)
      last.delete(victim.metadata.name).settle();
    expect(viewOf(last)).toEqual(viewOf(last.restart()));
  });
  await fc.assert(property, RUNS);
});
