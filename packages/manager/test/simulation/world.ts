import { Dice } from './dice.ts';
import { Faults } from './faults.ts';
import { JobController } from './jobs.ts';
import { PodControllers } from './pods.ts';
import { Store } from './store.ts';
import { type Story, storyFrom } from './story.ts';
import { Timeline } from './timeline.ts';
import { Trace } from './trace.ts';

/** A cluster with no manager and no users yet. */
export class World {
  readonly timeline = new Timeline();
  readonly store = new Store(this.timeline);
  readonly trace = new Trace(this.timeline);
  readonly dice: Dice;
  readonly faults: Faults;
  readonly jobs: JobController;
  readonly pods: PodControllers;
  readonly story: Story;
  /** When a manager last sent a write, or anything was last stored. */
  lastWriteAt = 0;

  constructor(seed: number) {
    const { store, timeline, trace } = this;
    this.dice = new Dice(seed);
    this.faults = new Faults(this.dice);
    this.story = storyFrom(this.dice);
    this.pods = new PodControllers(this);
    this.jobs = new JobController(store, timeline, this.dice);
    store.listeners.add((change) => {
      this.lastWriteAt = timeline.elapsed;
      trace.change(change);
      // An object is orphaned when its owner goes, or from birth if the owner went first.
      const mayOrphan = !change.after || (!change.before && change.after.metadata.ownerReferences);
      if (mayOrphan) timeline.after(this.dice.between(5, 2000), () => store.collectGarbage());
    });
  }
}
