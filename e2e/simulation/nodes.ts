import { HOSTNAME_LABEL, isTrue, kinds } from '@sluice/api';

import type { World } from './world.ts';

/** The nodes of a topology. They join late, stop being ready, vanish and come back. */
export class SimulatedNodes {
  readonly #world: World;
  /** The CPUs of each node. */
  readonly #sizes: Record<string, number>;

  constructor(world: World) {
    const { story, dice } = world;
    const names = story.hasTopology ? ['n1', 'n2', 'n3', 'n4'] : [];
    this.#world = world;
    this.#sizes = Object.fromEntries(names.map((name) => [name, dice.between(1, 4)]));
  }

  start(durationMs: number): void {
    const world = this.#world;
    const { dice, timeline, story } = world;
    if (!story.hasTopology) return;
    const names = Object.keys(this.#sizes);
    for (const name of names) timeline.after(dice.between(0, 10_000), () => this.#repair(name));
    const mishaps = [
      () => world.withAny('nodes', ({ metadata }) => this.#report(metadata.name, 'False')),
      () => world.withAny('nodes', (node) => world.delete('nodes', node)),
      () => this.#repair(dice.pick(names)),
    ];
    world.schedule(mishaps, [0, 5], durationMs);
  }

  repairAll(): void {
    for (const name of Object.keys(this.#sizes)) this.#repair(name);
  }

  #repair(name: string): void {
    const node = this.#world.store.get('nodes', { name });
    const labels = { pool: 'reserved', [HOSTNAME_LABEL]: name };
    if (!node) this.#world.create(kinds.Node, name, { metadata: { labels }, spec: {} });
    if (!isTrue(node, 'Ready')) this.#report(name, 'True');
  }

  #report(name: string, status: string): void {
    const allocatable = { cpu: String(this.#sizes[name]), memory: '1Ti', pods: '110' };
    const conditions = [{ type: 'Ready', status }];
    this.#world.store.patchStatus('nodes', { name }, { status: { allocatable, conditions } });
  }
}
