import { DependencyKeys } from '@sluice/api';
import { Dice, nobody } from '@sluice/manager/cluster';

import type { World } from './world.ts';

/** In some stories jobs wait for others, and those that finish are deleted at once. It has dice of its own. */
export class Pipelines {
  readonly #world: World;
  readonly #dice: Dice;
  readonly #isOn: boolean;

  constructor(world: World) {
    this.#world = world;
    const dice = (this.#dice = new Dice(-world.seed));
    this.#isOn = dice.chance(0.3);
    if (!this.#isOn) return;
    world.store.listeners.add(({ plural, before, after }) => {
      const kind = world.story.kinds.find(({ type }) => type.plural === plural);
      if (!after || !kind?.hasFinished?.(after) || kind.hasFinished(before) || dice.chance(0.4)) return;
      // A time to live deletes in the foreground, and kubectl in the background.
      const propagationPolicy = dice.pick(['Foreground', 'Foreground', 'Background']);
      world.timeline.after(1, () => {
        if (world.store.get(plural, after.metadata)?.metadata.uid === after.metadata.uid)
          world.delete(plural, after, { propagationPolicy });
      });
    });
  }

  /** The annotations for a new job. They name mostly jobs that exist, and now and then one that may come. */
  dependenciesFor(name: string): Record<string, string> {
    const [{ story, store }, dice] = [this.#world, this.#dice];
    const kinds = story.kinds.filter((kind) => kind.ownerOf !== nobody);
    if (!this.#isOn || kinds.length === 0) return {};
    const pick = () => {
      const { type } = dice.pick(kinds);
      const known = store.list(type.plural).map(({ metadata }) => metadata.name);
      const other = known.length > 0 && dice.chance(0.8) ? dice.pick(known) : `job-${dice.between(1, 5)}`;
      return other === name ? [] : [`${type.kind.toLowerCase()}/${other}`];
    };
    const keys = [DependencyKeys.after, DependencyKeys.afterAny].filter(() => dice.chance(0.45));
    return Object.fromEntries(keys.flatMap((key) => pick().map((dependency) => [key, dependency])));
  }
}
