// Under a steady load the history's database stops, its disk fills and the manager is killed.
/** @module-tag own-manager */
/** @module-tag simulated-nodes */
import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, readFileSync, statSync, truncateSync } from 'node:fs';
import { basename, join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';

import { parseDocuments } from '@sluice/api';
import { startPostgres } from '@sluice/sandbox';
import { afterAll, beforeAll, expect, test } from 'vitest';

import { sluice, succeed } from '../harness/cli.ts';
import { saveLogs, startControlPlane } from '../harness/cluster.ts';
import { applyManifests, startInstalled } from '../harness/installation.ts';
import { CHART } from '../harness/release.ts';
import { createScenario } from '../harness/scenario.ts';
import { attempt, output } from '../lib/command-line.ts';
import { priorityClass } from '../lib/objects.ts';
import { countRuns, steadyLoad } from '../lib/run-count.ts';

const PASSWORD = 'not-for-logs';
/** For how many seconds the manager and the test may disagree on when a Workload was deleted. */
const WATCH_LAG = 3;

let plane;
beforeAll(async () => void (plane = await startControlPlane()), 300_000);
afterAll(() => plane?.stop());

/** Past this size a write fails, as on a full disk. */
const limitFiles = (pid, bytes) => execFileSync('prlimit', [`--pid=${pid}`, `--fsize=${bytes}:`]);

/** As in the chart's Pod, the manager can write nowhere but to the volume. */
async function onVolume() {
  const objects = parseDocuments(await succeed(['helm', 'template', CHART, '--set=history.enabled=true']), 'helm');
  const [{ args, volumeMounts }] = objects.find(({ kind }) => kind === 'Deployment').spec.template.spec.containers;
  const flag = args.find((word) => word.startsWith('--history='));
  const { mountPath } = volumeMounts.find(({ name }) => name === 'history');
  const volume = join(plane.sandbox.directory, 'volume');
  mkdirSync(volume);
  const mount = `mount -t tmpfs none "$(dirname "$1")"; mkdir "$1"; mount --bind "$0" "$1"
    for path in / /tmp /var/tmp "$(dirname "$0")" "$(dirname "$1")"; do mount -o remount,bind,ro "$(findmnt -no target -T "$path" | tail -1)"; done
    shift; exec "$@"`;
  const file = join(volume, basename(flag));
  let other;
  return {
    command: ['unshare', '--map-root-user', '--mount', 'sh', '-ec', mount, volume, mountPath, ...sluice, 'run', flag],
    // A file has no server to stop, but another program can keep it locked.
    stop: () => (other = new DatabaseSync(file, { timeout: 5000 })).exec('begin immediate'),
    start: () => other.close(),
    fill({ process }) {
      // The manager's log must stay below the limit.
      truncateSync(process.log);
      limitFiles(process.pid, statSync(`${file}-wal`).size);
    },
    free: ({ process }) => limitFiles(process.pid, 'unlimited'),
    async [Symbol.asyncDispose]() {},
  };
}

async function onPostgres() {
  const postgres = await startPostgres();
  return {
    ...postgres,
    command: [...sluice, 'run', `--history=${postgres.url.replace('@', `:${PASSWORD}@`)}`],
    fill() {
      const { pid } = postgres.process;
      const children = readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').split(' ').filter(Boolean);
      // With no room for its log of writes the server ends all its processes, so the children are limited last, if they still can be.
      limitFiles(pid, 2 ** 20);
      for (const child of children) spawnSync('prlimit', [`--pid=${child}`, `--fsize=${2 ** 20}:`]);
    },
    free: () => postgres.stop().then(() => postgres.start()),
  };
}

const secondsOf = (time) => Date.parse(time) / 1000;
const cpuSeconds = (runs) => runs.reduce((sum, { cpu, admitted, released }) => sum + cpu * (released - admitted), 0);

test.for([
  ['sqlite', onVolume],
  ['postgres', onPostgres],
])(
  'on %s decisions go on, and the hours agree with the watch',
  { concurrent: false },
  async ([name, open], { onTestFailed }) => {
    const { sandbox, api } = plane;
    onTestFailed(() => console.error(`The logs are in ${saveLogs(sandbox, import.meta.filename)}.`));
    await using database = await open();
    await using cleanUp = new AsyncDisposableStack();
    const settings = { integrations: { frameworks: ['batch/job'] } };
    const beforeStart = (file) => applyManifests(api, file);
    const manager = await startInstalled(sandbox, { name, command: database.command, settings, beforeStart });
    cleanUp.defer(() => manager.stop('SIGTERM'));
    if (!sandbox.components.has('kube-controller-manager')) sandbox.startControllers();
    const t = await createScenario({ api, sandbox, manager, kubeconfig: sandbox.kubeconfig }, name);
    await t.queue({ cpu: 8 }, { preemption: { withinClusterQueue: 'LowerPriority' } });
    await t.create(priorityClass(t.name('urgent'), 5));
    using watched = await countRuns(t);

    /** Waits for runs that begin from now on, and end in each of these ways. */
    function decisions(ends = ['preempted', 'finished', 'deleted']) {
      const before = watched.runs.length;
      const seen = () => watched.runs.slice(before).map(({ end }) => end);
      return t.eventually(() => expect(seen()).toEqual(expect.arrayContaining(ends)), 90);
    }
    const failing = (value) =>
      t.eventually(
        async () => expect(await t.metrics()).toContainEqual({ name: 'sluice_history_failing', labels: {}, value }),
        60,
      );
    const restart = (meanwhile?) =>
      manager
        .stop('SIGKILL')
        .then(meanwhile)
        .then(() => manager.start());
    {
      await using _load = steadyLoad(t, t.name('urgent'));
      await decisions(['finished']);
      await database.stop();
      await Promise.all([decisions(), failing(1)]);
      expect((await attempt(t, 'doctor')).stdout).toMatch(
        /warning +History\n.*not being written.*holds \d+ runs in memory/,
      );
      await database.start();
      await failing(0);

      expect(readFileSync(manager.process.log, 'utf8')).not.toContain(PASSWORD);
      database.fill(manager);
      await Promise.all([decisions(), failing(1)]);
      await database.free(manager);
      await failing(0);
      // With a manager that lives, an outage loses nothing.
      await t.eventually(async () => expect((await attempt(t, 'usage')).stderr).toBe(''));

      await database.stop();
      await decisions();
      await restart(() => database.start());
      await decisions(['finished']);
      await restart();
      await decisions(['finished']);
    }
    const { runs, gaps } = await t.eventually(async () => {
      expect([...watched.running.values()]).toEqual([]);
      const answer = JSON.parse(await output(t, 'history -o json'));
      expect(answer.runs.filter(({ state }) => state === 'Running')).toEqual([]);
      return answer;
    }, 60);

    const recorded = runs.map((run) => ({
      uid: run.workloadUid,
      attempt: run.attempt,
      cpu: Number(run.resources.cpu),
      admitted: secondsOf(run.admitted),
      released: secondsOf(run.released),
      estimated: run.estimated,
    }));
    const [exact, estimated] = [false, true].map((is) => recorded.filter((run) => run.estimated === is));
    const unsure = [...watched.runs];
    let lag = 0;
    for (const run of exact) {
      const index = unsure.findIndex((seen) => seen.uid === run.uid && seen.attempt === run.attempt);
      expect(unsure[index], `the watch has ${JSON.stringify(run)}`).toMatchObject({
        cpu: run.cpu,
        admitted: run.admitted,
      });
      const [{ end, released }] = unsure.splice(index, 1);
      expect(Math.abs(run.released - released), `${JSON.stringify(run)} was ${end} at ${released}`).toBeLessThanOrEqual(
        end === 'deleted' ? WATCH_LAG : 0,
      );
      lag += run.cpu * (run.released - released);
    }
    const isInGap = ({ released }) =>
      gaps.some(
        ({ since, until }) => secondsOf(since) - WATCH_LAG <= released && released <= secondsOf(until) + WATCH_LAG,
      );
    expect([...unsure, ...estimated].filter((run) => !isInGap(run))).toEqual([]);
    for (const { uid, attempt: number } of estimated)
      expect(unsure).toContainEqual(expect.objectContaining({ uid, attempt: number }));
    expect(new Set(recorded.map((run) => `${run.uid} ${run.attempt}`)).size).toBe(recorded.length);

    const { stdout, stderr } = await attempt(t, 'usage -o json');
    const usage = JSON.parse(stdout);
    expect(usage.rows[0].hours.cpu * 3600 - cpuSeconds(estimated)).toBeCloseTo(
      cpuSeconds(watched.runs) - cpuSeconds(unsure) + lag,
    );
    expect([usage.gaps, stderr]).toEqual([gaps, expect.stringContaining(`has a gap from ${gaps[0].since}`)]);
    expect(readFileSync(manager.process.log, 'utf8')).not.toContain(PASSWORD);
  },
);
