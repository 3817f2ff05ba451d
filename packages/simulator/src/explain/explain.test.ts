import { expect, test } from 'vitest';
import { LEVELS, node } from '../../../core/test/topology.ts';
import {
  FAIR_SHARING,
  flavor,
  GPU,
  localQueue,
  NOW,
  pods,
  policy,
  queue,
  stateOf,
  workload,
} from '../../test/states.ts';
import { explain, explainFromStatus } from '../index.ts';

const job = (name, gpus, spec = {}, queueName = 'a') => workload(name, queueName, pods(1, { [GPU]: gpus }), spec);
const small = (spec = {}) => [flavor('a100'), queue('a', { a100: { [GPU]: 8 } }, spec)];
const about = (name, ...objects) => explain(stateOf(objects), `default/${name}`);
const messages = (items) => items.map(({ message }) => message);

test('it gives the cause with numbers, the place, the remedies and the expected start', () => {
  const taint = { key: 'reserved', value: 'inference', effect: 'NoSchedule' };
  const spec = { cohortName: 'research', preemption: { withinClusterQueue: 'LowerPriority' } };
  const sweep = (name, hours) => job(name, 6, { priority: 100, maximumExecutionTimeSeconds: hours * 3600 });
  const answer = about(
    'train',
    [
      flavor('a100'),
      flavor('h100', { nodeTaints: [taint] }),
      queue('a', { a100: { [GPU]: 16 }, h100: { [GPU]: 16 } }, spec),
    ],
    [sweep('sweep-7', 1), sweep('sweep-9', 2), job('train', 16)],
  );
  expect(answer).toMatchObject({
    state: 'waiting',
    place: { position: 1, of: 1 },
    notes: ['Preemption cannot help: the 2 Workloads on a100 have equal or higher priority'],
    expectedStart: { time: '2026-01-01T14:00:00Z', message: 'workload/sweep-9 reaches its time limit' },
  });
  expect(messages(answer.findings)).toEqual([
    'needs 16 nvidia.com/gpu, 4 are free: a uses 12 of its 16, and cohort research has none to lend',
    'its taint reserved=inference:NoSchedule is not tolerated',
  ]);
  expect(messages(answer.remedies)).toEqual([
    'a new WorkloadPriorityClass of value 101, named in the label kueue.x-k8s.io/priority-class (preempting workload/sweep-7 and workload/sweep-9)',
    'a toleration of reserved=inference:NoSchedule',
    '12 more nvidia.com/gpu of a100',
  ]);
});

test.each([
  {
    name: 'a missing queue',
    objects: [small(), job('it', 1, {}, 'nowhere')],
    cause: /LocalQueue nowhere does not exist/,
  },
  { name: 'a stopped queue', objects: [small({ stopPolicy: 'Hold' }), job('it', 1)], cause: /inactive \(Stopped\)/ },
  { name: 'a job that is too large', objects: [small(), job('it', 9)], cause: /can never fit/ },
  {
    name: 'a blocked head',
    objects: [small({ queueingStrategy: 'StrictFIFO' }), job('runs', 4), job('head', 8), job('it', 1)],
    cause: /StrictFIFO.*workload\/head/,
  },
])('$name has no start time', ({ objects, cause }) => {
  const answer = about('it', ...objects);
  expect(answer.cause.message).toMatch(cause);
  expect(answer.expectedStart).toBeUndefined();
});

test('fragmentation is explained in Pods', () => {
  const levels = LEVELS.map((nodeLabel) => ({ nodeLabel }));
  const topology = {
    apiVersion: 'kueue.x-k8s.io/v1beta2',
    kind: 'Topology',
    metadata: { name: 't' },
    spec: { levels },
  };
  const inRack = (name, count) =>
    workload(name, 'a', pods(count, { cpu: 1 }, { topologyRequest: { required: 'rack' } }));
  const setting = [
    topology,
    flavor('f', { topologyName: 't', nodeLabels: { block: 'b' } }),
    queue('a', { f: { cpu: 99 } }),
  ];
  const answer = about('it', setting, node('b/r1/n1', 8), node('b/r2/n2', 6), inRack('runs', 7), inRack('it', 8));
  expect(messages(answer.findings)).toEqual([
    'the quota is free, but the best rack of flavor f has room for 6 of 8 Pods',
  ]);
  expect(messages(answer.remedies)).toEqual(['6 Pods']);
});

test('under backfill it names the reservation, and the time limit that would pass it', () => {
  const running = job('runs', 4, { maximumExecutionTimeSeconds: 3600 });
  const answer = about('it', small(), policy('a', { backfill: true }), running, job('big', 8), job('it', 4));
  expect(answer.notes).toEqual([
    'Backfill has reserved the start of workload/big for 2026-01-01T13:00:00Z, and this job has no time limit',
  ]);
  expect(messages(answer.remedies)).toContain(
    'a time limit of 59m, as the label kueue.x-k8s.io/max-exec-time-seconds: "3540"',
  );
});

test('a job that a budget does not cover gets the figures, a time limit that fits and a start', () => {
  const budget = policy('a', { budget: { period: 'Day', hours: { [GPU]: 12 } } });
  const limited = (name, gpus, hours) => job(name, gpus, { maximumExecutionTimeSeconds: hours * 3600 });
  const answer = about('it', small(), budget, limited('runs', 4, 1), limited('it', 4, 3));
  expect(answer.cause.reason).toBe('WaitingForBudget');
  expect(answer.notes).toContain(`It may spend 12 ${GPU}-hours in this period, and running jobs leave 8`);
  expect(answer.remedies).toContainEqual(expect.objectContaining({ kind: 'timeLimit', seconds: 7200 }));
  expect(answer.expectedStart.time).toBe('2026-01-01T22:00:00Z');
});

test('a spent budget and a minimum run time each give a start', () => {
  const spent = { periodStart: '2026-01-01T00:00:00Z', countedUntil: '2026-01-01T12:00:00Z', spent: { [GPU]: 5 } };
  const budget = { ...policy('a', { budget: { period: 'Day', hours: { [GPU]: 5 } } }), status: { budget: spent } };
  expect(about('it', small(), budget, job('it', 1)).expectedStart).toEqual({
    time: '2026-01-02T00:00:00Z',
    message: 'the budget is renewed',
    after: [],
  });

  const preempting = small({ preemption: { withinClusterQueue: 'LowerPriority' } });
  const answer = about(
    'it',
    preempting,
    policy('a', { minRuntime: { withinQueue: '10m' } }),
    job('young', 8),
    job('it', 1, { priority: 1 }),
  );
  expect(answer.cause.message).toContain('workload/young');
  expect(answer.expectedStart.time).toBe('2026-01-01T12:10:00Z');
});

test.each(['waiting', 'stopping'])(
  'a preempted job that is %s starts again when runtime.max ends its preemptor',
  (state) => {
    const settings = [
      small({ preemption: { withinClusterQueue: 'LowerPriority' } }),
      policy('a', { runtime: { max: '2h' } }),
    ];
    const after = stateOf([settings, job('it', 8), job('urgent', 8, { priority: 1 })]);
    const victim = after.objects.find(({ metadata }) => metadata.name === 'it');
    if (state === 'stopping') {
      const urgent = after.objects.find(({ metadata }) => metadata.name === 'urgent');
      const evicted = victim.status.conditions.find(({ type }) => type === 'Evicted');
      victim.status = { ...urgent.status, conditions: [...urgent.status.conditions, evicted] };
      urgent.status = undefined;
    }
    expect(explain(after, 'default/it')).toMatchObject({
      state,
      expectedStart: { time: '2026-01-01T14:00:00Z', message: 'workload/urgent reaches its time limit' },
    });
  },
);

test('it mentions the time limit and past borrowing from a policy', () => {
  const history = [{ kind: 'ClusterQueue', name: 'a', average: 250, inForce: 250 }];
  const remembering = {
    ...policy('all', { runtime: { default: '4h' }, history: { halfLife: '24h' } }, 'Cohort'),
    status: { history },
  };
  const state = stateOf([small({ cohortName: 'all' }), remembering, job('first', 8), job('it', 1)], FAIR_SHARING);
  expect(explain(state, 'default/it').notes.slice(-2)).toEqual([
    'It has no time limit of its own, so a QueuePolicy gives it 4h',
    'ClusterQueue a has lately borrowed 25% of what could be lent, which fair sharing counts against it when it borrows again',
  ]);
});

test('a backoff ends, and admission checks are listed', () => {
  const requeued = {
    type: 'Requeued',
    status: 'False',
    reason: 'PodsReadyTimeout',
    message: '',
    lastTransitionTime: '2026-01-01T11:00:00Z',
  };
  const resting = {
    ...job('it', 1),
    status: { conditions: [requeued], requeueState: { count: 1, requeueAt: '2026-01-01T12:05:00Z' } },
  };
  expect(about('it', small(), resting)).toMatchObject({
    cause: { reason: 'Backoff' },
    expectedStart: { time: '2026-01-01T12:05:00Z' },
  });

  const admissionChecks = [{ name: 'nodes', state: 'Pending', message: 'Scaling up' }];
  const reserved = {
    ...job('it', 1),
    status: { conditions: [{ ...requeued, type: 'QuotaReserved', status: 'True' }], admissionChecks },
  };
  expect(explainFromStatus(reserved, NOW)).toMatchObject({
    state: 'reserved',
    findings: [{ subject: 'nodes', message: 'Pending: Scaling up' }],
  });
});

test('its status alone names no job of another namespace', () => {
  const foreign = { ...localQueue('a', 'a'), metadata: { name: 'a', namespace: 'theirs' } };
  const urgent = job('secret', 8, { priority: 1, metadata: { namespace: 'theirs' } });
  const state = stateOf([
    small({ preemption: { withinClusterQueue: 'LowerPriority' } }),
    foreign,
    job('it', 8),
    urgent,
  ]);
  const victim = state.objects.find(({ metadata }) => metadata.name === 'it');
  expect(JSON.stringify(explainFromStatus(victim, NOW))).not.toMatch(/secret|theirs/);
  const noteGiven = (preemptorNamespace) => explainFromStatus(victim, NOW, { preemptorNamespace }).notes.join();
  expect(noteGiven('theirs')).toBe('It was evicted: Preempted (InClusterQueue) for a Workload of another namespace');
  expect(noteGiven('default')).toContain('/secret of ClusterQueue a');
  expect(explain(state, 'default/it').notes.join()).toContain('theirs/secret');
  const confined = explain(state, 'default/it', { mayRead: () => false });
  expect(JSON.stringify(confined)).not.toMatch(/secret|theirs/);
  expect(confined.remedies[0]).toMatchObject({ preempts: [], hiddenPreempts: 1 });
  expect(confined.remedies[0].message).toContain('preempting a job of another namespace');
});
