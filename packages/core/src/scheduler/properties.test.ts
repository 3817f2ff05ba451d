import { isTrue, keyOf, toAmount } from '@sluice/api';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { Cluster } from '../../test/cluster.ts';
import { allOf, clusterOf, configOf, decideAll, histories, play } from '../../test/histories.ts';
import { freeIn, holdsQuota, stillNeeded } from '../../test/quota-model.ts';

const RUNS = { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 100) };

/** Calls `afterBurst` with the cluster each time that some events have happened. */
function throughout(history, afterBurst) {
  const cluster = clusterOf(history);
  for (const burst of history.bursts) {
    for (const event of burst) play(cluster, event);
    afterBurst(cluster);
  }
  return cluster;
}

function overdrawnBy(cluster, { clusterQueue, podSetAssignments }) {
  return podSetAssignments.flatMap(({ flavors = {}, resourceUsage }) =>
    Object.entries(flavors).filter(
      ([resource, flavor]) => resourceUsage[resource] !== '0' && freeIn(cluster, clusterQueue, flavor, resource) < 0,
    ),
  );
}

test('no admission exceeds a limit', async () => {
  const property = fc.property(histories, (history) => {
    throughout(history, (cluster) => {
      for (const decision of cluster.decide()) {
        cluster.commit(decision);
        expect(decision.admission ? overdrawnBy(cluster, decision.admission) : []).toEqual([]);
      }
    });
  });
  await fc.assert(property, RUNS);
});

function viewOf(cluster) {
  const { scheduler } = cluster;
  const keysOf = (kind) => allOf(cluster, kind).map(keyOf).toSorted();
  return {
    clusterQueues: keysOf('ClusterQueue').map((name) => scheduler.clusterQueueReport(name)),
    localQueues: keysOf('LocalQueue').map((key) => scheduler.localQueueReport(key)),
    cohorts: keysOf('Cohort').map((name) => scheduler.cohortReport(name)),
    pending: keysOf('ClusterQueue').map((name) => scheduler.pendingInOrder(name)),
  };
}

test('the state equals its rebuild from the stored objects, in whatever order they are listed', async () => {
  const property = fc.property(histories, fc.boolean(), (history, isReversed) => {
    throughout(history, (cluster) => {
      cluster.settle();
      const rebuilt = new Cluster(configOf(history));
      const objects = [...cluster.objects.values()];
      for (const object of isReversed ? objects.toReversed() : objects) rebuilt.store(object);
      expect(viewOf(rebuilt)).toEqual(viewOf(cluster));
    });
  });
  await fc.assert(property, RUNS);
});

test('waking everything before each cycle changes no decision', async () => {
  const property = fc.property(histories, (history) => {
    const outcomesOf = (prepare) => {
      const outcomes = [];
      throughout(history, (cluster) => {
        outcomes.push(...decideAll(cluster, prepare));
      });
      return outcomes;
    };
    expect(outcomesOf(() => {})).toEqual(outcomesOf((scheduler) => scheduler.wakeAll()));
  });
  await fc.assert(property, RUNS);
});

/** Whether the only pod set of a Workload fits some flavor in full. */
function fitsNow(cluster, waiting) {
  const [{ name, template }, ...others] = waiting.spec.podSets;
  const { queueName } = waiting.spec;
  const requests = Object.entries(template.spec.containers[0].resources.requests);
  const fitsIn = (flavor) =>
    requests.every(([resource, quantity]) => {
      const amount = Number(toAmount(resource, quantity)) * stillNeeded(waiting, name);
      return amount <= Math.max(0, freeIn(cluster, queueName, flavor.name, resource));
    });
  return others.length === 0 && cluster.get(queueName, 'ClusterQueue').spec.resourceGroups[0].flavors.some(fitsIn);
}

test('at rest every waiting Workload has a reason, and one that fits waits only by a rule', async () => {
  const property = fc.property(histories, (history) => {
    throughout(history, (cluster) => {
      cluster.settle();
      const waiting = allOf(cluster, 'Workload').filter((each) => !holdsQuota(each) && !isTrue(each, 'Finished'));
      const kindOf = (each) => cluster.scheduler.standingOf(keyOf(each)).verdict?.kind;
      expect(waiting.filter((each) => !kindOf(each))).toEqual([]);

      // A queue is held up by a StrictFIFO head or by another queue's booking. A claim may keep quota in any queue.
      const isHeldUp = (queueName) =>
        cluster.get(queueName, 'ClusterQueue').spec.queueingStrategy === 'StrictFIFO' ||
        waiting.some((each) => each.spec.queueName === queueName && kindOf(each) === 'quotaBooked') ||
        waiting.some((each) => kindOf(each) === 'awaitingVictims');
      const wronged = waiting.filter(
        (each) =>
          ['doesNotFit', 'behindHead'].includes(kindOf(each)) &&
          !isHeldUp(each.spec.queueName) &&
          fitsNow(cluster, each),
      );
      expect(wronged.map(keyOf)).toEqual([]);
    });
  });
  await fc.assert(property, RUNS);
});

test('with no new arrivals, preemption comes to an end', async () => {
  const property = fc.property(histories, (history) => {
    const cluster = throughout(history, (each) => each.settle());
    const victims = () => allOf(cluster, 'Workload').filter((each) => holdsQuota(each) && isTrue(each, 'Evicted'));
    for (let round = 0; round < 200 && victims().length > 0; round++) {
      cluster.now += 1000;
      cluster.release(victims()[0].metadata.name).settle();
    }
    expect(victims().map(keyOf)).toEqual([]);
  });
  await fc.assert(property, RUNS);
});
