import { expect, test } from 'vitest';
import { condition, kueue, ruleFor } from '../../test/objects.ts';

const main = { name: 'main', count: 1, template: {} };
const admission = (...names) => ({ clusterQueue: 'a', podSetAssignments: names.map((name) => ({ name })) });
const workload = (spec, status?) => kueue('Workload', { queueName: 'a', podSets: [main], ...spec }, { status });
const held = (spec = {}, names = ['main']) =>
  workload(spec, { conditions: [condition('QuotaReserved')], admission: admission(...names) });
const limited = (kind, limit) => {
  const flavors = [{ name: 'f', resources: [{ name: 'cpu', nominalQuota: 1, [limit]: 1 }] }];
  return kueue(kind, { resourceGroups: [{ coveredResources: ['cpu'], flavors }] });
};
const requesting = (cpu) => ({ ...main, template: { spec: { containers: [{ resources: { requests: { cpu } } }] } } });

test.each([
  ['another queue under quota', true, held({ queueName: 'b' }), held()],
  ['another pod set under quota', true, held({ podSets: [main, { ...main, name: 'more' }] }), held()],
  ['an admission with an entry too many', true, held({}, ['main', 'more']), workload({})],
  ['an admission that gains an entry', true, held({}, ['main', 'more']), held()],
  ['a request that is no quantity', true, workload({ podSets: [requesting('much')] }), undefined],
  ['a borrowing limit without a Cohort', true, limited('ClusterQueue', 'borrowingLimit'), undefined],
  ['a higher count under quota', false, held({ podSets: [{ ...main, count: 2 }] }), held()],
  ['a negative request', false, workload({ podSets: [requesting('-1')] }), undefined],
  ['a lending limit without a Cohort', false, limited('ClusterQueue', 'lendingLimit'), undefined],
  ['a borrowing limit of a root Cohort', false, limited('Cohort', 'borrowingLimit'), undefined],
])('%s is invalid, rather than forbidden: %s', (_, expected, object, old) => {
  const refusals = ruleFor(object.kind).refusals(object, old, { byManager: false });
  expect(refusals).not.toEqual([]);
  expect(refusals.some(({ isInvalid }) => isInvalid)).toBe(expected);
});
