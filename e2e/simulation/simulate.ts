import { Dependencies } from '../invariants/dependencies.ts';
import { checkMetrics, checkNothingIsLeft, checkRest } from '../invariants/rest.ts';
import { Safety } from '../invariants/safety.ts';
import { ensure } from '../invariants/violation.ts';
import { Administrator } from './administrator.ts';
import { extendRuns } from './extensions.ts';
import { SimulatedNodes } from './nodes.ts';
import { Managers } from './managers.ts';
import { cancelReservations, reserve } from './reservations.ts';
import { Users } from './users.ts';
import { World } from './world.ts';

const STORY_MS = 60_000;
/** Longer than any backoff of the manager, and than it takes to notice a half-open watch. */
const QUIET_MS = 310_000;
const MOST_SETTLING_MS = 3_600_000;
const MOST_COMMITS = 10_000;

export interface Run {
  world: World;
  /** The first invariant that broke, or whatever else went wrong. */
  failure?: Error;
}

/** One story of users, managers and faults, followed by the end of the faults, of the jobs, and of the queues. */
export async function simulate(seed: number): Promise<Run> {
  const world = new World(seed);
  const { store, timeline, trace, faults, kubelets, story } = world;
  const [administrator, machines, managers] = [
    new Administrator(world),
    new SimulatedNodes(world),
    new Managers(world),
  ];
  const users = new Users(world, administrator.queues);
  const safety = new Safety(store, story.kinds, { now: () => timeline.now, mayLag: () => faults.haveStruckManager });
  store.listeners.add((change) => safety.check(change));
  const dependencies = new Dependencies(store, story.kinds);
  store.listeners.add((change) => dependencies.check(change));
  const checkManagers = () => ensure(managers.problems.length === 0, `The manager says: ${managers.problems[0]}`);

  async function settleAfter(what: string, change: () => void): Promise<void> {
    trace.note(`--- ${what}`);
    const limit = (world.lastWriteAt = timeline.elapsed) + MOST_SETTLING_MS;
    change();
    await timeline.runUntil(
      () => world.lastWriteAt + QUIET_MS,
      () => (
        checkManagers(),
        ensure(world.lastWriteAt < limit && store.version < MOST_COMMITS, 'The writes never cease.')
      ),
    );
    safety.noteRest();
    dependencies.checkRest();
    checkRest(store, story.kinds, timeline.now, safety.unpaidUses());
    checkMetrics(store, managers.leader.metrics.scrape('leader').toString(), safety.unpaidUses());
  }

  try {
    for (const party of [administrator, machines, users, managers]) party.start(STORY_MS);
    reserve(world, seed, administrator.queues);
    extendRuns(world, STORY_MS);
    await timeline.runUntil(() => STORY_MS, checkManagers);
    await settleAfter('the faults stop, and Pods run on', () => (faults.isOn = kubelets.podsMayEnd = false));
    await settleAfter('holds are lifted, nodes are repaired, and Pods end', () => {
      administrator.liftHolds();
      cancelReservations(world);
      machines.repairAll();
      kubelets.revive();
      kubelets.letPodsEnd();
    });
    await settleAfter('everything is deleted', () => (administrator.deleteQueues(), users.deleteJobs()));
    await settleAfter('the orphans are deleted', () => users.deleteOrphans());
    checkNothingIsLeft(store);
    return { world };
  } catch (error) {
    return { world, failure: error as Error };
  }
}
