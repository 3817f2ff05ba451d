import { isDnsSubdomain, parseConfiguration } from '@sluice/api';
import { expect, test } from 'vitest';

import { render } from './helm.ts';

const values = { enableCertManager: true, enablePrometheus: true, dashboard: { enabled: true } };
const namesOf = (objects, kind) => objects.filter((one) => one.kind === kind).map(({ metadata }) => metadata.name);

test.each([
  { release: 'a'.repeat(23) },
  { release: 'a'.repeat(39) },
  { release: 'a'.repeat(40) },
  { release: `${'a'.repeat(35)}-${'b'.repeat(17)}` },
  { release: '1' },
  { release: '1e3' },
  { release: 'gpu.example' },
  { release: 'gpu', fullnameOverride: 'Q'.repeat(70) },
])('every name is valid in the release $release', ({ release, fullnameOverride }) => {
  const objects = render({ ...values, fullnameOverride }, { release });
  const services = namesOf(objects, 'Service');
  expect(services.filter((name) => !/^[a-z][-a-z0-9]{0,62}$/.test(name))).toEqual([]);
  expect(objects.map(({ metadata }) => metadata.name).filter((name) => !isDnsSubdomain(name))).toEqual([]);
  expect(new Set(objects.map(({ metadata }) => metadata.labels['app.kubernetes.io/instance']))).toEqual(
    new Set([release]),
  );

  const { data } = objects.find((one) => one.data?.['controller_manager_config.yaml']);
  const { webhookServiceName } = parseConfiguration(data['controller_manager_config.yaml'], '').internalCertManagement;
  expect(namesOf(objects, 'ServiceAccount')).toContain(
    webhookServiceName.replace(/webhook-service$/, 'controller-manager'),
  );
  const named = objects.flatMap(({ spec, webhooks = [] }) => [
    ...webhooks.map(({ clientConfig }) => clientConfig.service.name),
    ...[spec?.service?.name, spec?.dnsNames?.[0], spec?.endpoints?.[0].tlsConfig.serverName].filter(Boolean),
  ]);
  expect(services).toEqual(expect.arrayContaining(named.map((name) => name.split('.')[0])));
});

test("the longest name that fits Kueue's suffixes keeps them, so that an upgrade renames nothing", () => {
  const release = 'a'.repeat(22);
  const objects = render({}, { release });
  expect([...namesOf(objects, 'Service'), ...namesOf(objects, 'Secret')].sort()).toEqual(
    ['controller-manager-metrics-service', 'visibility-server', 'webhook-server-cert', 'webhook-service'].map(
      (suffix) => `${release}-kueue-${suffix}`,
    ),
  );
});

test('two long names that differ only at the end give different objects', () => {
  const [one, other] = ['x', 'y'].map((last) => namesOf(render({}, { release: 'a'.repeat(52) + last }), 'Deployment'));
  expect(one).not.toEqual(other);
});
