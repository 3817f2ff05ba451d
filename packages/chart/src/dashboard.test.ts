import { parseConfiguration } from '@sluice/api';
import { expect, test } from 'vitest';

import { render } from './helm.ts';

const ownOf = (dashboard) => render({ dashboard }).filter(({ metadata }) => metadata.name === 'kueue-dashboard');
const podOf = (dashboard) => ownOf(dashboard).find(({ kind }) => kind === 'Deployment').spec.template.spec;

test('the dashboard is off until it is asked for, and then only reads and reviews', () => {
  expect(ownOf({})).toEqual([]);
  const { rules } = ownOf({ enabled: true }).find(({ kind }) => kind === 'ClusterRole');
  const writable = rules.filter(({ verbs }) => verbs.some((verb) => !['get', 'list', 'watch'].includes(verb)));
  expect(writable.flatMap(({ resources }) => resources)).toEqual(['tokenreviews', 'subjectaccessreviews']);
});

test('its Pod meets the restricted profile, unless its security contexts are set', () => {
  expect(podOf({ enabled: true })).toMatchObject({
    securityContext: { runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } },
    containers: [{ securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } } }],
  });
  const own = podOf({ enabled: true, podSecurityContext: { fsGroup: 7 }, containerSecurityContext: { runAsUser: 7 } });
  expect([own.securityContext, own.containers[0].securityContext]).toEqual([{ fsGroup: 7 }, { runAsUser: 7 }]);
});

test("it has the manager's gates, wherever they were set", () => {
  const controllerManager = { featureGates: [{ name: 'PartialAdmission', enabled: false }] };
  const { data } = render({ controllerManager, dashboard: { enabled: true } }).find(
    ({ data }) => data?.['dashboard.yaml'],
  );
  expect(parseConfiguration(data['dashboard.yaml'], 'ConfigMap').featureGates.PartialAdmission).toBe(false);
});

test('its Ingress leads to its Service, over TLS', () => {
  const [host, annotations] = ['queues.example.com', { 'example.com/timeout': '3600' }];
  const own = ownOf({
    enabled: true,
    ingress: { enabled: true, host, annotations, ingressClassName: 'edge', tlsSecretName: 'tls' },
  });
  const service = {
    name: 'kueue-dashboard',
    port: { name: own.find(({ kind }) => kind === 'Service').spec.ports[0].name },
  };
  expect(own.find(({ kind }) => kind === 'Ingress')).toMatchObject({
    metadata: { annotations },
    spec: {
      ingressClassName: 'edge',
      tls: [{ hosts: [host], secretName: 'tls' }],
      rules: [{ host, http: { paths: [{ path: '/', backend: { service } }] } }],
    },
  });
});
