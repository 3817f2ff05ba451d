// The scenarios that every kind of job goes through.
import assert from 'node:assert/strict';

import { key } from '../../lib/jobs/builders.ts';
import { labelled, setActive } from '../../lib/jobs/steps.ts';
import { Event, Pod, Workload, holds } from '../../lib/objects.ts';
import { watching } from '../../lib/pods.ts';
import { gatesOf } from '../../lib/topology/cluster.ts';
import { sleep } from '../../lib/waiting.ts';
import { SLOW, SMALL, preemptor, rival, run, soon, withinQuota } from './pods.ts';
import { tolerationOf, twoFlavors } from './cluster.ts';

export interface Kind {
  name: string;
  /** The sandbox's name for the program that runs it. */
  operator: string;
  /** How many Pods `create` makes. */
  pods: number;
  /** Queues a job in 'main' whose templates have those requests and options, and returns it. */
  create(t, requests, template?): Promise<object>;
  /** Does what the job's readiness needs beyond running Pods. */
  serve?(t, job): Promise<unknown>;
  /** Ends the job with success. A kind that never finishes is deleted. */
  finish?(t, job, pods): Promise<unknown>;
  tags?: string[];
}

export const reaches = (t, job, type, status?, reason?) => soon(t, () => t.workloadReaches(job, type, status, reason));

const millicores = (cpu = '0') => (String(cpu).endsWith('m') ? Number.parseInt(cpu) : cpu * 1000);
const sum = (amounts) => amounts.reduce((total, amount) => total + amount, 0);

/** Checks that the job is charged for just those Pods. It must be alone on its flavors. */
export async function isChargedFor(t, job, pods) {
  const cpu = sum(
    pods.flatMap(({ spec }) => spec.containers.map(({ resources }) => millicores(resources.requests?.cpu))),
  );
  const cq = { apiVersion: Workload.apiVersion, kind: 'ClusterQueue', metadata: { name: t.name('cq') } };
  const { admission } = (await t.workloadOf(job)).status;
  const flavors = admission.podSetAssignments.flatMap((assignment) => Object.values(assignment.flavors));
  await t.eventually(async () => {
    const reserved = (await t.get(cq)).status.flavorsReservation
      .filter(({ name }) => flavors.includes(name))
      .flatMap(({ resources }) => resources);
    const total = (resource, read) =>
      sum(reserved.filter(({ name }) => name === resource).map((one) => read(one.total)));
    assert.deepEqual([total('pods', Number), total('cpu', millicores)], [pods.length, cpu]);
  });
}

/** Waits until the job runs on that flavor alone, is ready, and is charged. Returns its Pods. */
export async function runsOn(t, kind: Kind, job, rack) {
  const pods = await run(t, kind.pods, { rack });
  for (const { spec } of pods) {
    const ofFlavors = spec.tolerations.filter((toleration) => toleration.key?.startsWith('example.com/'));
    assert.deepEqual(ofFlavors, [tolerationOf(rack)]);
  }
  await kind.serve?.(t, job);
  await reaches(t, job, 'PodsReady');
  await isChargedFor(t, job, pods);
  return pods;
}

async function isHeld(t, job) {
  await reaches(t, job, 'QuotaReserved', 'False');
  await t.consistently(async () => {
    const loose = (await t.list(Pod)).filter((pod) => !gatesOf(pod).includes(key('admission')));
    assert.deepEqual(
      loose.map(({ metadata }) => metadata.name),
      [],
    );
  });
}

/** Runs `work`, which can ask when the Workload of a Job first got quota. */
function notingAdmissions(t, work) {
  const admittedAt = {};
  function note({ object }) {
    if (holds(object, 'QuotaReserved')) admittedAt[object.metadata.ownerReferences?.[0]?.name] ??= performance.now();
  }
  return watching(t, Workload, note, () => work(admittedAt));
}

async function liveThrough(t, kind: Kind, template, annotate) {
  const cq = await twoFlavors(t, kind.pods, { stopPolicy: 'Hold' });
  const steps = async (leftAt, admittedAt) => {
    const job = await kind.create(t, SMALL, template);
    await isHeld(t, job);
    await t.patch(cq, { spec: { stopPolicy: 'None' } });
    await runsOn(t, kind, job, 'first');

    await t.create(preemptor(t, kind.pods));
    await run(t, kind.pods, { rack: 'first', selector: 'rival=urgent' });
    const pods = await runsOn(t, kind, job, 'second');

    await reaches(t, await t.create(rival('next', kind.pods, 'second')), 'QuotaReserved', 'False');
    if (kind.finish) {
      await kind.finish(t, job, pods);
      await reaches(t, job, 'Finished', 'True', 'Succeeded');
    } else await t.delete(job);
    await run(t, kind.pods, { rack: 'second', selector: 'rival=next' });

    const refusals = (await t.list(Event)).filter(({ reason }) => reason === 'WriteRefused');
    assert.deepEqual(
      refusals.map(({ message }) => message),
      [],
    );

    const [preempted, ended] = [admittedAt.urgent - leftAt.first, admittedAt.next - leftAt.second].map(Math.round);
    await annotate(`From its last Pod to the next admission: ${preempted} ms when preempted, ${ended} ms at its end`);
  };
  await withinQuota(t, kind.pods, (leftAt) => notingAdmissions(t, (admittedAt) => steps(leftAt, admittedAt)));
}

/** A job's whole life cycle. A variant of a kind runs only this scenario. */
export function life(test, kind: Kind, template = {}) {
  const end = kind.finish ? 'finishes' : 'is deleted';
  const title = `${kind.name} is held, runs, is preempted, restarts on another flavor and ${end}`;
  test(title, { tags: kind.tags }, ({ t, annotate }) => liveThrough(t, kind, template, annotate));
}

export function lifeCycle(test, kind: Kind) {
  const { name, tags } = kind;
  life(test, kind);
  life(test, { ...kind, name: `${name} whose Pods stop slowly` }, SLOW);

  test(`${name} that is preempted as it starts restarts on another flavor`, { tags }, async ({ t }) => {
    await twoFlavors(t, kind.pods);
    await withinQuota(t, kind.pods, async () => {
      const job = await kind.create(t, SMALL, SLOW);
      await reaches(t, job, 'Admitted');
      await t.create(preemptor(t, kind.pods));
      await run(t, kind.pods, { rack: 'first', selector: 'rival=urgent' });
      await runsOn(t, kind, job, 'second');
    });
  });

  test(`${name} that is stopped and started in quick succession runs`, { tags }, async ({ t }) => {
    await twoFlavors(t, kind.pods);
    await withinQuota(t, kind.pods, async () => {
      const job = await kind.create(t, SMALL);
      for (const milliseconds of [0, 100, 500]) {
        const workload = await reaches(t, job, 'Admitted');
        await sleep(milliseconds);
        await setActive(t, workload, false);
        await setActive(t, await reaches(t, job, 'QuotaReserved', 'False'), true);
      }
      await runsOn(t, kind, job, 'first');
    });
  });

  test(
    `${name} that is deleted in the foreground keeps its quota until its Pods have gone`,
    { tags },
    async ({ t }) => {
      await twoFlavors(t, kind.pods, { preemption: {} });
      await withinQuota(t, kind.pods, async () => {
        const job = await kind.create(t, SMALL, SLOW);
        await runsOn(t, kind, job, 'first');
        await t.create(rival('next', kind.pods, 'first'));
        await t.api.delete(job, { propagationPolicy: 'Foreground' });
        await run(t, kind.pods, { selector: 'rival=next' });
        await t.gone(job, 60);
      });
    },
  );

  test(`${name} that waits takes on a new priority`, { tags }, async ({ t }) => {
    await twoFlavors(t, kind.pods, { stopPolicy: 'Hold' });
    const job = await kind.create(t, SMALL);
    await reaches(t, job, 'QuotaReserved', 'False');
    await t.patch(job, labelled({ [key('priority-class')]: t.name('high') }));
    await soon(t, async () => assert.equal((await t.workloadOf(job)).spec.priority, 100));
  });

  const alone = { concurrent: false, tags: ['own-manager'] };
  test(`${name} whose operator is late to see its stop restarts on another flavor`, alone, async ({ t }) => {
    await twoFlavors(t, kind.pods);
    await withinQuota(t, kind.pods, async () => {
      const job = await kind.create(t, SMALL);
      await runsOn(t, kind, job, 'first');
      await whileOperatorPauses(t, kind.operator, async () => {
        await t.create(preemptor(t, kind.pods));
        await sleep(3000);
      });
      await run(t, kind.pods, { rack: 'first', selector: 'rival=urgent' });
      await runsOn(t, kind, job, 'second');
    });
  });

  test(`${name} whose operator misses a whole run starts on the flavor of the next`, alone, async ({ t }) => {
    const cq = await twoFlavors(t, kind.pods, { stopPolicy: 'Hold' });
    await withinQuota(t, kind.pods, async () => {
      const job = await kind.create(t, SMALL);
      await isHeld(t, job);
      await whileOperatorPauses(t, kind.operator, async () => {
        await t.patch(cq, { spec: { stopPolicy: 'None' } });
        await reaches(t, job, 'Admitted');
        await t.create(preemptor(t, kind.pods));
        await sleep(3000);
      });
      await run(t, kind.pods, { rack: 'first', selector: 'rival=urgent' });
      await runsOn(t, kind, job, 'second');
    });
  });
}

async function whileOperatorPauses(t, name, work) {
  const operator = t.cluster.sandbox.components.get(name);
  operator.signal('SIGSTOP');
  await work().finally(() => operator.signal('SIGCONT'));
}
