import { expect, test } from 'vitest';
import { resolveGates } from '../configuration/gates.ts';
import { admissionRules } from './rules.ts';

const group = (name) => ({ coveredResources: [name], flavors: [{ name, resources: [{ name, nominalQuota: 1 }] }] });
const limited = (mode, lastAcceptableFlavorName) => ({
  concurrentAdmissionPolicy: { migration: { mode, constraints: { lastAcceptableFlavorName } } },
});

function refusedIn(fields, ConcurrentAdmission) {
  const spec = { resourceGroups: [group('cpu')], ...limited('TryPreferredFlavors', 'cpu'), ...fields };
  const queue = { apiVersion: 'kueue.x-k8s.io/v1beta2', kind: 'ClusterQueue', metadata: { name: 'main' }, spec };
  const { refusals } = admissionRules.find(({ type }) => type.kind === queue.kind);
  const context = { byManager: false, featureGates: resolveGates({ ConcurrentAdmission }) };
  return refusals(queue, undefined, context).map(({ path }) => path.split('.').at(-1));
}

test.each([
  [{}, []],
  [{ queueingStrategy: 'StrictFIFO' }, ['queueingStrategy']],
  [{ resourceGroups: [group('cpu'), group('memory')] }, ['resourceGroups']],
  [limited('RetainFirstAdmission', 'cpu'), ['constraints']],
  [limited('TryPreferredFlavors', 'other'), ['lastAcceptableFlavorName']],
])('with the gate, %j is refused at %j', (fields, refused) => {
  expect([refusedIn(fields, true), refusedIn(fields, false)]).toEqual([refused, []]);
});
