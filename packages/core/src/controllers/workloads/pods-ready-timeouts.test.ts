import { Keys, defaultConfiguration, timestamp } from '@sluice/api';
import { expect, test } from 'vitest';
import { Draft } from './draft.ts';
import { timeoutsOf } from './pods-ready-timeouts.ts';
import { enforcePodsReady } from './pods-ready.ts';

const configured = (isOn) =>
  defaultConfiguration({
    featureGates: { WorkloadLevelWaitForPodsReady: isOn },
    waitForPodsReady: { timeout: '60s', maxTimeoutOnWorkload: '10m' },
  });
const stating = (text) => ({ metadata: { annotations: { [Keys.waitForPodsReady]: text } } });

test.each([
  { text: '{"timeoutSeconds": 600}', isOn: true, reason: 'WaitForStart', want: 600 },
  { text: '{"timeoutSeconds": 600}', isOn: true, reason: 'WaitForRecovery', want: 60 },
  { text: '{"recoveryTimeoutSeconds": 5}', isOn: true, reason: 'WaitForRecovery', want: 5 },
  { text: '{"timeoutSeconds": 601}', isOn: true, reason: 'WaitForStart', want: 60 },
  { text: '{"timeoutSeconds": 600}', isOn: false, reason: 'WaitForStart', want: 60 },
])('with $text and the gate $isOn, $reason lasts $want s', ({ text, isOn, reason, want }) => {
  const since = { lastTransitionTime: timestamp(0) };
  const conditions = [
    { type: 'Admitted', status: 'True', ...since },
    { type: 'PodsReady', status: 'False', reason, ...since },
  ];
  const draft = new Draft({ ...stating(text), status: { conditions } }, 0);
  enforcePodsReady(draft, { configuration: configured(isOn) });
  expect(draft.wakeAt).toBe(want * 1000);
});

test.each(['', '10m', '600', '{"timeout": 5}', '{"timeoutSeconds": 0}', '{"timeoutSeconds": 601}'])(
  '"%s" is refused',
  (text) => {
    expect(timeoutsOf(stating(text), configured(true)).fault).toContain('each from 1 to 600');
  },
);
