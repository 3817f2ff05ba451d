import { expect, test } from 'vitest';
import { admissionRules } from '../webhooks/rules.ts';
import { withFractionsAsText } from './fractions.ts';

test.each([
  [{ containers: [{ requests: { cpu: 0.5, gpu: 1 } }] }, { containers: [{ requests: { cpu: '0.5', gpu: 1 } }] }],
  [{ fairSharing: { weight: 0.75 } }, { fairSharing: { weight: '0.75' } }],
  [
    { ratio: 0.5, limits: null },
    { ratio: 0.5, limits: null },
  ],
])('%j becomes %j', (written, stored) => {
  expect(withFractionsAsText(written)).toEqual(stored);
});

test.each(['ClusterQueue', 'Workload'])('a new %s has its fractions respelled', (kind) => {
  const { defaults } = admissionRules.find(({ type }) => type.kind === kind);
  expect(defaults({ metadata: {}, spec: { nominalQuota: 1.5 } }).spec).toEqual({ nominalQuota: '1.5' });
});
