// What a real Kueue stored for jobs of eight kinds. `SLUICE_RECORD=1 npm run e2e:kueue -- DIR` records it again.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { defaultConfiguration } from '@sluice/api';
import { Stage } from '@sluice/testing';
import { expect, test } from 'vitest';
import { BUNDLED } from '../src/adapters/bundled.ts';
import { loadAdapters } from '../src/adapters/load.ts';

const objects = JSON.parse(gunzipSync(readFileSync(join(import.meta.dirname, 'stored-by-kueue.json.gz'))).toString());
const frameworks = Object.keys(BUNDLED).filter((name) => objects.some(({ kind }) => kind === BUNDLED[name].type.kind));
const adapters = await loadAdapters(defaultConfiguration({ integrations: { frameworks } }), '');

/** A stage has no grace period, so only a finalizer keeps a terminating Pod there. */
const lingering = ({ metadata, ...rest }) => ({
  ...rest,
  metadata: { ...metadata, finalizers: metadata.finalizers ?? (metadata.deletionTimestamp && ['example.com/grace']) },
});

test('every job matches the Workload that Kueue made for it, so none is stopped, started or queued anew', () => {
  const stage = new Stage(adapters, { objects: objects.map(lingering) });
  // At the time of the recording, the evicted Pods are still within their grace period.
  stage.store.now = Math.max(...objects.map(({ metadata }) => Date.parse(metadata.creationTimestamp)));
  const state = () => [
    ...stage.workloads.map(({ metadata, spec, status }) => [metadata.name, spec, status?.admission]),
    ...adapters.flatMap(({ kind }) => stage.store.all(kind)).map(({ metadata, spec }) => [metadata.name, spec]),
  ];
  const before = state();
  expect([frameworks.length, stage.workloads.length]).toEqual([8, 49]);
  expect(stage.settle().filter(({ verb }) => verb === 'create' || verb === 'delete')).toEqual([]);
  expect(state()).toEqual(before);
});
