import { Keys, keyOf } from '@sluice/api';
import { expect, test } from 'vitest';
import { Cluster } from '../../../test/cluster.ts';
import { flavor, podSet, queue, workload } from '../../../test/manifests.ts';
import { withFormerAdmission } from './former-admission.ts';

function assignmentsFor(spec) {
  const quotas = { any: { cpu: 9 }, spot: { cpu: 9 }, reserved: { cpu: 9 } };
  const flavors = ['spot', 'reserved'].map((pool) => flavor(pool, { nodeLabels: { pool } }));
  const state = new Cluster({}, flavor('any'), flavors, queue('q', quotas));
  state.apply(workload('w', 'q', [podSet({ cpu: 2 }, { name: 'main', count: 3 })]));
  const cluster = { get: ({ kind }, name, namespace) => state.get(keyOf({ metadata: { name, namespace } }), kind) };
  const containers = [{ resources: { requests: { cpu: '2' } } }];
  const pod = { metadata: { labels: { [Keys.podSet]: 'main' } }, spec: { nodeName: 'n', containers, ...spec } };
  const found = withFormerAdmission(state.get('w'), [pod], { cluster, configuration: state.configuration });
  return found?.status.admission.podSetAssignments;
}

test.each([
  [{ pool: 'reserved', zone: 'a' }, 'reserved'],
  [{ pool: 'other' }, 'any'],
  [undefined, 'any'],
])('a Pod that selects %j ran on the flavor %s', (nodeSelector, name) => {
  expect(assignmentsFor({ nodeSelector })).toEqual([
    { name: 'main', count: 3, flavors: { cpu: name }, resourceUsage: { cpu: '6' } },
  ]);
});

test('a Pod with no node shows no admission', () => {
  expect(assignmentsFor({ nodeName: undefined })).toBeUndefined();
});
