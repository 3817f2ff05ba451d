// Answers that are easy to get wrong: each must state its true cause, and nothing that is not known.
import { isTrue, Keys, withCondition } from '@sluice/api';
import { describe, expect, test } from 'vitest';
import {
  CHECK,
  checked,
  node,
  ON_NODES,
  pod,
  POOL,
  priorityClass,
  TOPOLOGY,
  withPods,
  workloadIn,
} from '../../test/nodes.ts';
import { flavor, GPU, NOW, pods, podSet, policy, queue, stateOf, workload } from '../../test/states.ts';
import { explain, explainFromStatus, explainReads, lastingCauses } from '../index.ts';
import { Model } from '../model/model.ts';

const MINUTE = 60_000;
const KEY = 'default/it';
const PREEMPTS = { preemption: { withinClusterQueue: 'LowerPriority' } };
const minutes = (count) => ({ maximumExecutionTimeSeconds: count * 60 });
const job = (name, gpus, spec = {}, queueName = 'a') => workload(name, queueName, pods(1, { [GPU]: gpus }), spec);
const inRack = (name, count, spec = {}, queueName = 'a') =>
  workload(name, queueName, pods(count, { [GPU]: 1 }, { topologyRequest: { required: 'rack' } }), spec);
const small = (spec = {}) => [flavor('f'), queue('a', { f: { [GPU]: 8 } }, spec)];
const gpuNode = (path, traits = {}) => node(path, { ...POOL, [GPU]: 4, ...traits });
const placed = (spec = {}) => [TOPOLOGY, flavor('f', ON_NODES), queue('a', { f: { [GPU]: 99 } }, spec)];
const plus = (state, ...objects) => ({ ...state, objects: [...state.objects, ...objects] });
const about = (...objects) => explain(withPods(stateOf(objects)), KEY);
const messages = (items) => items.map(({ message }) => message);
const remedyOf = (answer, kind) => answer.remedies.find((each) => each.kind === kind);
const ofWorkload = (name) => ({ annotations: { [Keys.workload]: name } });

describe('nodes that are full', () => {
  test.each([
    ['its own queue', 'a'],
    ['a queue of no common cohort', 'b'],
  ])('of jobs of %s with time limits give a start', (_, queueName) => {
    const settings = [placed(), queue('b', { f: { [GPU]: 99 } }), gpuNode('b/r1/n1'), gpuNode('b/r2/n2')];
    const running = [inRack('short', 4, minutes(30), queueName), inRack('long', 4, minutes(60), queueName)];
    expect(about(settings, running, inRack('it', 4)).expectedStart).toEqual({
      time: '2026-01-01T12:30:00Z',
      message: 'workload/short reaches its time limit',
      after: ['workload/short'],
    });
  });

  test('give none if a job of no common cohort could take the same nodes first', () => {
    const settings = [placed(), queue('b', { f: { [GPU]: 99 } }), gpuNode('b/r1/n1')];
    const answer = about(settings, inRack('runs', 4, minutes(30)), inRack('rival', 4, {}, 'b'), inRack('it', 4));
    expect([answer.expectedStart, answer.unknownStart.reason]).toEqual([undefined, 'RaceForNodes']);
  });

  test('of the Pods of a job without a topology give a start too', () => {
    const plain = [flavor('g'), queue('b', { g: { [GPU]: 4 } }), job('plain', 4, minutes(30), 'b')];
    const state = stateOf([placed(), gpuNode('b/r1/n1'), plain]);
    const bound = pod('plain-0', { [GPU]: 4 }, { nodeName: 'n1', metadata: ofWorkload('plain') });
    const waiting = workloadIn(stateOf([placed(), inRack('it', 4)]), KEY);
    const answer = explain(plus(state, bound, waiting), KEY);
    expect(answer.neverFits).toBeUndefined();
    expect(answer.expectedStart).toMatchObject({ time: '2026-01-01T12:30:00Z', after: ['workload/plain'] });
  });

  test('can be freed by preemption, although the Pods of the victims are still there', () => {
    const answer = about(placed(PREEMPTS), gpuNode('b/r1/n1'), inRack('runs', 4), inRack('it', 4));
    expect(remedyOf(answer, 'priority').preempts).toEqual(['workload/runs']);
    expect(answer.unknownStart).toEqual({ reason: 'NoTimeLimit', message: 'workload/runs has no time limit' });
  });

  test('are reported with those that are out of use, and beside the other flavors', () => {
    const settings = [TOPOLOGY, flavor('f', ON_NODES), flavor('g'), queue('a', { f: { [GPU]: 99 }, g: { [GPU]: 99 } })];
    const nodes = [gpuNode('b/r1/n1'), gpuNode('b/r2/n2', { cordoned: true })];
    expect(about(settings, nodes, inRack('runs', 4), inRack('it', 4)).findings).toMatchObject([
      { subject: 'f', message: expect.stringMatching(/room for 0 of 4 Pods, and 1 node is cordoned$/) },
      { subject: 'g' },
    ]);
  });
});

describe('nodes that are out of use', () => {
  const taints = [{ key: 'repair', value: 'yes', effect: 'NoSchedule' }];
  test.each([
    [[{ cordoned: true }, { cordoned: true }], '2 nodes of flavor f are cordoned'],
    [[{}, { ready: 'Unknown' }], '1 node of flavor f is not ready'],
    [[{ taints }, { taints }], '2 nodes of flavor f are tainted repair=yes:NoSchedule'],
    [[{ cordoned: true }, { ready: 'False' }], '1 node of flavor f is cordoned and 1 node of flavor f is not ready'],
  ])('are the cause: %j', (traits, cause) => {
    const answer = about(placed(), gpuNode('b/r/n1', traits[0]), gpuNode('b/r/n2', traits[1]), inRack('it', 8));
    expect(answer).toMatchObject({ cause: { message: `It does not fit while ${cause}` }, neverFits: undefined });
    expect(answer.unknownStart.reason).toBe('Nodes');
    expect(remedyOf(answer, 'toleration')?.taint).toEqual(traits[0].taints?.[0]);
  });

  test('are not the cause for a job that is too large for any rack', () => {
    const answer = about(
      placed(),
      gpuNode('b/r1/n1'),
      gpuNode('b/r2/n2'),
      gpuNode('b/r3/n3', { cordoned: true }),
      inRack('it', 8),
    );
    expect(answer).toMatchObject({ neverFits: true, cause: { message: expect.stringContaining('can never fit') } });
    expect(remedyOf(answer, 'topology').message).toBe(`the annotation ${Keys.podSetRequiredTopology}: block`);
  });

  test.each([
    ['ReplicaSet', undefined, 'It does not fit while Pods that are in no queue use its nodes'],
    ['DaemonSet', true, 'It can never fit on the present nodes, however long it waits'],
  ])('for the Pod of a %s', (kind, neverFits, message) => {
    const ownerReferences = [{ apiVersion: 'apps/v1', kind, name: 'other', uid: 'u', controller: true }];
    const foreign = pod('other', { [GPU]: 1 }, { nodeName: 'n1', metadata: { ownerReferences } });
    const waiting = workloadIn(stateOf([placed(), inRack('it', 4)]), KEY);
    const answer = explain(plus(stateOf([placed(), gpuNode('b/r/n1')]), foreign, waiting), KEY);
    expect(answer).toMatchObject({ neverFits, cause: { message } });
  });
});

test('a job that is too large for any rack is found even while it waits for quota, or behind another', () => {
  const settings = [
    TOPOLOGY,
    flavor('f', ON_NODES),
    queue('a', { f: { [GPU]: 8 } }, { queueingStrategy: 'StrictFIFO' }),
  ];
  const jobs = [inRack('x', 4), inRack('y', 4), inRack('head', 4), inRack('it', 6), inRack('same', 6)];
  const state = stateOf([settings, gpuNode('b/r1/n1'), gpuNode('b/r2/n2'), jobs]);
  const waiting = state.objects.filter((each) => each.kind === 'Workload' && !isTrue(each, 'QuotaReserved'));
  expect([...lastingCauses(state, waiting).keys()]).toEqual([KEY, 'default/same']);
});

describe('an admitted job', () => {
  const admitted = (...objects) => ({ ...stateOf([small(), ...objects]), now: NOW + 10 * MINUTE });
  const refusal = {
    type: 'PodScheduled',
    status: 'False',
    reason: 'Unschedulable',
    message: '0/3 nodes are available.',
  };
  const pending = (name, status, rest = {}) =>
    pod(name, {}, { metadata: ofWorkload('it'), status: { phase: 'Pending', ...status }, ...rest });
  const waitingFor = (reason) => ({
    containerStatuses: [{ state: { waiting: { reason, message: 'no such image' } } }],
  });

  test('has the reasons of its Pods that cannot start', () => {
    const stuck = [
      pending('p1', { conditions: [refusal] }),
      pending('p2', { conditions: [refusal] }),
      pending('p3', waitingFor('ImagePullBackOff'), { nodeName: 'n' }),
      pending('starts', waitingFor('ContainerCreating'), { nodeName: 'n' }),
      pending('gated', { conditions: [{ ...refusal, reason: 'SchedulingGated' }] }),
      pending('theirs', { conditions: [refusal] }, { metadata: ofWorkload('other') }),
    ];
    const state = plus(admitted(job('it', 1)), ...stuck);
    const stored = workloadIn(state, KEY);
    expect(explainReads(stored).pods.namespace).toBe('default');
    for (const answer of [explain(state, KEY), explainFromStatus(stored, NOW, { pods: stuck })]) {
      expect(answer).toMatchObject({ state: 'admitted', cause: { reason: 'Unschedulable' } });
      expect(answer.findings).toEqual([
        { subject: '2 Pods', message: 'kube-scheduler says: 0/3 nodes are available.' },
        { subject: '1 Pod', message: 'the kubelet says: ImagePullBackOff: no such image' },
      ]);
    }
  });

  test.each([
    ['its own limit', [job('it', 1, minutes(30))], 0, 20],
    ['the limit of a policy', [policy('a', { runtime: { default: '1h' } }), job('it', 1)], 0, 50],
    ['earlier runs', [job('it', 1, minutes(30))], 15, 5],
    ['no limit', [job('it', 1)], 0, undefined],
  ])('has the time left by %s', (_, objects, used, left) => {
    const state = admitted(...objects.map((each) => (each.kind === 'QueuePolicy' ? { ...each, status: {} } : each)));
    workloadIn(state, KEY).status.accumulatedPastExecutionTimeSeconds = used * 60;
    expect(explain(state, KEY).timeLeft?.seconds).toBe(left && left * 60);
  });

  test('has timed out at its limit, until it is resumed', () => {
    const state = stateOf([small(), job('it', 1, minutes(5))]);
    const model = new Model(state);
    const answerAfter = (spec) => {
      model.apply({ ...model.workload(KEY), spec: { ...model.workload(KEY).spec, ...spec } });
      model.review(KEY);
      return explain({ ...state, objects: [model.workload(KEY)], now: model.now + 9000 }, KEY);
    };
    model.advance(NOW + 5 * MINUTE);
    model.review(KEY);
    model.settle();
    const answer = answerAfter({});
    expect(answer).toMatchObject({ state: 'timedOut', seconds: 9, cause: { reason: 'TimedOut' } });
    expect(answer.notes[0]).toBe('To run it again: sluice resume workload it -n default');
    expect(answerAfter({ active: true }).state).toBe('waiting');
    expect(answerAfter({ active: false })).toMatchObject({
      state: 'deactivated',
      cause: { message: 'The Workload is deactivated' },
    });
  });
});

describe('admission checks', () => {
  const two = (spec) => [CHECK, flavor('f'), flavor('g'), queue('a', { f: { [GPU]: 8 } }, spec)];

  test.each([0, 20, 600])('of the job in the way leave the start unknown, %i minutes on', (later) => {
    const state = stateOf([two(checked()), job('holds', 8, minutes(10)), job('it', 8)]);
    const answer = explain({ ...state, now: NOW + later * MINUTE }, KEY);
    expect(answer.expectedStart).toBeUndefined();
    expect(answer.unknownStart).toEqual({
      reason: 'AdmissionCheck',
      message: 'workload/holds waits for the admission check approval, and its run begins only after that',
    });
    expect(remedyOf(answer, 'quota').message).toBe(`8 more ${GPU} of f (after the admission check approval)`);
  });

  test('of a job that is not in the way do not', () => {
    const other = [
      queue('b', { g: { [GPU]: 8 } }, { cohortName: 'c', ...checked() }),
      job('holds', 8, minutes(10), 'b'),
    ];
    const answer = about(two({ cohortName: 'c' }), other, job('runs', 8, minutes(30)), job('it', 8));
    expect(answer.expectedStart.after).toEqual(['workload/runs']);
  });

  test('of its own leave only the time of its quota', () => {
    const state = stateOf([two({}), job('runs', 8, minutes(30)), job('it', 8)]);
    Object.assign(state.objects.find(({ kind }) => kind === 'ClusterQueue').spec, checked([]));
    const { expectedStart, unknownStart } = explain(state, KEY);
    expect([expectedStart, unknownStart.quotaBy]).toEqual([undefined, '2026-01-01T12:30:00Z']);
  });
});

test('a job without a time limit that takes all of a budget is named', () => {
  const budget = policy('a', { budget: { period: 'Day', hours: { [GPU]: 8 } } });
  expect(about(small(), budget, job('endless', 2), job('it', 2, minutes(30))).unknownStart).toEqual({
    reason: 'NoTimeLimit',
    message: 'workload/endless has no time limit',
  });
});

test('under blockAdmission the start depends on Pods that are not ready', () => {
  const state = stateOf([small(), job('slow', 8, minutes(30)), job('it', 1)], {
    waitForPodsReady: { timeout: '5m', blockAdmission: true },
  });
  const { status } = workloadIn(state, 'default/slow');
  const unready = { type: 'PodsReady', status: 'False', reason: 'WaitForStart', message: 'Not all Pods are ready yet' };
  status.conditions = withCondition(status.conditions, unready, NOW);
  expect(explain(state, KEY).unknownStart.message).toBe('no job is admitted until the Pods of workload/slow are ready');
  expect(explain(state, 'default/slow').cause.reason).toBe('PodsNotReady');
});

describe('a preemption that a setting bars', () => {
  const pair = (preemption) => [
    flavor('f'),
    queue('a', { f: { [GPU]: 4 } }, { cohortName: 'c', preemption }),
    queue('b', { f: { [GPU]: 4 } }, { cohortName: 'c' }),
  ];
  const high = (gpus) => job('it', gpus, { priority: 5 });
  const borrower = (priority) => job('runs', 8, { priority }, 'b');
  const spares = {
    reclaimWithinCohort: 'Any',
    borrowWithinCohort: { policy: 'LowerPriority', maxPriorityThreshold: 1 },
  };

  test.each([
    [{ withinClusterQueue: 'LowerPriority' }, [small(), job('runs', 8), high(8)]],
    [{ reclaimWithinCohort: 'LowerPriority' }, [pair({}), borrower(0), high(4)]],
    [{ reclaimWithinCohort: 'Any' }, [pair({ reclaimWithinCohort: 'LowerPriority' }), borrower(9), high(4)]],
    [{ 'borrowWithinCohort.policy': 'LowerPriority' }, [pair({ reclaimWithinCohort: 'Any' }), borrower(0), high(6)]],
    [{ 'borrowWithinCohort.maxPriorityThreshold': 3 }, [pair(spares), borrower(3), high(6)]],
  ])('names %j', (settings, objects) => {
    const answer = about(objects);
    expect(remedyOf(answer, 'preemption')).toMatchObject({ settings, preempts: ['workload/runs'] });
    expect(answer.notes).toEqual([`Preemption is barred by preemption.${Object.keys(settings)[0]} of ClusterQueue a`]);
  });

  test('names the setting too where it alone would not do', () => {
    expect(about(small(), job('runs', 8, { priority: 9 }), high(8)).notes).toEqual([
      'Preemption cannot help: a does not preempt its own Workloads (preemption.withinClusterQueue is Never)',
    ]);
  });
});

describe('a minimum run time', () => {
  const young = (spec, rules) => [
    small({ ...PREEMPTS, ...spec }),
    policy('a', { minRuntime: { withinQueue: '10m' }, ...rules }),
  ];

  test.each([{}, { backfill: true }])('says whom the job waits for, with %j', (rules) => {
    const answer = about(young({}, rules), job('young', 8), job('it', 1, { priority: 1 }));
    expect(answer.cause.message).toContain('It may preempt workload/young at 2026-01-01T12:10:00Z');
    expect(answer.expectedStart.message).toBe('the minimum run time is over and it may preempt workload/young');
  });

  test('also when the head of its queue waits for it', () => {
    const jobs = [job('young', 8), job('head', 4, { priority: 1 }), job('it', 1, { priority: 1 })];
    expect(about(young({ queueingStrategy: 'StrictFIFO' }), jobs).expectedStart).toMatchObject({
      time: '2026-01-01T12:10:00Z',
      message: 'workload/head may preempt workload/young',
    });
  });
});

const podClass = (name, value) => ({
  apiVersion: 'scheduling.k8s.io/v1',
  kind: 'PriorityClass',
  metadata: { name },
  value,
});

test.each([
  [
    [priorityClass('low', 10), priorityClass('high', 2000), priorityClass('top', 9000)],
    {},
    `the label ${Keys.priorityClass}: high`,
  ],
  [[podClass('urgent', 5000), priorityClass('low', 10)], {}, 'priorityClassName: urgent in its Pod template'],
  [[], { featureGates: { PriorityBoost: true } }, `the annotation ${Keys.priorityBoost}: "996" on its Workload`],
  [[podClass('system-node-critical', 2e9)], {}, 'a new WorkloadPriorityClass of value 1001'],
])('a higher priority is something that the user can name: %#', (classes, config, how) => {
  const state = stateOf(
    [small(PREEMPTS), classes, job('runs', 8, { priority: 1000 }), job('it', 8, { priority: 5 })],
    config,
  );
  expect(remedyOf(explain(state, KEY), 'priority').message).toContain(how);
});

describe('of the jobs that end at its start, it names', () => {
  const afterOf = (...objects) => about(objects).expectedStart.after.join().replaceAll('workload/', '');
  const ending = (name, gpus, queueName?) => job(name, gpus, minutes(30), queueName);

  test('none of another flavor', () => {
    const other = [flavor('g'), queue('b', { g: { [GPU]: 8 } }, { cohortName: 'c' }), ending('other', 8, 'b')];
    expect(afterOf(small({ cohortName: 'c' }), other, ending('runs', 8), job('it', 8))).toBe('runs');
  });

  test('no more than it needs', () => {
    expect(afterOf(small(), ending('p', 1), ending('q', 1), ending('r', 6), job('it', 5))).toBe('r');
    expect(afterOf(small(), ending('p', 4), ending('q', 4), job('it', 5))).toBe('p,q');
  });

  test('none whose nodes it cannot use', () => {
    const nodes = [gpuNode('b/r1/n1'), gpuNode('b/r2/n2', { [GPU]: 2 })];
    expect(
      afterOf(placed(), nodes, inRack('big', 4, minutes(30)), inRack('tiny', 2, minutes(30)), inRack('it', 4)),
    ).toBe('big');
  });

  test('those that the head of its queue needs', () => {
    const groups = [{ f: { [GPU]: 8 } }, { g: { cpu: 8 } }];
    const settings = [flavor('f'), flavor('g'), queue('a', groups, { queueingStrategy: 'StrictFIFO' })];
    const answer = about(settings, ending('runs', 8), job('head', 8), workload('it', 'a', { cpu: 1 }));
    expect(answer.expectedStart.message).toBe('workload/runs reaches its time limit and workload/head starts');
  });
});

describe('while a preemptor waits for its victim', () => {
  function claimed() {
    const state = stateOf([placed(PREEMPTS), gpuNode('b/r/n1', { [GPU]: 8 }), inRack('victim', 6)]);
    const waiting = stateOf([placed(), inRack('urgent', 8, { priority: 9, ...minutes(30) }), inRack('it', 2)]);
    const { status } = workloadIn(state, 'default/victim');
    for (const [type, reason] of [
      ['Evicted', 'Preempted'],
      ['Preempted', 'InClusterQueue'],
      ['PodsRemaining', 'Stopping'],
    ])
      status.conditions = withCondition(status.conditions, { type, status: 'True', reason, message: '' }, NOW);
    const urgent = workloadIn(waiting, 'default/urgent');
    const awaits = { type: 'QuotaReserved', status: 'False', reason: 'WaitingForPreemptedWorkloads', message: '' };
    urgent.status = { conditions: withCondition([], awaits, NOW) };
    return withPods(plus(state, urgent, workloadIn(waiting, KEY)));
  }

  test('it is about to start', () => {
    expect(explain(claimed(), 'default/urgent')).toMatchObject({
      state: 'starting',
      cause: { reason: 'WaitingForPreemptedWorkloads', message: 'It fits on f, once Pods have stopped' },
    });
  });

  test('a job that would fit in what is free learns whom that goes to', () => {
    const answer = explain(claimed(), KEY);
    expect(answer.notes).toContain('Quota that is free, or about to be, goes to workload/urgent first');
    expect(answer.expectedStart).toMatchObject({ time: '2026-01-01T12:30:00Z', after: ['workload/urgent'] });
  });
});

test('a remedy counts on the second search for victims', () => {
  const settings = [flavor('f'), flavor('g'), queue('a', { f: { [GPU]: 8 }, g: { [GPU]: 4 } }, PREEMPTS)];
  const podSets = [podSet({ [GPU]: 4 }, { name: 'small' }), podSet({ [GPU]: 8 }, { name: 'large' })];
  const answer = about(settings, job('runs', 4), workload('it', 'a', podSets));
  expect(answer.neverFits).toBeUndefined();
  expect(remedyOf(answer, 'priority').preempts).toEqual(['workload/runs']);
});

test('past the limit of the search, nothing is stated of whether it fits', () => {
  const names = ['p', 'q', 'r', 's', 't', 'u', 'v'];
  const settings = [
    names.map((name) => flavor(name)),
    queue('a', Object.fromEntries(names.map((name) => [name, { [GPU]: 5 }])), { queueingStrategy: 'StrictFIFO' }),
  ];
  const podSets = Array.from({ length: 8 }, (_, index) => podSet({ [GPU]: 3 }, { name: `s${index}` }));
  const state = stateOf([settings, workload('it', 'a', podSets), job('head', 5), job('behind', 6)]);
  const answer = explain(state, KEY);
  expect(answer).toMatchObject({ cause: { reason: 'ExceedsSearchLimit' }, unknownStart: { reason: 'SearchLimit' } });
  expect([answer.neverFits, messages(answer.findings)]).toEqual([undefined, []]);
});
