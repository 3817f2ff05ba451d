// Heads are nominated alone, so each is checked again against what those before it in the cycle have got or keep.
import { larger, smaller } from '../../base/amounts.ts';
import { placedAgain } from '../admission/placement.ts';
import { nodesWithout, usageWithout } from '../model/allocation.ts';
import type { Assignment, Head } from '../model/attempt.ts';
import { ExtraUsage, actualUsage, fitsAll, free, plannedUsage } from '../quota/usage.ts';
import type { PodSetPlacement } from '../topology/nodes/usage.ts';

export class Bookings {
  /** The planned usage, with what is kept for StrictFIFO heads that do not fit yet. */
  readonly usage = new ExtraUsage(plannedUsage);
  readonly #keptNodes: PodSetPlacement[] = [];
  /** Whether an earlier head has got quota or a claim. */
  hasGranted = false;

  /** Keeps free quota from later heads, as far as the head's queue may use it. */
  keep({ attempt: { queue }, nomination: { assignment } }: Head): void {
    const kept = assignment.request.map((charge) => {
      const cell = queue.node.cell(charge.flavorResource);
      // Beyond a cap lies quota that a policy has granted to another queue.
      if (cell.caps) return { ...charge, amount: larger(0n, smaller(charge.amount, free(this.usage, cell))) };
      const borrowable = assignment.level > 0 ? cell.quota.borrowingLimit : 0n;
      if (borrowable === undefined) return charge;
      const unused = cell.quota.nominal + borrowable - this.usage.used(cell);
      return { ...charge, amount: larger(0n, smaller(charge.amount, unused)) };
    });
    this.usage.add(queue.node, kept);
    if (assignment.topology) this.#keptNodes.push(...assignment.topology.taken);
  }

  /** The head's assignment, perhaps on other nodes, if it still fits once its victims have gone. */
  check({ attempt: { queue, nodes, steps }, nomination: { assignment, victims } }: Head): Assignment | undefined {
    const gone = victims.map(({ allocation }) => allocation);
    const usage = gone.length > 0 ? usageWithout(this.usage, gone) : this.usage;
    if (!fitsAll(usage, queue.node, assignment.request)) return undefined;
    // Victims hold their quota until their Pods have stopped, so no reservation may count on it.
    if (gone.length === 0 && !fitsAll(actualUsage, queue.node, assignment.request)) return undefined;
    const isAsNominated = this.#keptNodes.length === 0 && (gone.length > 0 || !this.hasGranted);
    if (!assignment.topology || isAsNominated) return assignment;

    const free = nodesWithout(
      nodes,
      gone.map(({ workload }) => workload),
    );
    free.view.add(this.#keptNodes);
    const topology = placedAgain(assignment.topology, free, steps);
    return topology && { ...assignment, topology };
  }
}
