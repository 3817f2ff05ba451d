import { defaultConfiguration } from '@sluice/api';
import { expect, test } from 'vitest';
import { MemoryLookup } from '../../base/memory-lookup.ts';
import { decideUser } from './user.ts';

const TYPES = {
  Job: 'batch/v1',
  CronJob: 'batch/v1',
  Pod: 'v1',
  Deployment: 'apps/v1',
  ReplicaSet: 'apps/v1',
  JobSet: 'jobset.x-k8s.io/v1alpha2',
  Workload: 'kueue.x-k8s.io/v1beta2',
  External: 'example.com/v1',
  Notebook: 'example.com/v1',
};
const keysOf = (kinds) => kinds.map((kind) => `${TYPES[kind]}/${kind}`);

function object(kind, { user, queued = true, owner, name = kind } = {}) {
  const [ownerKind, ownerName = ownerKind] = owner?.split('/') ?? [];
  const ownerReferences = owner && [
    { apiVersion: TYPES[ownerKind], kind: ownerKind, name: ownerName, uid: ownerName, controller: true },
  ];
  const labels = queued ? { 'kueue.x-k8s.io/queue-name': 'main' } : {};
  const annotations = user === undefined ? undefined : { 'sluice.dev/user': user };
  const metadata = { name, namespace: 'team', uid: name, labels, annotations, ownerReferences };
  return { apiVersion: TYPES[kind], kind, metadata };
}

const guarded = ['Job', 'Pod', 'Deployment', 'JobSet'];
const context = {
  cluster: new MemoryLookup([
    object('JobSet', { user: 'bob' }),
    object('JobSet', { name: 'old' }),
    object('Job', { user: 'bob' }),
    object('Deployment', { user: 'bob' }),
    object('ReplicaSet', { user: 'eve', owner: 'Deployment' }),
    object('External', { user: 'eve' }),
  ]),
  configuration: defaultConfiguration(),
  ancestry: new Map([
    ...keysOf([...guarded, 'External']).map((key) => [key, 'queued']),
    ['apps/v1/ReplicaSet', 'passed'],
  ]),
  guardedKinds: new Set(keysOf(guarded)),
};
const ANN = 'ann';
const ifItRuns = (user, ...kinds) => ({
  user: OPERATOR,
  inherited: { user, owners: kinds.map((kind) => expect.objectContaining({ kind })) },
});
const OPERATOR = 'system:serviceaccount:operators:controller';
const NEIGHBOUR = 'system:serviceaccount:team:default';
const KUBERNETES = 'system:serviceaccount:kube-system:job-controller';
const NOBODY = 'namespace/team';

// prettier-ignore
test.each([
  ['a new job', ANN, object('Job'), { user: ANN }],
  ['a stated user', ANN, object('Job', { user: 'eve' }), { user: ANN, stated: 'eve' }],
  ['an empty one', ANN, object('Job', { user: '' }), { user: ANN }],
  ['a bare Workload', ANN, object('Workload', { queued: false }), { user: ANN }],
  ['a job in no queue', ANN, object('Job', { queued: false }), { user: undefined }],
  ['a child', OPERATOR, object('Job', { owner: 'JobSet', user: 'eve' }), ifItRuns('bob', 'JobSet', 'JobSet')],
  ['a grandchild', OPERATOR, object('Pod', { owner: 'ReplicaSet' }), ifItRuns('bob', 'ReplicaSet', 'Deployment')],
  ['a child in no queue', NEIGHBOUR, object('Job', { owner: 'JobSet', queued: false }), { user: 'bob' }],
  ['the child of a job from before the upgrade', KUBERNETES, object('Job', { owner: 'JobSet/old' }), { user: NOBODY }],
  ["a Deployment's Pod", 'system:kube-controller-manager', object('Pod', { owner: 'ReplicaSet', user: 'eve' }), { user: 'bob' }],
  ["a Job's Pod", OPERATOR, object('Pod', { owner: 'Job', queued: false }), { user: undefined }],
  ["a Job's Pod that states a user", OPERATOR, object('Pod', { owner: 'Job', queued: false, user: 'eve' }), { user: 'bob' }],
  ["a CronJob's Job", OPERATOR, object('Job', { owner: 'CronJob', user: 'eve' }), { user: NOBODY }],
  ["another operator's Job", OPERATOR, object('Job', { owner: 'Notebook', user: 'eve' }), { user: NOBODY, stated: 'eve' }],
  ['the Workload of an external kind', OPERATOR, object('Workload', { owner: 'External' }), { user: NOBODY }],
  ['an owner that a person names', ANN, object('Pod', { owner: 'ReplicaSet' }), { user: ANN }],
  ['an owner that a Pod of the namespace names', NEIGHBOUR, object('Job', { owner: 'JobSet' }), { user: NEIGHBOUR }],
])('creating %s', (_, username, created, want) => {
  expect(decideUser(created, undefined, { username }, context)).toEqual(want);
});

test.each([
  ['changes the user', { user: 'bob' }, { user: 'eve' }, { user: 'bob' }],
  ['drops it', { user: 'bob' }, {}, { user: 'bob' }],
  ['adds one to a job from before the upgrade', {}, { user: 'eve' }, { user: undefined }],
  ['puts the job in a queue', { queued: false, user: 'eve' }, { user: 'eve' }, { user: ANN }],
  ['does that and states a user', { queued: false }, { user: 'eve' }, { user: ANN, stated: 'eve' }],
])('an update that %s', (_, old, next, want) => {
  expect(decideUser(object('Job', next), object('Job', old), { username: ANN }, context)).toEqual(want);
});
