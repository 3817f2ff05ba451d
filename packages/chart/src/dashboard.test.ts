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
