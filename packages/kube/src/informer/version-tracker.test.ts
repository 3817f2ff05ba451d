import * as fc from 'fast-check';
import { expect, test } from 'vitest';

import { VersionTracker } from './version-tracker.ts';

const type = { apiVersion: 'v1', kind: 'Thing', plural: 'things', namespaced: false };

/** `a5` is object a at version 5, and `A5` another object of the same name. */
const thing = (code) => ({ metadata: { name: code[0].toLowerCase(), uid: code[0], resourceVersion: code.slice(1) } });
const codeOf = ({ metadata }) => metadata.uid + metadata.resourceVersion;

function play(steps) {
  const told = [];
  const versions = new VersionTracker(type, {
    onChange: (object) => told.push(codeOf(object)),
    onDelete: (object) => told.push(`-${object.metadata.uid}`),
  });
  for (const [verb, first, ...rest] of steps.map((step) => step.split(' '))) {
    if (verb === 'ack') versions.acknowledge(thing(first));
    else if (verb === 'restore') versions.forgetVersions();
    else if (verb !== 'list') versions.watched({ type: verb, object: thing(first) });
    else {
      for (const code of rest) versions.listed(thing(code));
      versions.endList(first, new Set(rest.map((code) => thing(code).metadata.name)));
    }
  }
  return told;
}

test.each([
  ['an event older than our write is ignored', 'list 1 a1, ack a3, MODIFIED a2, MODIFIED a3', 'a1 a3'],
  ['a late response does not revive a deleted object', 'list 1 a1, MODIFIED a2, DELETED a3, ack a2', 'a1 a2 -a'],
  ['a relist reports only what changed', 'list 2 a1 b2, list 5 a1 c4', 'a1 b2 c4 -b'],
  ['a relist spares what was created after it began', 'list 1, ack a9, list 5', 'a9'],
  ['a missed replacement is a deletion and a creation', 'list 1 a1, list 5 A4', 'a1 -a A4'],
  ['the deletion of a predecessor spares its successor', 'list 1 a1, ack A3, DELETED a2, ADDED A3', 'a1 -a A3'],
  ['a write that leaves the selector is a deletion', 'list 1 a1, ack a2, DELETED a2', 'a1 a2 -a'],
  ['a write outside the selector goes once the watch has passed it', 'list 1, ack a2, BOOKMARK _3', 'a2 -a'],
  ['a restored etcd may go back', 'list 9 a9 b8, restore, list 3 a2, MODIFIED a4', 'a9 b8 a2 -b a4'],
])('%s', (_, steps, want) => {
  expect(play(steps.split(', ')).join(' ')).toBe(want);
});

test('however responses, events and relists overtake each other, no object goes back and the end is right', async () => {
  const change = fc.record({ name: fc.constantFrom('a', 'b'), deletes: fc.boolean() });
  const delivery = fc.record({ source: fc.constantFrom('watch', 'watch', 'ack', 'list'), pick: fc.nat() });
  const holds = (changes, deliveries) => {
    const stored = new Map();
    const history = changes.map(({ name, deletes }, index) => {
      const type = deletes && stored.has(name) ? 'DELETED' : 'MODIFIED';
      const object = {
        metadata: { name, uid: stored.get(name)?.metadata.uid ?? index, resourceVersion: `${index + 1}` },
      };
      if (type === 'DELETED') stored.delete(name);
      else stored.set(name, object);
      return { type, object, snapshot: new Map(stored) };
    });
    const [cache, highest] = [new Map(), { a: 0, b: 0 }];
    const versions = new VersionTracker(type, {
      onChange(object) {
        const { name, resourceVersion } = object.metadata;
        expect(Number(resourceVersion)).toBeGreaterThan(highest[name]);
        highest[name] = Number(resourceVersion);
        cache.set(name, object);
      },
      onDelete: ({ metadata }) => cache.delete(metadata.name),
    });
    let position = 0;
    for (const { source, pick } of deliveries) {
      const entry = history[pick % history.length];
      if (source === 'ack' && entry.type !== 'DELETED') versions.acknowledge(entry.object);
      if (source === 'watch' && position < history.length) versions.watched(history[position++]);
      if (source === 'list' && history.indexOf(entry) >= position) {
        position = history.indexOf(entry) + 1;
        for (const object of entry.snapshot.values()) versions.listed(object);
        versions.endList(`${position}`, new Set(entry.snapshot.keys()));
      }
    }
    for (const event of history.slice(position)) versions.watched(event);
    expect(cache).toEqual(stored);
  };
  const property = fc.property(fc.array(change, { minLength: 1 }), fc.array(delivery, { maxLength: 25 }), holds);
  await fc.assert(property, { seed: 1, numRuns: 2000 });
});
