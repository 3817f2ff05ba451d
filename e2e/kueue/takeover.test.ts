// Kueue, then Sluice, then Kueue again, with jobs running. `npm run e2e:kueue -- DIR` runs it. Each test goes on from the last.
/** @module-tag own-manager */
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';

import { customResourceDefinitions, kinds } from '@sluice/api';
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test } from 'vitest';

import { repository, run, sluice, succeed } from '../harness/cli.ts';
import { saveLogs, startCluster } from '../harness/cluster.ts';
import { CHART, startRelease } from '../harness/release.ts';
import { createScenario } from '../harness/scenario.ts';
import { federate, placedOn } from '../lib/multikueue.ts';
import { flavor, job } from '../lib/objects.ts';
import { RACK, required, site } from '../lib/topology/cluster.ts';
import { eventually } from '../lib/waiting.ts';
import { CRD, CRDS, FRAMEWORKS, TYPES, identitiesOf, launchJobs, settled, stateOf, underSluice } from './jobs.ts';
import { differences } from './schemas.ts';
import { admitVictim, preemptVictim } from './victim.ts';

const kueue = process.env.SLUICE_KUEUE ?? '';
const FIXTURE = join(repository, 'packages', 'cli', 'test', 'stored-by-kueue.json.gz');

let release, fleets, before, identities, victim;
const states = () => Promise.all(fleets.map(stateOf));

async function expectUndisturbed(wanted) {
  await fleets[0].consistently(async () => expect(await states()).toEqual(wanted), 5);
}

describe.skipIf(!kueue)('a move from Kueue and back', { concurrent: false, timeout: 900_000 }, () => {
  beforeEach(({ task, onTestFailed }) => {
    onTestFailed(() => console.error(`The logs are in ${saveLogs(release.sandbox, task.file.name)}.`));
  });
  beforeAll(async () => void (release = await startRelease({ crds: CRDS })), 300_000);
  afterAll(() => release?.[Symbol.asyncDispose]());

  test("Kueue's chart and manager run jobs of every main kind, on quota and on a topology", async () => {
    const header = { apiVersion: 'config.kueue.x-k8s.io/v1beta2', kind: 'Configuration' };
    const controllerManagerConfigYaml = JSON.stringify({ ...header, integrations: { frameworks: FRAMEWORKS } });
    const values = `--set-json=${JSON.stringify({ managerConfig: { controllerManagerConfigYaml } })}`;
    await release.helm('install', 'kueue', join(kueue, 'charts', 'kueue'), values);
    await release.rollOut([join(kueue, 'bin', 'manager')]);
    release.sandbox.startControllers();

    const [plain, placed] = (fleets = [
      await createScenario(release, 'plain'),
      await createScenario(release, 'placed'),
    ]);
    await plain.eventually(() => plain.api.apply(flavor('probe')), 60);
    const quota = { cpu: 100, memory: '1Ti' };
    await plain.queue(quota);
    await site(placed, { 'b/r1/one': quota, 'b/r2/two': quota }, { quota });
    await Promise.all([launchJobs(plain), launchJobs(placed, { annotations: required(RACK) })]);
    victim = await admitVictim(release, 'there');
    before = await settled(plain, states);
    expect(before.map(({ workloads }) => Object.keys(workloads).length)).toEqual([24, 24]);
    identities = await identitiesOf(release.api);

    if (!process.env.SLUICE_RECORD) return;
    const types = [kinds.ResourceFlavor, kinds.Namespace, kinds.LocalQueue, kinds.Workload, ...TYPES.slice(0, -1)];
    const objects = (await Promise.all(types.map((type) => release.api.list(type)))).flat();
    writeFileSync(
      FIXTURE,
      gzipSync(JSON.stringify(objects.filter(({ metadata }) => metadata.namespace !== 'kueue-system'))),
    );
  });

  test("our CRDs have every field of Kueue's, with its defaults and limits", async () => {
    const schemaOf = ({ spec }) => spec.versions.find(({ name }) => name === 'v1beta2').schema.openAPIV3Schema;
    const ours = JSON.parse(JSON.stringify(customResourceDefinitions()));
    const found = (await release.api.list(CRD))
      .filter(({ spec }) => spec.group === 'kueue.x-k8s.io')
      .flatMap((crd) => {
        const counterpart = ours.find(({ metadata }) => metadata.name === crd.metadata.name);
        return differences(schemaOf(crd), counterpart && schemaOf(counterpart), crd.spec.names.kind);
      });
    // v0.20 allows a minCount of 0, and so do we. Builds from before it demand 1.
    expect(found.filter((line) => !/minCount: .*"minimum":1.* became .*"minimum":0/.test(line))).toEqual([]);
  });

  test('preflight finds nothing to disturb', async () => {
    const { status, stdout, stderr } = await run([...sluice, 'preflight', `--kubeconfig=${release.kubeconfig}`]);
    expect({ status, output: stdout + stderr }).toEqual({ status: 0, output: 'A takeover would disturb nothing.\n' });
  });

  test('helm upgrade disturbs nothing, and Sluice preempts what Kueue admitted', async () => {
    await release.helm('upgrade', 'kueue', CHART);
    const manager = await release.rollOut(sluice);
    await preemptVictim(victim);
    await expectUndisturbed(before.map(underSluice));
    expect(await identitiesOf(release.api)).toEqual(identities);
    expect(readFileSync(manager.process.log, 'utf8')).not.toMatch(/AdoptedWithMismatch|WriteRefused|"level":"error"/);
    victim = await admitVictim(release, 'back');
  });

  test('kueuectl prints what sluice does', async () => {
    for (const line of ['list cq', 'list lq -A', 'list rf', 'list workload -A --status=admitted']) {
      const words = [
        ...line.split(' '),
        `--kubeconfig=${release.kubeconfig}`,
        `--cache-dir=${release.kubeconfig}.cache`,
      ];
      const timeless = (text) => text.replaceAll(/ \d+[sm](\d+s)?\b/g, ' AGE').replaceAll(/ +/g, ' ');
      // kueuectl lists a Workload's owners in a random order.
      const comparable = (text) =>
        timeless(text).replaceAll(/[^ ,]+(, [^ ,]+)+/g, (owners) => owners.split(', ').sort().join(', '));
      // A queue's counts may move between the two reads.
      await eventually(async () => {
        const [theirs, ours] = await Promise.all(
          [[join(kueue, 'bin', 'kueuectl')], sluice].map((one) => succeed([...one, ...words])),
        );
        // Sluice adds the column USER to Workloads.
        const shared = line.includes('workload') ? ours.replaceAll(/ +\S+$/gm, '') : ours;
        expect(comparable(shared)).toBe(comparable(theirs));
      }, 40);
    }
  });

  test('helm rollback disturbs nothing, and Kueue preempts what Sluice admitted', async () => {
    await release.helm('rollback', 'kueue');
    await release.rollOut([join(kueue, 'bin', 'manager')]);
    await preemptVictim(victim);
    await expectUndisturbed(before);
    expect(await identitiesOf(release.api)).toEqual(identities);
  });

  test('a Job runs from a Kueue hub on a Sluice worker, and from a Sluice hub on a Kueue worker', async () => {
    const other = await startCluster({ config: { integrations: { frameworks: FRAMEWORKS } }, crds: CRDS });
    onTestFinished(() => other.stop());
    for (const [name, clusters] of Object.entries({ 'kueue-hub': [release, other], 'sluice-hub': [other, release] })) {
      const [hub, worker] = await Promise.all(clusters.map((cluster) => createScenario(cluster, name)));
      await federate(hub, { worker: [worker, 4] });
      const train = await hub.create(job('train', 'main', { cpu: 1 }, { pods: 2 }));
      await placedOn(hub, train, worker, 90);
      await worker.endPods(await worker.running('job-name=train', 2));
      await hub.eventually(() => hub.reaches(train, 'Complete'), 60);
      await hub.workloadReaches(train, 'Finished', 'True', 'Succeeded');
      expect((await hub.get(train)).status.succeeded).toBe(2);
      await worker.gone(train, 90);
    }
  });
});
