import { Keys, findCondition, kinds } from '@sluice/api';
import { expect, test } from 'vitest';
import { localQueue, queue } from '../../../test/manifests.ts';
import { MemoryLookup } from '../../base/memory-lookup.ts';
import { reconcileHubQuota } from './quota-automation.ts';

const named = (kind, name, spec) => ({ apiVersion: kinds[kind].apiVersion, kind, metadata: { name }, spec });
const parsed = (object) =>
  kinds[object.kind].schema.parse({
    ...object,
    metadata: { ...object.metadata, namespace: kinds[object.kind].namespaced ? 'team' : undefined },
  });
const lookupOf = (...objects) => new MemoryLookup(objects.flat().map(parsed));
const worker = (connectivity, ...objects) => ({ connectivity, cluster: objects[0] && lookupOf(...objects) });
const withCpus = (cpu, connectivity = 'connected') => worker(connectivity, queue('main', { any: { cpu } }));

function settled(workers, { quotas = { all: { cpu: 7 } }, quotaManagement = 'Automated', checks = ['workers'] } = {}) {
  const admissionChecksStrategy = { admissionChecks: checks.map((name) => ({ name })) };
  const [manifest, local] = queue('main', quotas, { admissionChecksStrategy, cohortName: 'all' });
  const parameters = { apiGroup: 'kueue.x-k8s.io', kind: 'MultiKueueConfig', name: 'fleet' };
  const names = Object.keys(workers);
  const cluster = lookupOf(
    local,
    localQueue('other', 'main'),
    named('AdmissionCheck', 'workers', { controllerName: Keys.multiKueue, parameters }),
    named('MultiKueueConfig', 'fleet', { clusters: [...names, 'unregistered'], quotaManagement }),
    names.map((name) => named('MultiKueueCluster', name, { clusterSource: { kubeConfig: { location: name } } })),
  );
  const stale = { type: 'MultiKueueManagerQuotaAutomation', status: 'True', reason: 'Stale', message: '' };
  let stored = parsed({
    ...manifest,
    status: { conditions: [{ ...stale, lastTransitionTime: '2026-01-01T00:00:00Z' }] },
  });
  const context = { cluster, now: 0, workerOf: (name) => workers[name] };
  for (let writes = 0; writes < 2; writes++) stored = reconcileHubQuota(stored, context).effects[0]?.next ?? stored;
  expect(reconcileHubQuota(stored, context).effects).toEqual([]);
  return { ...stored.spec.resourceGroups[0].flavors[0].resources[0], ...findCondition(stored, stale.type) };
}

test.each([
  ['workers add up', { a: withCpus(2), b: withCpus('500m') }, '2500m'],
  ['flavors add up', { a: worker('connected', queue('main', { spot: { cpu: 1 }, fixed: { cpu: 2 } })) }, '3'],
  [
    'a queue behind two LocalQueues counts once, and one behind none not at all',
    {
      a: worker(
        'connected',
        queue('main', { x: { cpu: 2 } }),
        localQueue('other', 'main'),
        queue('own', { x: { cpu: 9 } }),
      ),
    },
    '2',
  ],
  ['a worker that is out of reach counts', { a: withCpus(2), b: withCpus(3, 'disconnected') }, '5'],
  ['a lost worker does not', { a: withCpus(2), b: withCpus(3, 'lost') }, '2'],
  ['nothing falls while a worker is unread', { a: withCpus(2), b: worker('disconnected') }, 7],
  ['but it may rise', { a: withCpus(9), b: worker('disconnected') }, '9'],
])('%s', (_, workers, nominalQuota) => {
  expect(settled(workers)).toMatchObject({ nominalQuota, reason: 'QuotaAutomated' });
});

test.each([
  [{ quotaManagement: 'Manual' }, 'NotRequested'],
  [{ quotas: { a: { cpu: 7 }, b: { cpu: 7 } } }, 'UnsupportedConfiguration'],
  [{ quotas: { a: { memory: 7 } } }, 'UnsupportedConfiguration'],
  [{ checks: ['approval'] }, undefined],
])('with %j the quota stays, and the reason is %s', (options, reason) => {
  const result = settled({ a: withCpus(2) }, options);
  expect([result.nominalQuota, result.reason]).toEqual([7, reason]);
});

test('limits stay, and the queue lends no more than it has', () => {
  const quotas = { all: { cpu: { nominalQuota: 7, borrowingLimit: 4, lendingLimit: 5 } } };
  expect(settled({ a: withCpus(2) }, { quotas })).toMatchObject({ borrowingLimit: 4, lendingLimit: '2' });
});
