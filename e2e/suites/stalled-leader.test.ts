/** @module-tag own-manager */
import { readFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';

import { startManager, startSandbox } from '@sluice/sandbox';
import { expect, onTestFinished, test } from 'vitest';

import { kueue } from '../lib/objects.ts';

const leases = { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', plural: 'leases', namespaced: true };
const flavors = { apiVersion: 'kueue.x-k8s.io/v1beta2', kind: 'ResourceFlavor', plural: 'resourceflavors' };
const ref = { namespace: 'kueue-system', name: 'c1f6bfd2.kueue.x-k8s.io' };
const fileAt = (path) => new URL(path, import.meta.url).pathname;

test('a leader whose scheduler has stalled fails /healthz and releases the Lease', { concurrent: false }, async () => {
  const sandbox = await startSandbox({ controllers: false });
  onTestFinished(() => sandbox.stop());
  const node = [process.execPath, '--conditions=@sluice/source', '--import', fileAt('../harness/stall-on-signal.ts')];
  const manager = await startManager(sandbox, {
    command: [...node, fileAt('../../packages/cli/src/main.ts'), 'run', '--local'],
    settings: { leaderElection: { leaderElect: true } },
  });
  const lease = async () => (await sandbox.client.get(leases, ref))?.spec;
  const health = async () => (await fetch(`http://${manager.config.health.healthProbeBindAddress}/healthz`)).ok;
  await expect.poll(async () => (await lease())?.holderIdentity, { timeout: 30_000 }).toBeTruthy();

  // The leader checks itself every 5 s from its election. A stall just after a check leaves the most time to see the probe fail.
  await setTimeout(6000 - ((Date.now() - Date.parse((await lease()).acquireTime)) % 5000));
  manager.process.signal('SIGHUP');
  await sandbox.client.create(flavors, kueue('ResourceFlavor', 'work', {}));
  expect(await health()).toBe(true);
  await expect.poll(health, { timeout: 90_000, interval: 100 }).toBe(false);

  expect(await manager.process.ended).toBe(1);
  expect(readFileSync(manager.process.log, 'utf8')).toContain('Giving up the Lease');
  expect(await lease()).toMatchObject({ holderIdentity: '' });
});
