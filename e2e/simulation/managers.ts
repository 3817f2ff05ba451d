import { type Log, silentLog } from '@sluice/kube';
import { Controller } from '@sluice/manager';
import { FORBIDDEN_BY_FAULT, Metrics, Network } from '@sluice/manager/cluster';

import { REPLICA_SET } from './kinds.ts';
import type { World } from './world.ts';

interface Process {
  controller: Controller;
  network: Network;
  metrics: Metrics;
}

/** The managers of a cluster, one after another. Sometimes the next is a follower already, with a cache that may lag. */
export class Managers {
  /** Errors that a manager has logged, and that no injected fault explains. */
  readonly problems: string[] = [];
  leader: Process | undefined;
  readonly #world: World;
  #follower: Process | undefined;

  constructor(world: World) {
    this.#world = world;
  }

  /** Starts the first, and asks a leader to stop now and then, as a rolling update does. */
  start(durationMs: number): void {
    const { timeline, dice, faults } = this.#world;
    timeline.after(dice.between(0, 3000), () => this.#elect());
    for (let at = 0; at < durationMs; at += dice.between(1, 20_000)) {
      timeline.after(at, () => faults.strikes('handover') && void this.#handOver());
    }
  }

  #elect(): void {
    const afresh = this.#follower !== undefined;
    this.#world.trace.note(afresh ? 'the follower leads' : 'a new manager leads');
    this.leader = this.#follower ?? this.#launch();
    void this.leader.controller.lead({ afresh });
    this.#follower = this.#world.dice.chance(0.4) ? this.#launch() : undefined;
    void this.#follower?.controller.watch();
  }

  #launch(): Process {
    const { timeline, dice, story } = this.#world;
    const network = new Network(this.#world, () => this.#kill(network));
    const controller = new Controller({
      configuration: story.configuration,
      adapters: story.adapters,
      intermediateKinds: [REPLICA_SET],
      transport: network,
      clock: timeline.clockWhile(() => network.isAlive),
      random: dice.random,
      log: this.#log(),
    });
    return { controller, network, metrics: new Metrics(controller.runtime) };
  }

  /** The Lease outlasts the writes of its holder. Kubernetes cannot promise that, and the docs say so. */
  #kill(network: Network): void {
    const { timeline, dice, trace } = this.#world;
    if (network !== this.leader?.network) return;
    trace.note('the manager is killed');
    network.isAlive = false;
    this.leader = undefined;
    timeline.after(Math.max(0, network.writesLandBy - timeline.elapsed) + dice.between(1, 5000), () => this.#elect());
  }

  /** In a handover, only the manager's own wait keeps its writes apart from its successor's. */
  async #handOver(): Promise<void> {
    if (!this.leader) return;
    const { controller, network } = this.leader;
    this.leader = undefined;
    this.#world.trace.note('the manager is asked to stop');
    await controller.stop();
    network.isAlive = false;
    this.#elect();
  }

  #log(): Log {
    const complain = (message, fields) => {
      const line = `${message} ${JSON.stringify(fields)}`;
      if (!line.includes(FORBIDDEN_BY_FAULT)) this.problems.push(line);
    };
    return {
      ...silentLog,
      error: complain,
      warn: (message, fields) => /refused|Cannot read an object\.$/.test(message) && complain(message, fields),
      debug: (message, fields) => fields?.reason === 'WriteRefused' && complain(message, fields),
    };
  }
}
