// Seeded days in a flat Cohort, judged by arithmetic that shares nothing with the scheduler.
import { defaultConfiguration, holdsQuota, kinds, timestamp } from '@sluice/api';
import { expect, test } from 'vitest';
import { Dice } from '../../../manager/test/cluster/dice.ts';
import { flavor, podSet, queue, reservation, workload } from '../../test/states.ts';
import { Model } from './model.ts';

const [MINUTE, HOUR] = [60_000, 3_600_000];
/** The clocks of Berlin change in the night after the first two. */
const DAYS = ['2027-03-27T12:00:00Z', '2027-10-30T12:00:00Z', '2027-06-01T12:00:00Z'].map(Date.parse);
const clock = new Intl.DateTimeFormat('en-GB', { timeZone: 'Europe/Berlin', timeStyle: 'short' });
const HALF_HOURS = new Map(
  DAYS.map((day) => {
    const times = Array.from({ length: 48 * 7 }, (_, index) => day + (index - 48) * 30 * MINUTE);
    return [day, times.map((time) => [time, clock.format(time)])];
  }),
);
const sum = (amounts) => amounts.reduce((all, amount) => all + amount, 0);

function storyOf(seed) {
  const dice = new Dice(seed);
  const [day, preempts] = [DAYS[seed % 3], dice.chance(0.3)];
  const queues = ['a', 'b', 'c'].map((name) => ({
    name,
    nominal: dice.between(2, 8),
    mayBorrow: dice.pick([0, 3, Infinity]),
  }));
  const total = sum(queues.map(({ nominal }) => nominal));
  const plans = ['a', 'b'].slice(0, dice.between(1, 2)).map((owner) => {
    const [hour, hours] = [dice.pick([1, 2, 2, 3, 20]), dice.pick([1, 3, 6])];
    const once = dice.chance(0.3) && day + dice.between(4, 40) * 30 * MINUTE;
    const onTime = HALF_HOURS.get(day).filter(([, shown]) => shown === `${String(hour).padStart(2, '0')}:30`);
    return {
      name: `for-${owner}`,
      when: once ? { start: timestamp(once) } : { schedule: `30 ${hour} * * *`, timeZone: 'Europe/Berlin' },
      starts: once ? [once] : onTime.map(([time]) => time),
      hours,
      amount: dice.between(1, total >> 1),
      named: dice.chance(0.7) ? owner : undefined,
      evicts: dice.chance(0.5),
      drainHours: dice.pick([0, 2, 24]),
    };
  });
  const jobs = Array.from({ length: 30 }, (_, index) => {
    const limit = dice.pick([1, 2, 5, 30, Infinity]) * HOUR;
    return {
      key: `default/j${index}`,
      arrival: day + dice.between(0, 30 * 60) * MINUTE,
      queue: dice.pick(queues).name,
      cpu: dice.between(1, 6),
      priority: dice.between(0, 3),
      limit,
      runtime: Math.min(limit, dice.between(10, 900) * MINUTE),
      grace: dice.pick([30, 30, 600]) * 1000,
    };
  });
  return { dice, day, preempts, queues, total, plans, jobs };
}

function settingsOf({ day, preempts, queues, plans }) {
  const preemption = preempts ? { withinClusterQueue: 'LowerPriority', reclaimWithinCohort: 'Any' } : {};
  const manifests = [
    flavor('default'),
    ...queues.flatMap(({ name, nominal, mayBorrow }) => {
      const cpu = { nominalQuota: nominal, borrowingLimit: mayBorrow < Infinity ? mayBorrow : undefined };
      return queue(name, { default: { cpu } }, { cohortName: 'all', preemption });
    }),
    ...plans.map(({ name, when, hours, amount, named, evicts, drainHours }) =>
      reservation(name, {
        ...when,
        duration: `${hours}h`,
        resources: { cpu: amount },
        clusterQueues: named ? [named] : [],
        ...(evicts ? { policy: 'Evict' } : { drainFor: `${drainHours}h` }),
      }),
    ),
  ];
  return manifests.map((manifest) => stored(manifest, day));
}

function stored({ metadata, ...rest }, now) {
  const { schema, namespaced } = kinds[rest.kind];
  const namespace = namespaced ? 'default' : undefined;
  return schema.parse({ ...rest, metadata: { ...metadata, namespace, creationTimestamp: timestamp(now) } });
}

function workloadOf({ key, arrival, queue: name, cpu, priority, limit, grace }) {
  const podSets = [podSet({ cpu }, { pod: { terminationGracePeriodSeconds: grace / 1000 } })];
  const spec = { priority, maximumExecutionTimeSeconds: limit < Infinity ? limit / 1000 : undefined };
  return stored(workload(key.split('/')[1], name, podSets, spec), arrival);
}

/** Plays one story, and counts how often each rule came into play. */
function play(seed, seen) {
  const story = storyOf(seed);
  const { dice, day, preempts, queues, total, plans, jobs } = story;
  const state = { configuration: defaultConfiguration(), objects: settingsOf(story), now: day };
  let model = new Model(state);
  let now = day;
  const startedAt = new Map();
  const timeLeft = ({ key, limit }) =>
    limit - (model.workload(key).status?.accumulatedPastExecutionTimeSeconds ?? 0) * 1000;
  const endOf = (job) => startedAt.get(job) + timeLeft(job);
  const realEndOf = (job) => Math.min(endOf(job), startedAt.get(job) + job.runtime);
  const openAt = (time) =>
    plans.filter(({ starts, hours }) => starts.some((s) => s <= time && time < s + hours * HOUR));
  const heldIn = (name, some) => sum(some.map((job) => (job.queue === name ? job.cpu : 0)));
  const grantAt = (time, name) => sum(openAt(time).map(({ named, amount }) => (named === name ? amount : 0)));
  /** By how much these jobs would cut into the amounts at that time. */
  const excessAt = (time, some) =>
    sum(queues.map(({ name }) => Math.max(0, heldIn(name, some) - grantAt(time, name)))) -
    (total - sum(openAt(time).map(({ amount }) => amount)));
  const outlasting = (time, some) => some.filter((job) => endOf(job) > time);

  function isAllowed(job, running) {
    const { nominal, mayBorrow } = queues.find(({ name }) => name === job.queue);
    if (heldIn(job.queue, [...running, job]) > nominal + mayBorrow + grantAt(now, job.queue)) return false;
    if (sum([...running, job].map(({ cpu }) => cpu)) > total) return false;
    // What jobs in the way withhold is missing first from the last of the open windows.
    const open = openAt(now).sort((a, b) => b.evicts - a.evicts);
    const unused = open.map(({ named, amount }) => Math.max(0, amount - heldIn(named, [...running, job])));
    if (excessAt(now, running) > sum(unused.slice(open.findIndex(({ named }) => named === job.queue)))) return false;
    const fitsAt = (time, some) => excessAt(time, [...some, job]) <= Math.max(0, excessAt(time, some));
    const binds = ({ named, evicts, drainHours }, start) => {
      if (start <= now || named === job.queue || now + timeLeft(job) <= start) return false;
      return evicts ? now >= start - job.grace - 5000 : job.limit < Infinity || now >= start - drainHours * HOUR;
    };
    const ahead = plans.flatMap((plan) => plan.starts.filter((start) => binds(plan, start)));
    return fitsAt(now, running) && ahead.every((start) => fitsAt(start, outlasting(start, running)));
  }

  function checkEviction(victim, message, running) {
    const plan = plans.find(({ name }) => message.includes(name));
    const start = Date.parse(message.split(' ').at(-1));
    expect([plan.evicts, plan.starts.includes(start), plan.named === victim.queue]).toEqual([true, true, false]);
    expect(now, 'evicted too early').toBeGreaterThanOrEqual(start - victim.grace - 5000);
    // Jobs that stop faster may be due later, so it need be in the way only together with those.
    expect(excessAt(Math.max(start, now), [...outlasting(start, running), victim]), 'evicted in vain').toBeGreaterThan(
      0,
    );
    seen.evicted++;
  }

  for (let edges = plans.flatMap(({ starts, hours }) => starts.flatMap((s) => [s, s + hours * HOUR])); ;) {
    const ends = [...startedAt.keys()].map(realEndOf);
    const next = Math.min(model.wakeAt, ...ends, ...jobs.map(({ arrival }) => arrival).filter((time) => time > now));
    edges = edges.filter((time) => time > now);
    const isRepeated = (edge) =>
      plans.some(({ starts, hours }) => starts.some((s) => s < edge && edge < s + hours * HOUR));
    expect(next, 'slept through an edge').toBeLessThanOrEqual(Math.min(...edges.filter((edge) => !isRepeated(edge))));
    if (next > day + 48 * HOUR) return;
    model.advance((now = next));
    for (const job of [...startedAt.keys()].filter((each) => realEndOf(each) <= now)) {
      startedAt.delete(job);
      model.end(job.key);
    }
    for (const job of jobs) if (job.arrival === now) model.apply(workloadOf(job));
    if (dice.chance(0.1))
      model = new Model({ ...state, now, objects: [...state.objects, ...model.workloads.values()] });

    const decisions = model.settle().map((each) => ({ ...each, job: jobs.find(({ key }) => key === each.workload) }));
    const evictions = decisions.filter(({ kind }) => kind === 'evict');
    const spared = [...startedAt.keys()].filter((job) => !evictions.some((each) => each.job === job));
    for (const { job, message } of evictions) checkEviction(job, message, spared);
    for (const { kind, job } of decisions) {
      const isJudged = kind === 'reserve' && !preempts;
      expect(!isJudged || isAllowed(job, [...startedAt.keys()]), `${job.key} started`).toBe(true);
      if (kind === 'reserve') startedAt.set(job, now);
      else startedAt.delete(job);
    }

    const running = [...startedAt.keys()];
    const draining = openAt(now).filter(({ evicts }) => !evicts);
    const named = draining.flatMap(
      ({ name }) => model.scheduler.reservationStatus(name, now).inTheWay?.workloads ?? [],
    );
    const others = running.filter(({ key }) => !named.includes(key));
    expect(excessAt(now, others), 'the amount is not there').toBeLessThanOrEqual(0);
    for (const job of jobs.filter(({ key }) => model.workloads.has(key) && !holdsQuota(model.workload(key)))) {
      expect(isAllowed(job, running), `${job.key} waits at ${timestamp(now)}`).toBe(false);
      seen.held += Number('reservation' in model.scheduler.standingOf(job.key).verdict);
    }
    seen.inTheWay += named.length;
  }
}

test('windows are met, Drain stops nothing, Evict spares whom it can, and nothing allowed waits', () => {
  const seen = { evicted: 0, held: 0, inTheWay: 0 };
  for (let seed = 1; seed <= 150; seed++) {
    try {
      play(seed, seen);
    } catch (error) {
      throw new Error(`Seed ${seed}: ${error.message}`, { cause: error });
    }
  }
  for (const count of Object.values(seen)) expect(count).toBeGreaterThan(20);
}, 120_000);
