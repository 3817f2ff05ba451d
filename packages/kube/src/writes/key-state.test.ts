import { expect, test } from 'vitest';

import { ApiError } from '../client/transport.ts';
import { InFlightWrite, outcomeOf } from './in-flight-write.ts';
import { KeyState } from './key-state.ts';

const type = { apiVersion: 'v1', kind: 'Thing', plural: 'things', namespaced: false };
const write = (name, body) => ({ lane: 'act', verb: 'patch', type, name, body, resourceVersion: '1' });
const [start, release] = [write('job', { suspend: false }), write('workload', { admission: null })];

test.each([
  [409, 'conflict'],
  [404, 'conflict'],
  [429, 'deferred'],
  [401, 'deferred'],
  [403, 'refused'],
  [422, 'refused'],
  [408, 'unknown'],
  [500, 'unknown'],
  [504, 'unknown'],
])('the outcome of a %d is: %s', (status, kind) => {
  expect(outcomeOf(new ApiError(status, '', '')).kind).toBe(kind);
});

test.each([
  [
    'rpc error: code = ResourceExhausted desc = trying to send message larger than max (2200000 vs. 2097152)',
    'refused',
  ],
  ['admission webhook "policy.example.com" denied the request: no', 'refused'],
  ['etcdserver: request timed out', 'unknown'],
])('the outcome of a 500 that says %j is: %s', (message, kind) => {
  expect(outcomeOf(new ApiError(500, '', message)).kind).toBe(kind);
});

test('a plan that has dropped a write in flight sends nothing, since that write may yet be stored', () => {
  const state = new KeyState('key');
  state.writesInFlight.add(new InFlightWrite(start, '1'));
  expect(state.sendable([start, release], () => '1', 0)).toContain(release);
  expect(state.sendable([release], () => '1', 0)).toEqual([]);
});

const stamped = (time) => write('job', { since: time });
const refused = stamped('2030-01-01T00:00:00Z');

test.each([
  { name: 'is held back', next: refused, version: '1', now: 4999, goes: false },
  {
    name: 'is held back with a new timestamp',
    next: stamped('2030-01-01T00:00:04Z'),
    version: '1',
    now: 4999,
    goes: false,
  },
  { name: 'goes after its backoff', next: refused, version: '1', now: 5000, goes: true },
  { name: 'goes once the object has changed', next: refused, version: '2', now: 0, goes: true },
  { name: 'does not hold back another', next: start, version: '1', now: 0, goes: true },
])('a refused write $name', ({ next, version, now, goes }) => {
  const state = new KeyState('key');
  state.delayRepeat(new InFlightWrite(refused, '1'), 'refused', 0, () => 0);
  expect(state.sendable([next], () => version, now)).toEqual(goes ? [next] : []);
});
