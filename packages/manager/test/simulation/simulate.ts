import { checkNothingIsLeft, checkProgress, checkSafety } from './invariants.ts';
import { Managers } from './managers.ts';
import { Users } from './users.ts';
import { insist } from './violation.ts';
import { World } from './world.ts';

const STORY_MS = 60_000;
/** Longer than any backoff of the manager, and than it takes to notice a half-open watch. */
const QUIET_MS = 310_000;
const MOST_SETTLING_MS = 3_600_000;

export interface Run {
  world: World;
  /** The first invariant that broke, or whatever else went wrong. */
  failure?: Error;
}

/** One story of users, managers and faults, followed by the end of the faults, of the jobs, and of the queues. */
export async function simulate(seed: number): Promise<Run> {
  const world = new World(seed);
  const { store, timeline, trace, faults, jobs } = world;
  const [users, managers] = [new Users(world), new Managers(world)];
  store.listeners.add((change) => checkSafety(store, change));
  const checkManagers = () => insist(managers.complaints.length === 0, `The manager says: ${managers.complaints[0]}`);

  async function settleAfter(what: string, change: () => void): Promise<void> {
    trace.note(`--- ${what}`);
    const limit = (world.lastWriteAt = timeline.elapsed) + MOST_SETTLING_MS;
    change();
    await timeline.runUntil(
      () => world.lastWriteAt + QUIET_MS,
      () => (checkManagers(), insist(world.lastWriteAt < limit, 'The writes never cease.')),
    );
    checkProgress(world, managers.leader.metrics.scrape('leader').toString());
  }

  try {
    users.start(STORY_MS);
    managers.start(STORY_MS);
    await timeline.runUntil(() => STORY_MS, checkManagers);
    await settleAfter('the faults stop, and Pods run on', () => (faults.isOn = jobs.podsMayEnd = false));
    await settleAfter('holds are lifted, and Pods end', () => (users.liftHolds(), jobs.resume(), world.pods.resume()));
    await settleAfter('everything is deleted', () => users.deleteEverything());
    checkNothingIsLeft(store);
    return { world };
  } catch (error) {
    return { world, failure: error as Error };
  }
}
