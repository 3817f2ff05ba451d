import { expect, test } from 'vitest';

import { isLater, pathOf } from './objects.ts';

const pods = { apiVersion: 'v1', kind: 'Pod', plural: 'pods', namespaced: true };
const fleets = { apiVersion: 'example.com/v1', kind: 'Fleet', plural: 'fleets', namespaced: false };

test.each([
  [pathOf(pods), '/api/v1/pods'],
  [pathOf(pods, { namespace: 'a', name: 'b' }, 'status'), '/api/v1/namespaces/a/pods/b/status'],
  [pathOf(fleets, { namespace: 'ignored', name: 'b' }), '/apis/example.com/v1/fleets/b'],
  [pathOf(fleets, { name: 'a/../b?c' }), '/apis/example.com/v1/fleets/a%2F..%2Fb%3Fc'],
])('a path is %s', (path, want) => expect(path).toBe(want));

test.each(['', '.', '..'])('the name "%s" never addresses the collection', (name) => {
  expect(() => pathOf(pods, { namespace: 'a', name })).toThrow('is not the name of an object');
});

test.each([
  ['10', '9', true],
  ['9', '10', false],
  ['7', '7', false],
  ['1', '', true],
  ['9007199254740993', '9007199254740992', true],
])('version %s is later than "%s": %s', (version, than, want) => expect(isLater(version, than)).toBe(want));
