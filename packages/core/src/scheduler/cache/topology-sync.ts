import { keyOf, Keys, type Node, type Pod, type Workload } from '@sluice/api';
import type { Promises } from '../../controllers/topology/seating.ts';
import { survey, type Survey } from '../../controllers/topology/survey.ts';
import { nodeFactsOf } from '../topology/nodes/nodes.ts';
import type { Directory } from './queue-cache.ts';
import type { Filing } from './workload-index.ts';
import type { Journal } from './change-log.ts';
import type { Lodging } from './topology-cache.ts';
import { PlacementKeys } from './placement-keys.ts';

/** What topology asks of the scheduler between cycles: it passes on changes of room, and runs second passes. */
export class RoomKeeper {
  readonly placementKeys: PlacementKeys;
  readonly #lodging: Lodging;
  readonly #filing: Filing;
  readonly #directory: Directory;
  readonly #journal: Journal;

  constructor(lodging: Lodging, filing: Filing, directory: Directory, journal: Journal) {
    this.placementKeys = new PlacementKeys(lodging.room, filing);
    this.#lodging = lodging;
    this.#filing = filing;
    this.#directory = directory;
    this.#journal = journal;
  }

  setNode(name: string, node: Node | undefined): void {
    const { room } = this.#lodging;
    const [old, facts] = [room.node(name), node && nodeFactsOf(node)];
    if (!room.setNode(name, facts)) return;
    const tenants = [old, facts].flatMap((side) => (side ? room.tenantsAt(side.hostname) : []));
    for (const key of tenants) this.#journal.changes.workloads.add(key);
  }

  survey(workload: Workload, pods: readonly Pod[], promises: Promises, now: number): Survey {
    const { room, options } = this.#lodging.ground;
    const found = survey(workload, pods, promises, {
      options,
      now,
      nodeAt: (hostname) => room.nodeAt(hostname),
      tolerationsOf: (flavor) => this.#directory.flavors.get(flavor)?.spec.tolerations ?? [],
    });
    if (this.#lodging.noteFindings(workload, found, now)) this.#journal.changes.workloads.add(keyOf(workload));
    return found;
  }

  /** Has the queues of the flavors that gained room looked at again. */
  offerRoom(now: number): void {
    this.placementKeys.refresh();
    const gains = this.#lodging.takeGains(now);
    if (!gains) return;
    for (const queue of this.#directory.queues.values()) {
      const has = (flavor: string): boolean => queue.topologies.has(flavor);
      // Other nodes can change the reason of a Workload that sleeps for lack of quota.
      if (gains.changed.some(has)) queue.line.wake();
      if (gains.changed.some(has) || gains.released.some(has)) this.#journal.stirred.add(queue);
    }
  }

  /** Runs one that is due, if there is any. It goes ahead of all queues, since its Workload already holds quota. */
  runSecondPass(now: number): boolean {
    const key = this.#lodging.nextDue(now);
    if (key === undefined) return false;
    const entry = this.#filing.entries.get(key)!;
    this.#lodging.replan(entry, (workload) => this.#runsElsewhere(workload), now);
    this.#journal.noteWorkload(entry);
    return true;
  }

  #runsElsewhere({ status }: Workload): boolean {
    const controllers = status?.admissionChecks?.map(
      ({ name }) => this.#directory.checks.get(name)?.spec.controllerName,
    );
    return controllers?.includes(Keys.multiKueue) ?? false;
  }
}
