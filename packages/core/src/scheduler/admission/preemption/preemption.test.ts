import { describe, expect, test } from 'vitest';
import { Cluster } from '../../../../test/cluster.ts';
import { cohort, FAIR_SHARING, flavor, podSet, queue, workload } from '../../../../test/manifests.ts';

const job = (name, queueName, cpu, priority = 0) => workload(name, queueName, { cpu }, { priority });
const OWN = { preemption: { withinClusterQueue: 'LowerPriority' } };
const member = (name, cpu, spec = {}) =>
  queue(name, { f: { cpu } }, { cohortName: 'c', preemption: { reclaimWithinCohort: 'Any' }, ...spec });
const weighing = (weight) => ({ fairSharing: { weight } });

describe('within a queue', () => {
  const full = (...running) => new Cluster({}, flavor('f'), queue('q', { f: { cpu: 6 } }, OWN)).run(...running);

  test('the lowest and latest go first, and those that need not go are spared', () => {
    const cluster = full(job('small', 'q', 1, 0), job('early', 'q', 2, 1), job('late', 'q', 3, 1));
    expect(cluster.submit(job('w', 'q', 3, 5)).preempted).toEqual({ late: 'InClusterQueue' });
    expect(cluster.why('w').reason).toBe('WaitingForPreemptedWorkloads');
  });

  test('nobody is preempted if that would not be enough', () => {
    const cluster = full(job('low', 'q', 3), job('high', 'q', 3, 9));
    expect(cluster.submit(job('w', 'q', 4, 5)).preempted).toEqual({});
  });

  test('a victim that leaves early is not readmitted while the preemptor waits for the other', () => {
    const cluster = full(job('a', 'q', 3), job('b', 'q', 3));
    cluster.submit(job('w', 'q', 6, 5));
    expect(cluster.release('a').settle()).toEqual({ admitted: [], preempted: {} });
    expect(cluster.release('b').settle().admitted).toEqual(['w']);
  });

  test('`pods` alone can need two victims', () => {
    const cluster = new Cluster({}, flavor('f'), queue('q', { f: { cpu: 9, pods: 2 } }, OWN));
    cluster.run(job('a', 'q', 1), job('b', 'q', 1));
    const { preempted } = cluster.submit(workload('w', 'q', [podSet({ cpu: 1 }, { count: 2 })], { priority: 1 }));
    expect(Object.keys(preempted).toSorted()).toEqual(['a', 'b']);
  });

  test('a closed gate holds the preemption back', () => {
    const cluster = full(job('low', 'q', 6));
    const gated = workload('w', 'q', { cpu: 1 }, { priority: 1, preemptionGates: [{ name: 'g' }] });
    expect([cluster.submit(gated).preempted, cluster.why('w').reason]).toEqual([{}, 'PreemptionGated']);
    const open = { name: 'g', position: 'Open', lastTransitionTime: '2026-01-01T00:00:00Z' };
    expect(cluster.patch('w', { preemptionGates: [open] }).settle().preempted).toEqual({ low: 'InClusterQueue' });
  });

  test('a queue that borrows may still replace its own Workload of lower priority', () => {
    const cluster = new Cluster({}, flavor('f'), member('a', 1, OWN), member('b', 3)).run(job('low', 'a', 4));
    expect(cluster.submit(job('w', 'a', 4, 1)).preempted).toEqual({ low: 'InClusterQueue' });
  });
});

describe('in a cohort', () => {
  const borrowing = (maxPriorityThreshold) => ({
    reclaimWithinCohort: 'Any',
    borrowWithinCohort: { policy: 'LowerPriority', maxPriorityThreshold },
  });

  test.each([
    { name: 'the owner reclaims from any priority', cpu: 2, priority: 0, want: 'InCohortReclamation' },
    { name: 'or only from lower ones', preemption: { reclaimWithinCohort: 'LowerPriority' }, cpu: 2, priority: 5 },
    { name: 'it does not preempt to borrow', cpu: 3, priority: 9 },
    { name: 'unless it may', preemption: borrowing(), cpu: 3, priority: 9, want: 'InCohortReclaimWhileBorrowing' },
    { name: 'and the victim is within the threshold', preemption: borrowing(4), cpu: 3, priority: 9 },
    { name: "a stopped queue's Workloads are no victims", other: { stopPolicy: 'Hold' }, cpu: 2, priority: 9 },
  ])('$name', ({ preemption, other, cpu, priority, want }) => {
    const cluster = new Cluster({}, flavor('f'), member('a', 2, preemption && { preemption }), member('b', 2));
    cluster.run(job('borrower', 'b', 4, 5)).apply(member('b', 2, other));
    expect(cluster.submit(job('w', 'a', cpu, priority)).preempted.borrower).toBe(want);
  });

  test('two owners that need the same victim both wait for it, and both then start', () => {
    const cluster = new Cluster({}, flavor('f'), member('a', 2), member('b', 2), member('x', 0)).run(
      job('borrower', 'x', 4),
    );
    expect(cluster.submit(job('wa', 'a', 2), job('wb', 'b', 2)).preempted).toEqual({ borrower: 'InCohortReclamation' });
    expect(cluster.why('wb').reason).toBe('WaitingForPreemptedWorkloads');
    expect(cluster.release('borrower').settle().admitted).toEqual(['wa', 'wb']);
  });

  test("nobody is admitted on quota that another's victim still holds", () => {
    const cluster = new Cluster({}, flavor('f'), member('a', 9), member('b', 0), member('d', 0), member('x', 0));
    cluster.run(job('borrower', 'x', 8)).apply(job('owner', 'a', 2), job('wb', 'b', 1), job('wd', 'd', 1));
    expect(cluster.settle().admitted).toEqual(['wb']);
  });
});

describe('under fair sharing', () => {
  const fair = (...objects) => new Cluster(FAIR_SHARING, flavor('f'), flavor('g'), ...objects);
  const jobs = (queueName, count) =>
    Array.from({ length: count }, (_, index) => job(`${queueName}${index}`, queueName, 1));
  const evenOut = (cluster) => {
    for (let victims; (victims = Object.keys(cluster.settle().preempted)).length > 0;) {
      for (const victim of victims) cluster.release(victim);
    }
    return ['a', 'b'].map((name) => cluster.reserved(name)['f/cpu']);
  };

  test.each([
    [1, ['6', '6']],
    [3, ['3', '9']],
    [0, ['12', '0']],
  ])('a newcomer of weight %i ends up with its share', (weight, want) => {
    const cluster = fair(cohort('c', { f: { cpu: 12 } }), member('a', 0), member('b', 0, weighing(weight)));
    expect(evenOut(cluster.run(jobs('a', 12)).apply(jobs('b', 12)))).toEqual(want);
  });

  test("weight 0 does not expose a queue's nominal quota", () => {
    const cluster = fair(member('a', 2, weighing(0)), member('b', 2)).run(jobs('a', 2));
    expect(evenOut(cluster.apply(jobs('b', 4)))).toEqual(['2', '2']);
  });

  test('equal shares give the same victim in every cycle', () => {
    const cluster = fair(member('a', 0), member('b', 0), member('owner', 4)).run(jobs('a', 2), jobs('b', 2));
    expect(cluster.submit(job('w', 'owner', 1)).preempted).toEqual({ b1: 'InCohortReclamation' });
    cluster.scheduler.wakeAll();
    expect(cluster.settle().preempted).toEqual({});
  });

  const twoGroups = (name, cpu, gpu, spec) =>
    queue(name, [{ f: { cpu } }, { g: { gpu } }], {
      cohortName: 'c',
      preemption: { reclaimWithinCohort: 'Any' },
      ...spec,
    });

  test('borrowing in one flavor costs a queue neither its turn nor its claim in another', () => {
    const busy = () =>
      fair(twoGroups('a', 2, 0), twoGroups('b', 8, 4)).run(workload('gpus', 'a', { gpu: 4 }), job('own', 'b', 8));
    expect(busy().submit(job('borrower', 'b', 2), job('w', 'a', 2)).admitted).toEqual(['w']);
    expect(
      busy()
        .run(job('borrower', 'b', 2))
        .submit(job('w', 'a', 2)).preempted,
    ).toEqual({ borrower: 'InCohortReclamation' });
  });

  test("nor does it stop a Cohort's descendants from reclaiming that Cohort's quota", () => {
    const team = cohort('team', { f: { cpu: 2 } }, { parentName: 'c' });
    const cluster = fair(team, twoGroups('a', 0, 0, { cohortName: 'team' }), twoGroups('b', 8, 4));
    cluster.run(workload('gpus', 'a', { gpu: 4 }), job('own', 'b', 8), job('borrower', 'b', 2));
    expect(cluster.submit(job('w', 'a', 2)).preempted).toEqual({ borrower: 'InCohortReclamation' });
  });

  test('a queue within its quota has no such claim across a Cohort of its own that is over', () => {
    const inTeam = { cohortName: 'team' };
    const cluster = fair(cohort('c', { f: { cpu: 5 } }), cohort('team', [], { parentName: 'c' }), member('b', 0));
    cluster.apply(
      member('a', 1, { ...inTeam, preemption: { reclaimWithinCohort: 'LowerPriority' } }),
      member('sibling', 0, inTeam),
    );
    cluster.run(job('hog', 'sibling', 5, 9), job('outsider', 'b', 1));
    expect(cluster.submit(job('w', 'a', 1, 5)).preempted).toEqual({});
  });

  test('a Cohort that borrows only what is not contested loses nothing, though a queue in it borrows that', () => {
    const team = cohort('team', { f: { cpu: 2 } }, { parentName: 'c' });
    const pool = cohort('c', [{ f: { cpu: 8 } }, { g: { gpu: 4 } }]);
    const cluster = fair(pool, team, twoGroups('a', 0, 0, weighing(9)), twoGroups('b', 0, 0, { cohortName: 'team' }));
    cluster.run(workload('gpus', 'b', { gpu: 4 }), job('teams', 'b', 2), job('own', 'a', 8));
    expect(cluster.submit(job('w', 'a', 2)).preempted).toEqual({});
  });

  test('a queue that borrows one contested resource keeps what it owns of another', () => {
    const cluster = fair(twoGroups('a', 2, 2), twoGroups('b', 0, 2), twoGroups('other', 0, 0));
    cluster.run(workload('lent-gpus', 'other', { gpu: 2 }), job('lent-cpus', 'b', 2));
    cluster.run(workload('own-gpus', 'b', { gpu: 2 }));
    const { preempted } = cluster.submit(workload('w', 'a', { cpu: 2, gpu: 2 }));
    expect(Object.keys(preempted).sort()).toEqual(['lent-cpus', 'lent-gpus']);
  });

  // The victim passes while `own` counts as gone. But `own` is spared in the end, and then its queue has the larger share.
  test.each([
    [false, { theirs: 'InCohortFairSharing' }],
    [true, {}],
  ])('with FairSharingVerifyFinalTargets %s, the victims are %j', (FairSharingVerifyFinalTargets, want) => {
    const config = { ...FAIR_SHARING, featureGates: { FairSharingVerifyFinalTargets } };
    const preemption = { reclaimWithinCohort: 'Any', withinClusterQueue: 'LowerPriority' };
    const cluster = new Cluster(config, flavor('f'), cohort('c', { f: { cpu: 7 } }), member('a', 0, { preemption }));
    cluster.apply(member('b', 0)).run(job('own', 'a', 2), job('theirs', 'b', 5));
    expect(cluster.apply(job('w', 'a', 4, 1)).decide()).toMatchObject(
      Object.entries(want).map(([name, reason]) => ({ workload: `default/${name}`, reason })),
    );
  });

  // The owner reclaims for its smallest size. At its full size it borrows, and at weight 0 that puts it last.
  function reclaimedFrom(reclaimWithinCohort) {
    const cluster = fair(member('a', 1, weighing(0)), member('b', 2, { preemption: { reclaimWithinCohort } }));
    cluster.run(job('victim', 'b', 3)).submit(workload('w', 'a', [podSet({ cpu: 1 }, { count: 3, minCount: 1 })]));
    return cluster;
  }

  test('a victim does not take its quota back ahead of its preemptor', () => {
    expect(reclaimedFrom('Never').release('victim').settle()).toEqual({ admitted: ['w'], preempted: {} });
  });

  test('two Workloads that may each preempt the other do so once, until something else happens', () => {
    const cluster = reclaimedFrom('Any');
    expect(cluster.release('victim').settle()).toEqual({ admitted: ['w'], preempted: { w: 'InCohortFairSharing' } });
    expect(cluster.release('w').settle()).toEqual({ admitted: ['victim'], preempted: {} });
    expect(cluster.submit(job('newcomer', 'b', 9)).preempted).toEqual({ victim: 'InCohortReclamation' });
  });

  test.each([
    ['1', 250n],
    ['3', 84n],
    ['0', 2n ** 63n - 1n],
  ])('at weight %s, borrowing a quarter is reported as %i', (weight, want) => {
    const cluster = fair(member('a', 0, weighing(weight)), member('b', 4)).run(job('w', 'a', 1));
    expect(cluster.scheduler.clusterQueueReport('a').fairSharing.weightedShare).toBe(want);
  });

  test('a huge share saturates', () => {
    const cluster = fair(member('a', 0, weighing('2n')), member('b', '1E')).run(job('w', 'a', '1P'));
    cluster.apply(member('b', '1m'));
    expect(cluster.scheduler.clusterQueueReport('a').fairSharing.weightedShare).toBe(2n ** 63n - 1n);
  });
});
