import { findCondition, timestamp } from '@sluice/api';
import { describe, expect, test } from 'vitest';
import { Cluster } from '../../../test/cluster.ts';
import { flavor, localQueue, queue, workload } from '../../../test/manifests.ts';
import { Draft } from './draft.ts';
import { release } from './eviction.ts';
import { reconcileWorkload } from './reconcile.ts';

const QUOTA = { f: { cpu: 1 } };
const CHECKED = { admissionChecksStrategy: { admissionChecks: [{ name: 'check' }] } };
const CHECK = {
  apiVersion: 'kueue.x-k8s.io/v1beta2',
  kind: 'AdmissionCheck',
  metadata: { name: 'check' },
  spec: { controllerName: 'example.com/check' },
  status: {
    conditions: [{ type: 'Active', status: 'True', reason: 'On', message: '', lastTransitionTime: timestamp(0) }],
  },
};

/** The Workload `w` in a queue with quota for it. Each step ends when its life cycle has nothing more to write. */
class Life {
  events = [];
  writes = [];

  constructor({ config, queueSpec, spec } = {}) {
    this.cluster = new Cluster(
      config,
      flavor('f'),
      CHECK,
      queue('q', QUOTA, queueSpec),
      workload('w', 'q', { cpu: 1 }, spec),
    );
    this.settle();
  }

  get workload() {
    return this.cluster.get('w');
  }

  settle() {
    const { cluster } = this;
    while (this.workload) {
      cluster.decide();
      const standing = cluster.scheduler.standingOf('default/w') ?? { queue: {} };
      const context = { standing, configuration: cluster.configuration, hasManagedJob: true };
      const [effect] = reconcileWorkload(this.workload, context, cluster.now).effects;
      if (!effect) break;
      this.write(effect);
    }
    return this;
  }

  write(effect) {
    this.writes.push(effect);
    this.events.push(...(effect.events ?? []).map(({ reason }) => reason));
    if (effect.verb === 'delete') this.cluster.delete('w');
    else this.cluster.store(effect.next ?? { ...this.workload, status: effect.status });
  }

  apply(...manifests) {
    this.cluster.apply(...manifests);
    return this.settle();
  }

  edit(fields) {
    return this.apply({ ...this.workload, spec: { ...this.workload.spec, ...fields } });
  }

  patch(status) {
    this.cluster.patch('w', status);
    return this.settle();
  }

  result(state, rest) {
    const lastTransitionTime = timestamp(this.cluster.now);
    return this.patch({ admissionChecks: [{ name: 'check', state, message: '', lastTransitionTime, ...rest }] });
  }

  wait(seconds) {
    this.cluster.now += seconds * 1000;
    return this.settle();
  }

  /** What its job does once the Pods have stopped. */
  release() {
    const draft = new Draft(this.workload, this.cluster.now);
    release(draft);
    this.write(draft.effects()[0]);
    return this.settle();
  }

  /** A condition's reason, after a `!` if it is false. */
  state(type) {
    const condition = findCondition(this.workload, type);
    return condition && `${condition.status === 'True' ? '' : '!'}${condition.reason}`;
  }
}

test("one write under Kueue's field manager reserves, admits and starts reporting on the Pods", () => {
  const life = new Life();
  expect(life.writes).toMatchObject([{ verb: 'applyStatus', fieldManager: 'kueue-admission' }]);
  expect(['QuotaReserved', 'Admitted', 'PodsReady'].map((type) => life.state(type))).toEqual([
    'QuotaReserved',
    'Admitted',
    '!WaitForStart',
  ]);
  expect(life.events).toEqual(['QuotaReserved', 'Admitted']);
});

test("a write leaves out other writers' conditions and reclaimable Pods, and so leaves them intact", () => {
  const life = new Life();
  life.cluster.patch('w', { conditions: { Foreign: true }, reclaimablePods: [{ name: 'main', count: 0 }] });
  const { status } = life.edit({ active: false }).writes[1];
  expect([status.reclaimablePods, status.conditions.find(({ type }) => type === 'Foreign')]).toEqual([
    undefined,
    undefined,
  ]);
});

describe('stop policies', () => {
  const stopping = {
    ClusterQueue: (stopPolicy) => queue('q', QUOTA, { stopPolicy }),
    LocalQueue: (stopPolicy) => localQueue('q', 'q', { stopPolicy }),
  };

  test.each(['ClusterQueue', 'LocalQueue'])(
    'a %s on Hold lets it run, a drain evicts it, and a restart requeues it',
    (kind) => {
      const life = new Life();
      expect(life.apply(stopping[kind]('Hold')).state('Evicted')).toBeUndefined();
      expect(life.apply(stopping[kind]('HoldAndDrain')).state('Evicted')).toBe(`${kind}Stopped`);
      expect([life.release().state('Requeued'), life.state('QuotaReserved')]).toEqual([
        `!${kind}Stopped`,
        '!Suspended',
      ]);
      expect([life.apply(stopping[kind]('None')).state('Requeued'), life.state('Admitted')]).toEqual([
        `${kind}Restarted`,
        'Admitted',
      ]);
    },
  );

  test('Hold cancels a reservation that is not admitted yet', () => {
    const life = new Life({ queueSpec: CHECKED }).apply(queue('q', QUOTA, { ...CHECKED, stopPolicy: 'Hold' }));
    expect([life.state('QuotaReserved'), life.workload.status.admission]).toEqual(['!Suspended', undefined]);
  });
});

describe('admission checks', () => {
  test('it is admitted when the check is Ready', () => {
    const life = new Life({ queueSpec: CHECKED });
    expect([life.state('Admitted'), life.result('Ready').state('Admitted')]).toEqual([
      '!UnsatisfiedAdmissionChecks',
      'Admitted',
    ]);
  });

  test('Retry evicts at once, and requeues after the delay', () => {
    const life = new Life({ queueSpec: CHECKED }).result('Retry', { requeueAfterSeconds: 30 });
    expect(life.state('Evicted')).toBe('AdmissionCheck');
    expect(life.workload.status.admissionChecks).toMatchObject([{ state: 'Pending', retryCount: 1 }]);
    expect(life.release().wait(29).state('Requeued')).toBe('!AdmissionCheck');
    expect([life.wait(1).state('Requeued'), life.state('QuotaReserved')]).toEqual(['BackoffFinished', 'QuotaReserved']);
  });

  test('Rejected deactivates, and is reset for a later reactivation', () => {
    const life = new Life({ queueSpec: CHECKED }).result('Rejected');
    expect([life.workload.spec.active, life.state('Evicted')]).toEqual([false, 'DeactivatedDueToAdmissionCheck']);
    life.release().edit({ active: true });
    expect([life.state('Requeued'), life.state('QuotaReserved')]).toEqual(['Reactivated', 'QuotaReserved']);
  });

  test.each(['Retry', 'Rejected'])(
    'a waiting Workload names the check that says %s, until the check changes',
    (state) => {
      const life = new Life({ queueSpec: { ...CHECKED, stopPolicy: 'Hold' } }).result(state);
      life.apply(queue('q', QUOTA, CHECKED));
      expect(findCondition(life.workload, 'QuotaReserved')).toMatchObject({
        status: 'False',
        message: `The admission check check says ${state}, and must take that back first`,
      });
      expect(life.result('Pending').state('QuotaReserved')).toBe('QuotaReserved');
    },
  );

  test('a check that turns Rejected during an eviction still deactivates', () => {
    expect(new Life({ queueSpec: CHECKED }).result('Retry').result('Rejected').workload.spec.active).toBe(false);
  });
});

describe('waitForPodsReady', () => {
  const requeuingStrategy = { backoffBaseSeconds: 10, backoffMaxSeconds: 25, backoffLimitCount: 3 };
  const config = { waitForPodsReady: { timeout: '60s', recoveryTimeout: '5s', requeuingStrategy } };

  test('the backoff doubles up to its limit, and deactivation leaves none behind', () => {
    const life = new Life({ config });
    for (const seconds of [10, 20, 25]) {
      expect(life.wait(59).state('Admitted')).toBe('Admitted');
      expect(life.wait(1).workload.status.requeueState.requeueAt).toBe(timestamp(life.cluster.now + seconds * 1000));
      life.release().wait(seconds);
    }
    expect(life.wait(60).state('Evicted')).toBe('DeactivatedDueToRequeuingLimitExceeded');
    expect(life.workload.status.requeueState).toBeUndefined();
  });

  test('with DisableWaitForPodsReady, Pods are neither reported on nor waited for', () => {
    const life = new Life({ config: { featureGates: { DisableWaitForPodsReady: true } } }).wait(86_400);
    expect([life.state('PodsReady'), life.state('Admitted')]).toEqual([undefined, 'Admitted']);
  });

  test('the recovery timeout runs from the loss of readiness', () => {
    const life = new Life({ config }).patch({ conditions: { PodsReady: [true, 'Started'] } }).wait(600);
    expect(
      life
        .patch({ conditions: { PodsReady: [false, 'WaitForRecovery'] } })
        .wait(4)
        .state('Evicted'),
    ).toBeUndefined();
    expect(life.wait(1).workload.status.schedulingStats.evictions).toEqual([
      { reason: 'PodsReadyTimeout', underlyingCause: 'WaitForRecovery', count: 1 },
    ]);
  });
});

test('the time limit counts every run', () => {
  const life = new Life({ spec: { maximumExecutionTimeSeconds: 100 } }).wait(60);
  life.patch({ conditions: { Evicted: [true, 'Preempted'] } }).release();
  expect(life.wait(39).workload.spec.active).toBe(true);
  expect(life.wait(1).state('Evicted')).toBe('DeactivatedDueToMaximumExecutionTimeExceeded');
  expect(life.release().workload.status.accumulatedPastExecutionTimeSeconds).toBeUndefined();
});

test('a finished Workload is deleted when its retention is over', () => {
  const life = new Life({ config: { objectRetentionPolicies: { workloads: { afterFinished: '1h' } } } });
  expect(life.patch({ conditions: { Finished: true } }).wait(3599).workload).toBeDefined();
  expect([life.wait(1).workload, life.events.at(-1)]).toEqual([undefined, 'Deleted']);
});
