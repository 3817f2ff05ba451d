// What release a5c4c31 stored on a real control plane, in a queue of 14 CPUs with a budget and a default time limit. Eight
// Pods of four kinds run, a Job has completed, a finished MPIJob has left two workers, and a Job of seven Pods waits.
import { mkdtempDisposableSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';

import { defaultConfiguration, holdsQuota, kinds } from '@sluice/api';
import { loadAdapters } from '@sluice/cli/install';
import { silentLog } from '@sluice/kube';
import { Controller } from '@sluice/manager';
import { Cluster, Network } from '@sluice/manager/cluster';
import { expect, test } from 'vitest';

import { sluice, succeed } from '../harness/cli.ts';

const stored = (name) => join(import.meta.dirname, 'a5c4c31', name);
const objects = JSON.parse(gunzipSync(readFileSync(stored('objects.json.gz'))).toString());
const frameworks = ['batch/job', 'kubeflow.org/mpijob', 'pod', 'statefulset'];

test('its running jobs are taken over with no Pod restarted, and no charge or spending lost', async () => {
  const cluster = new Cluster(1);
  const { store, timeline, dice } = cluster;
  cluster.faults.isOn = cluster.kubelets.podsMayEnd = false;
  const before = objects.find(({ kind }) => kind === 'QueuePolicy').status.budget;
  timeline.epoch = Date.parse(before.countedUntil) + 60_000;
  for (const object of objects) store.restore(kinds[object.kind]?.plural ?? `${object.kind.toLowerCase()}s`, object);
  const restored = store.version;

  const configuration = defaultConfiguration({ integrations: { frameworks } });
  const controller = new Controller({
    configuration,
    adapters: await loadAdapters(configuration, ''),
    transport: new Network(cluster, () => {}),
    clock: timeline.clockWhile(() => true),
    random: dice.random,
    log: silentLog,
  });
  void controller.lead();
  await timeline.runUntil(() => 60_000);

  const written = new Set(store.history.slice(restored).map(({ plural }) => plural));
  expect(written.intersection(new Set(['pods', 'jobs', 'statefulsets', 'mpijobs']))).toEqual(new Set());
  const admissionsOf = (workloads) => workloads.map(({ metadata, status }) => [metadata.uid, status.admission]);
  const workloads = store.list('workloads');
  expect(admissionsOf(workloads)).toEqual(admissionsOf(objects.filter(({ kind }) => kind === 'Workload')));
  expect(workloads.filter(holdsQuota)).toHaveLength(5);
  expect(store.list('clusterqueues')[0].status.flavorsReservation[0].resources[0].total).toBe('10');

  // The eight ran all along. The two workers count from the takeover, a minute after the stored count.
  const after = store.list('queuepolicies')[0].status.budget;
  const seconds = (Date.parse(after.countedUntil) - Date.parse(before.countedUntil)) / 1000;
  expect(seconds).toBeGreaterThan(60);
  expect((after.spent.cpu - before.spent.cpu) * 3600).toBeCloseTo(8 * seconds + 2 * (seconds - 60), -1);
});

test.for(['gzipped', 'plain'])('its snapshot.json.gz still explains the Job that waits: %s', async (form) => {
  using folder = mkdtempDisposableSync(join(tmpdir(), 'sluice-'));
  const [file, packed] = [join(folder.path, 'snapshot.json.gz'), readFileSync(stored('snapshot.json.gz'))];
  // It wrote plain JSON, whatever the file's name.
  writeFileSync(file, form === 'plain' ? gunzipSync(packed) : packed);
  const answer = await succeed([...sluice, 'explain', 'job/waiting', '-n', 'team', '-f', file]);
  expect(answer).toContain('needs 7 cpu, 6 are free');
});
