import { DependencyKeys } from '@sluice/api';
import { expect, test } from 'vitest';
import { dependencyRowsOf } from './dependencies.ts';

test('each dependency is shown with its state, and linked if it has a Workload', () => {
  const annotations = {
    [DependencyKeys.after]: 'job/a',
    [DependencyKeys.afterAny]: 'job/b',
    [DependencyKeys.record]: JSON.stringify({ of: 'me', jobs: { 'job/a': { uid: 'a', end: 'Succeeded' } } }),
  };
  const waiting = { metadata: { namespace: 'n', name: 'it', uid: 'me', annotations } };
  const other = {
    metadata: { namespace: 'n', name: 'job-a', ownerReferences: [{ kind: 'Job', name: 'a', uid: 'a' }] },
  };
  expect(dependencyRowsOf(waiting, [waiting, other].values())).toEqual([
    { name: 'job/a', text: 'must succeed: it has succeeded', workload: 'n/job-a' },
    { name: 'job/b', text: 'must end: it does not exist yet' },
  ]);
  expect(dependencyRowsOf(other, [].values())).toBeUndefined();
});
