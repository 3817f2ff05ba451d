import { expect, test } from 'vitest';

import { render } from './helm.ts';

function installed(history, controllerManager = {}) {
  const objects = render({ history, controllerManager });
  const [deployment, claim] = ['Deployment', 'PersistentVolumeClaim'].map((wanted) =>
    objects.find(({ kind }) => kind === wanted),
  );
  const pod = deployment.spec.template.spec;
  return { claim, strategy: deployment.spec.strategy, pod, container: pod.containers[0] };
}

test('history.enabled adds a volume that the manager may write, and that outlives the release', () => {
  const { claim, strategy, pod, container } = installed({ enabled: true, size: '5Gi', retention: '400d' });
  expect(claim).toMatchObject({
    metadata: { annotations: { 'helm.sh/resource-policy': 'keep' } },
    spec: { resources: { requests: { storage: '5Gi' } } },
  });
  expect(pod.volumes).toContainEqual({ name: 'history', persistentVolumeClaim: { claimName: claim.metadata.name } });
  expect(container.volumeMounts).toContainEqual({ name: 'history', mountPath: '/var/lib/sluice' });
  expect(container.args.slice(-2)).toEqual(['--history=/var/lib/sluice/history.db', '--history-retention=400d']);
  expect([pod.securityContext, strategy.rollingUpdate]).toMatchObject([
    { fsGroup: 65_532, runAsNonRoot: true },
    { maxSurge: 0 },
  ]);
});

test('history.postgres takes the URL and the password from a Secret, and puts neither in a flag', () => {
  const { claim, container } = installed({ enabled: true, postgres: 'runs' }, { replicas: 2 });
  expect([claim, container.args.filter((flag) => flag.includes('history'))]).toEqual([undefined, []]);
  expect(container.env).toMatchObject([
    { name: 'NODE_OPTIONS' },
    { name: 'SLUICE_HISTORY', valueFrom: { secretKeyRef: { name: 'runs', key: 'url' } } },
    { name: 'PGPASSWORD', valueFrom: { secretKeyRef: { name: 'runs', key: 'password', optional: true } } },
  ]);
});

test.each([
  [{ enabled: true }, { replicas: 2 }, 'a volume serves one replica'],
  [{ enabled: true }, { strategy: { type: 'RollingUpdate' } }, 'must be Recreate'],
  [{ enabled: true, size: 'large' }, {}, 'history.size'],
  [{ enabled: true, retention: 'a year' }, {}, 'retention'],
  [{ retention: '7d' }, {}, 'needs history.enabled'],
  [{ postgres: 'postgres://db/runs' }, {}, 'postgres'],
])('%j with %j is refused', (history, controllerManager, cause) => {
  expect(() => render({ history, controllerManager })).toThrow(cause);
});
