import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { LEVELS, OPTIONS, capacityWith, layers, podSet, toPlaceOf } from '../../../../test/topology.ts';
import { CapacityOverlay } from '../nodes/overlay.ts';
import { replaceSlots } from '../repair/replace.ts';
import { mayFitAfter, place } from './place.ts';

const upTo = (max: number, min = 0) => fc.integer({ min, max });
const few = <T>(item: fc.Arbitrary<T>) => fc.array(item, { minLength: 1, maxLength: 3 });

/** Hosts as { path, cpu }, in order of their paths. */
const cluster = few(few(few(upTo(9)))).map((blocks) =>
  blocks.flatMap((racks, b) =>
    racks.flatMap((hosts, r) => hosts.map((cpu, h) => ({ path: [`b${b}`, `r${r}`, `n${b}${r}${h}`], cpu }))),
  ),
);

const group = fc
  .record({
    mode: fc.constantFrom('required', 'preferred', 'unconstrained'),
    level: upTo(2),
    sliceLevels: fc.subarray([0, 1, 2]),
    factors: fc.tuple(upTo(2, 1), upTo(2, 1), upTo(3, 1)),
    count: upTo(16, 1),
    cpu: upTo(2, 1),
    leaderCpu: fc.option(upTo(4), { nil: undefined, freq: 2 }),
    balanced: fc.boolean(),
  })
  .map(({ mode, level, sliceLevels, factors, count, ...rest }) => {
    const levels = sliceLevels.filter((at) => mode === 'unconstrained' || at >= level);
    const cuts = levels.map((at, i) => ({ at, size: factors.slice(3 - levels.length + i).reduce((a, b) => a * b) }));
    const pods = cuts.length > 1 ? Math.ceil(count / cuts[0].size) * cuts[0].size : count;
    const hasLeader = rest.leaderCpu !== undefined && mode !== 'unconstrained';
    const base = {
      ...(mode === 'unconstrained' ? { [mode]: true } : { [mode]: LEVELS[level] }),
      ...(hasLeader && { podSetGroupName: 'g' }),
    };
    const request = { ...base, ...(cuts.length > 0 && layers(...cuts.map(({ at, size }) => [LEVELS[at], size]))) };
    const podSets = [podSet(pods, request, { requests: { cpu: rest.cpu } })];
    if (hasLeader) podSets.push(podSet(1, base, { name: 'leader', requests: { cpu: rest.leaderCpu } }));
    return { ...rest, within: mode === 'required' ? level : -1, cuts, pods, podSets, hasLeader };
  });

const domainOf = ({ path }, level: number) => path.slice(0, level + 1).join('/');
const capacityFor = (hosts) => capacityWith(Object.fromEntries(hosts.map(({ path, cpu }) => [path.join('/'), cpu])));
const slotsOf = (assigned, hosts) =>
  assigned.domains.flatMap(({ values, count }) => Array(count).fill(hosts.find(({ path }) => path[2] === values[0])));

function placeOn(hosts, { podSets, balanced }) {
  const capacity = capacityFor(hosts);
  const context = { capacity, view: new CapacityOverlay(capacity.free), options: { ...OPTIONS, balanced } };
  const result = place(
    podSets.map((set) => toPlaceOf(set)),
    context,
  );
  return { context, placements: 'explain' in result ? undefined : result.placements };
}

/** What is wrong with the workers on `slots` and the leader on `leaderHost`. */
function faultsOf(slots, assignPods, { pods, cpu, leaderCpu, within, cuts }) {
  const all = assignPods ? [...slots, assignPods] : slots;
  const overfilled = all.filter(
    (host) => slots.filter((other) => other === host).length * cpu + (host === assignPods ? leaderCpu : 0) > host.cpu,
  );
  // Consecutive ranks form the slices.
  const split = cuts.filter(({ at, size }) =>
    slots.some((host, rank) => domainOf(host, at) !== domainOf(slots[rank - (rank % size)], at)),
  );
  return [
    ...(slots.length === pods ? [] : ['wrong count']),
    ...overfilled.map(({ path }) => `${path[2]} is overfilled`),
    ...(new Set(all.map((host) => domainOf(host, within))).size > 1 ? ['too far apart'] : []),
    ...split.map(({ size }) => `a slice of ${size} is split`),
  ];
}

/** Whether any placement exists, found by trying the leader on every host. */
function isFeasible(hosts, { pods, cpu, leaderCpu, hasLeader, within, cuts }) {
  const [outer = { at: 2, size: 1 }, ...inner] = cuts;
  const groups = (list, level) => [...Map.groupBy(list, (host) => domainOf(host, level)).values()];
  const holds = (list, [cut, ...below]) =>
    cut
      ? groups(list, cut.at).reduce((sum, group) => sum + Math.floor(holds(group, below) / cut.size) * cut.size, 0)
      : list.reduce((sum, host) => sum + Math.floor(host.cpu / cpu), 0);
  const takesWorkers = (list) => {
    const capacities = groups(list, outer.at).map((group) => holds(group, inner));
    const short = pods % outer.size;
    const wholeSlices = (home) =>
      capacities.reduce((sum, capacity, i) => sum + Math.floor((capacity - (i === home ? short : 0)) / outer.size), 0);
    return capacities.some((capacity, home) => capacity >= short && wholeSlices(home) >= Math.floor(pods / outer.size));
  };
  const beside = (assignPods, list) =>
    list.map((host) => (host === assignPods ? { ...host, cpu: host.cpu - leaderCpu } : host));
  return groups(hosts, within).some((list) =>
    hasLeader
      ? list.some((assignPods) => assignPods.cpu >= leaderCpu && takesWorkers(beside(assignPods, list)))
      : takesWorkers(list),
  );
}

test('a placement overfills no node and meets every constraint', async () => {
  await fc.assert(
    fc.property(cluster, group, (hosts, wanted) => {
      const [workers, leader] = placeOn(hosts, wanted).placements ?? [];
      fc.pre(workers !== undefined);
      expect(faultsOf(slotsOf(workers.assigned, hosts), leader && slotsOf(leader.assigned, hosts)[0], wanted)).toEqual(
        [],
      );
    }),
    { seed: 5, numRuns: 2000 },
  );
});

test('a group is placed whenever any placement exists', async () => {
  await fc.assert(
    fc.property(cluster, group, (hosts, wanted) => {
      expect(placeOn(hosts, wanted).placements !== undefined).toBe(isFeasible(hosts, wanted));
    }),
    { seed: 5, numRuns: 2000 },
  );
});

test('Pods that did not fit, and fit once others have left, are not passed over', async () => {
  await fc.assert(
    fc.property(cluster, fc.array(group, { minLength: 3 }), group, fc.nat(), (hosts, others, wanted, pick) => {
      const capacity = capacityFor(hosts);
      const context = { capacity, view: capacity.free, options: OPTIONS };
      const workersOf = ({ podSets }) => [toPlaceOf(podSets[0])];
      for (const [index, other] of others.entries())
        capacity.setUsage(`ns/${index}`, place(workersOf(other), context).placements ?? []);
      fc.pre('explain' in place(workersOf(wanted), context));
      const freed = capacity.usageOf(`ns/${pick % others.length}`);
      capacity.setUsage(`ns/${pick % others.length}`, []);
      fc.pre(freed.length > 0 && !mayFitAfter(freed, workersOf(wanted), context));
      expect(place(workersOf(wanted), context).placements).toBeUndefined();
    }),
    { seed: 5, numRuns: 300 },
  );
});

test('a replacement moves only the lost slots, and every constraint still holds', async () => {
  await fc.assert(
    fc.property(cluster, group, fc.nat(), (hosts, wanted, pick) => {
      const { context, placements } = placeOn(hosts, { ...wanted, podSets: wanted.podSets.slice(0, 1) });
      fc.pre(placements !== undefined);
      const { domains } = placements[0].assigned;
      const lost = domains[pick % domains.length];
      context.capacity.setUsage('ns/train', placements);
      context.capacity.setNode(lost.values[0], undefined);
      const lostSlots = new Map([[lost.values[0], lost.count]]);
      const assigned = replaceSlots(toPlaceOf(wanted.podSets[0]), placements[0].assigned, lostSlots, context);
      fc.pre(!('explain' in assigned));
      const countOn = ({ values }) => assigned.domains.find((domain) => domain.values[0] === values[0])?.count ?? 0;
      expect(domains.filter((domain) => countOn(domain) < domain.count)).toEqual([lost]);
      expect(faultsOf(slotsOf(assigned, hosts), undefined, wanted)).toEqual([]);
    }),
    { seed: 5, numRuns: 1000 },
  );
});
