// The move and the way back for an install without Helm, by the commands of docs/migrating.md. Each test goes on from the last.
/** @module-tag own-manager */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest';

import { kubectl, sluice, succeed } from '../harness/cli.ts';
import { saveLogs } from '../harness/cluster.ts';
import { DEPLOYMENT, startRelease } from '../harness/release.ts';
import { createScenario } from '../harness/scenario.ts';
import { blocksOf, runInShell } from '../lib/manual.ts';
import { flavor } from '../lib/objects.ts';
import { CRDS, identitiesOf, launchJobs, settled, stateOf, underSluice } from './jobs.ts';
import { admitVictim, preemptVictim } from './victim.ts';

const kueue = process.env.SLUICE_KUEUE ?? '';
const theirManager = [join(kueue, 'bin', 'manager')];
const guide = blocksOf('sh');

let release, t, before, identities, podSpec, victim;
const storedPodSpec = async () => (await release.api.get(DEPLOYMENT)).spec.template.spec;

const follow = (heading) => runInShell(guide.get(`migrating: ${heading}`), release.sandbox, { KUEUE: kueue });

async function expectUndisturbed(wanted) {
  await preemptVictim(victim);
  await t.consistently(async () => expect(await stateOf(t)).toEqual(wanted), 5);
  expect(await identitiesOf(release.api)).toEqual(identities);
}

describe.skipIf(!kueue)('a move from a kustomize install, and back', { concurrent: false, timeout: 900_000 }, () => {
  beforeEach(({ task, onTestFailed }) => {
    onTestFailed(() => console.error(`The logs are in ${saveLogs(release.sandbox, task.file.name)}.`));
  });
  beforeAll(async () => void (release = await startRelease({ crds: CRDS })), 300_000);
  afterAll(() => release?.[Symbol.asyncDispose]());

  test("Kueue's manifests and manager run jobs of seven kinds", async () => {
    await kubectl(release.kubeconfig, ['apply', '--server-side', '-k', join(kueue, 'config', 'default')]);
    await release.rollOut(theirManager);
    release.sandbox.startControllers();
    t = await createScenario(release, 'plain');
    await t.eventually(() => t.api.apply(flavor('probe')), 60);
    await t.queue({ cpu: 100, memory: '1Ti' });
    // Kueue's default Configuration leaves that kind out.
    await launchJobs(t, { without: ['PyTorchJob'] });
    victim = await admitVictim(release, 'there');
    before = await settled(t, () => stateOf(t));
    [identities, podSpec] = [await identitiesOf(release.api), await storedPodSpec()];
    expect(await succeed([...sluice, 'preflight', `--kubeconfig=${release.kubeconfig}`])).toMatch(/disturb nothing/);
  });

  test("applying Sluice's disturbs nothing, and leaves nothing of Kueue's in the Pod", async () => {
    await follow('Without Helm');
    const [container, ...others] = (await storedPodSpec()).containers;
    expect([container.image, container.command, others]).toEqual(['REGISTRY/sluice:TAG', undefined, []]);
    const manager = await release.rollOut(sluice);
    await expectUndisturbed(underSluice(before));
    expect(readFileSync(manager.process.log, 'utf8')).not.toMatch(/AdoptedWithMismatch|WriteRefused|"level":"error"/);
    victim = await admitVictim(release, 'back');
  });

  test("applying Kueue's again disturbs nothing, and gives back its Pod", async () => {
    await follow('Back without Helm');
    expect(await storedPodSpec()).toEqual(podSpec);
    await release.rollOut(theirManager);
    await expectUndisturbed(before);
  });
});
