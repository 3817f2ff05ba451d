import { expect, test } from 'vitest';
import { kinds } from '../kinds.ts';
import { admissionRules } from './rules.ts';

const rule = admissionRules.find(({ type }) => type === kinds.Reservation);
const once = {
  targetRef: { kind: 'Cohort', name: 'research' },
  flavor: 'h100',
  resources: { 'nvidia.com/gpu': 64 },
  start: '2027-03-01T08:00:00Z',
  duration: '72h',
};
const refusals = (change) => {
  const object = { apiVersion: 'sluice.dev/v1alpha1', kind: 'Reservation', metadata: { name: 'r' } };
  const errors = rule.refusals({ ...object, spec: { ...once, ...change } }, undefined, { byManager: false });
  return errors.map(({ path, message }) => `${path}: ${message}`);
};
const on = (schedule, timeZone?) => ({ start: undefined, schedule, timeZone });

test.each([{}, on('0 20 * * MON-FRI', 'Europe/Berlin'), on(' @weekly '), { resources: undefined, nodeSelector: {} }])(
  'accepts %j',
  (change) => expect(refusals(change)).toEqual([]),
);

test.each([
  [on('0 20 * *'), /^spec.schedule: must be five/],
  [on('0 0 20 * * 1'), /^spec.schedule: must be five/],
  [on('0 0 L * *'), /^spec.schedule: must be five/],
  [on('@every 1h'), /^spec.schedule: must be five/],
  [on('0 24 * * *'), /^spec.schedule: is out of range.*hour/],
  [on('0 0 * * fry'), /^spec.schedule: /],
  [on('0 0 30 2 *'), /^spec.schedule: names no day/],
  [on('TZ=UTC 0 0 * * *'), /^spec.schedule: must not name a zone/],
  [on('@daily', 'Europe/Berln'), /^spec.timeZone: must be the name/],
  [on('@daily', '+01:00'), /^spec.timeZone: must be the name/],
  [{ timeZone: 'UTC' }, /^spec.timeZone: needs spec.schedule/],
  [{ schedule: '@daily' }, /^spec.schedule: must not be set together with spec.start/],
  [{ start: undefined }, /^spec.start: must be set/],
  [{ start: '2027-03-01T08:00:00' }, /^spec.start: must be a time/],
  [{ nodeSelector: { rack: 'a' } }, /^spec.nodeSelector: must not be set together/],
  [{ resources: undefined }, /^spec.resources: must be set/],
  [{ resources: {} }, /^spec.resources: must name/],
  [{ resources: { cpu: 0 } }, /^spec.resources\[cpu\]: must be more than 0/],
  [{ resources: { cpu: '-1' } }, /^spec.resources\[cpu\]: must not be negative/],
  [{ resources: undefined, nodeSelector: { 'a b': 'c' } }, /^spec.nodeSelector\[a b\]/],
  [{ duration: '0s' }, /^spec.duration: must be longer/],
  [{ duration: '3d' }, /^spec.duration: must be a duration/],
  [{ policy: 'Evict', drainFor: '1h' }, /^spec.drainFor: needs/],
  [{ targetRef: { kind: 'LocalQueue', name: 'a' } }, /^spec.targetRef.kind: /],
  [{ targetRef: { kind: 'Cohort', name: 'A b' } }, /^spec.targetRef.name: /],
])('refuses %j', (change, want) => expect(refusals(change)).toEqual([expect.stringMatching(want)]));
