// A preemption is never wasted, on random full clusters.
import { keyOf } from '@sluice/api';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import {
  cpusOf,
  filled,
  fullClusters,
  holders,
  HOSTS,
  kindOf,
  leaving,
  manifestOf,
  NODE_CPUS,
} from '../../../../test/full-clusters.ts';
import { allOf } from '../../../../test/histories.ts';
import { RACK } from '../../../../test/topology.ts';

const RUNS = { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 150) };
const FLAVORS = ['a', 'b'];

const nominal = ({ quotas }, flavor, index?) =>
  quotas
    .filter((_, at) => index === undefined || at === index)
    .reduce((sum, each) => sum + each[FLAVORS.indexOf(flavor)], 0);

function expectWithinLimits(cluster, setup) {
  const cpus = cpusOf(holders(cluster));
  for (const flavor of FLAVORS) expect(cpus(flavor)).toBeLessThanOrEqual(nominal(setup, flavor));
  for (const { name } of HOSTS) expect(cpus(name)).toBeLessThanOrEqual(NODE_CPUS);
}

/** Stores all decisions, and adds each preemptor's new victims to `victimsOf`. */
function settle(cluster, victimsOf) {
  for (let decisions = cluster.decide(); decisions.length > 0; decisions = cluster.decide()) {
    for (const decision of decisions) {
      cluster.commit(decision);
      if (decision.kind === 'reserve') victimsOf.delete(decision.workload);
      else victimsOf.set(decision.preemptor.key, [...(victimsOf.get(decision.preemptor.key) ?? []), decision.workload]);
    }
  }
}

test('a preemptor starts once its victims have gone, whatever else comes that could not preempt it', async () => {
  const property = fc.property(fullClusters, fc.boolean(), (setup, restarts) => {
    const [first, ...others] = setup.arrivals;
    const cluster = filled(setup);
    const { preempted } = cluster.submit(manifestOf('first', { ...first, priority: 9 }, setup.hasTopology));
    const victims = Object.keys(preempted);
    fc.pre(victims.length > 0);
    // Under `Any` a queue may preempt whatever the priority, so there only its own queue gets arrivals.
    const harmless = others.map((each) => (setup.reclaim === 'Any' ? { ...each, queue: first.queue } : each));
    for (const [index, victim] of victims.entries()) {
      const admitted = harmless[index]
        ? cluster.submit(manifestOf(`other${index}`, harmless[index], setup.hasTopology)).admitted
        : [];
      // A new scheduler cannot know that a Workload which may preempt it was its victim.
      if (restarts && setup.reclaim !== 'Any') admitted.push(...cluster.restart().settle().admitted);
      admitted.push(...cluster.release(victim).settle().admitted);
      expectWithinLimits(cluster, setup);
      if (admitted.includes('first')) return;
    }
    // After a restart it may count on the victims of others too.
    for (const each of restarts ? leaving(cluster) : [])
      if (!cluster.holds('first')) cluster.release(each.metadata.name).settle();
    expect(cluster.holds('first')).toBe(true);
  });
  await fc.assert(property, RUNS);
});

test('with many preemptors at once no limit is exceeded, preemption ends, and no claim is left', async () => {
  const property = fc.property(fullClusters, (setup) => {
    const cluster = filled(setup);
    const victimsOf = new Map();
    const picks = setup.picks.values();
    const releaseOne = () => {
      const all = leaving(cluster);
      if (all.length > 0) cluster.release(all[(picks.next().value ?? 0) % all.length].metadata.name);
      settle(cluster, victimsOf);
      expectWithinLimits(cluster, setup);
    };
    for (const [index, each] of setup.arrivals.entries()) {
      cluster.apply(manifestOf(`w${index}`, each, setup.hasTopology));
      if (picks.next().value % 2 === 0) releaseOne();
    }
    settle(cluster, victimsOf);
    for (let round = 0; round < 300 && leaving(cluster).length > 0; round++) releaseOne();
    expect(leaving(cluster).map(keyOf)).toEqual([]);
    expect(allOf(cluster, 'Workload').filter((each) => kindOf(cluster, each) === 'awaitingVictims')).toEqual([]);

    // With all claims gone, a new scheduler has nothing to add.
    expect(cluster.restart().settle().admitted).toEqual([]);
  });
  await fc.assert(property, RUNS);
});

/** Every way to give each pod set one of its options. */
const product = (lists) =>
  lists.reduce((ways, list) => ways.flatMap((way) => list.map((each) => [...way, each])), [[]]);

/** Whether one pod set's Pods find nodes in one domain of its level. It shares nothing with the scheduler. */
function findsNodes({ cpu, count, level }, flavor, cpus) {
  const hosts = HOSTS.filter((host) => host.flavor === flavor);
  const domains = Map.groupBy(hosts, (host) => (level === RACK || cpu * count > NODE_CPUS ? host.rack : host.name));
  const fitting = (domain) => domain.reduce((sum, { name }) => sum + Math.floor((NODE_CPUS - cpus(name)) / cpu), 0);
  return domains.values().some((domain) => fitting(domain) >= count);
}

const needIn = ({ sets }, flavors, flavor) =>
  sets.reduce((sum, { cpu, count }, at) => sum + (flavors[at] === flavor ? cpu * count : 0), 0);

/** Whether the job fits in these flavors beside those that stay. On a topology it must have one pod set. */
function fitsBeside(setup, job, flavors, staying) {
  const cpus = cpusOf(staying);
  const hasQuota = FLAVORS.every((flavor) => cpus(flavor) + needIn(job, flavors, flavor) <= nominal(setup, flavor));
  return hasQuota && (!setup.hasTopology || findsNodes(job.sets[0], flavors[0], cpus));
}

const smallCases = fullClusters.map((setup) => {
  const [first] = setup.arrivals;
  return {
    setup,
    job: { ...first, priority: first.priority + 1, sets: first.sets.slice(0, setup.hasTopology ? 1 : 2) },
  };
});

test('no victim could be spared', async () => {
  const property = fc.property(smallCases, ({ setup, job }) => {
    const cluster = filled(setup);
    const before = holders(cluster);
    const { preempted } = cluster.submit(manifestOf('w', job, setup.hasTopology));
    fc.pre(Object.keys(preempted).length > 0);
    for (const victim of Object.keys(preempted)) cluster.delete(victim);
    expect(cluster.settle()).toEqual({ admitted: ['w'], preempted: {} });

    // Without fair sharing a queue may reclaim only to end within its nominal quota, which can take victims of its own.
    const mustEndWithin = !setup.isFair && Object.values(preempted).includes('InCohortReclamation');
    const works = (flavors, spared?) => {
      const staying = before.filter(({ metadata: { name } }) => name === spared || !(name in preempted));
      const isWithin = (flavor) =>
        cpusOf(staying)(`q${job.queue}/${flavor}`) + needIn(job, flavors, flavor) <= nominal(setup, flavor, job.queue);
      return fitsBeside(setup, job, flavors, staying) && (!mustEndWithin || flavors.every(isWithin));
    };
    // As in Kueue, victims are chosen for one choice of flavors, and the Workload may take others once they have gone.
    const needsAll = (flavors) => works(flavors) && !Object.keys(preempted).some((spared) => works(flavors, spared));
    expect(product(job.sets.map(() => FLAVORS)).some(needsAll)).toBe(true);
  });
  await fc.assert(property, RUNS);
});

/** Whether the rules allow these victims: lower priority in its own queue, or else borrowers, to end within its quota. */
function isAllowed(setup, job, flavors, victims, all) {
  const own = victims.filter(({ spec }) => spec.queueName === `q${job.queue}`);
  if (own.length === victims.length) return own.every(({ spec }) => spec.priority < job.priority);
  if (own.length > 0 || setup.reclaim === 'Never' || new Set(flavors).size > 1) return false;
  if (setup.reclaim === 'LowerPriority' && victims.some(({ spec }) => spec.priority >= job.priority)) return false;
  const [flavor] = flavors;
  const need = job.sets.reduce((sum, { cpu, count }) => sum + cpu * count, 0);
  if (cpusOf(all)(`q${job.queue}/${flavor}`) + need > nominal(setup, flavor, job.queue)) return false;
  // Each must be taken while its queue still borrows, in whichever order they are taken.
  return victims.every((victim) => {
    const left = cpusOf(all.filter((each) => each === victim || !victims.includes(each)));
    const { queueName } = victim.spec;
    return (
      cpusOf([victim])(flavor) > 0 && left(`${queueName}/${flavor}`) > nominal(setup, flavor, Number(queueName[1]))
    );
  });
}

/** The sets of up to three. */
const fewOf = (all) =>
  all.flatMap((a, i) => [
    [a],
    ...all.slice(i + 1).flatMap((b, j) => [[a, b], ...all.slice(i + j + 2).map((c) => [a, b, c])]),
  ]);

test('a search through all flavors, domains and small sets of victims finds no allowed preemption that was missed', async () => {
  const property = fc.property(smallCases, ({ setup, job }) => {
    const cluster = filled(setup);
    const all = holders(cluster);
    const { admitted, preempted } = cluster.submit(manifestOf('w', job, setup.hasTopology));
    fc.pre(admitted.length + Object.keys(preempted).length === 0);
    const missed = product(job.sets.map(() => FLAVORS)).flatMap((flavors) =>
      [[], ...fewOf(all)]
        .filter((victims) =>
          fitsBeside(
            setup,
            job,
            flavors,
            all.filter((each) => !victims.includes(each)),
          ),
        )
        .filter((victims) => isAllowed(setup, job, flavors, victims, all))
        .map((victims) => ({ flavors, victims: victims.map(keyOf) })),
    );
    expect(missed).toEqual([]);
  });
  await fc.assert(property, RUNS);
});
