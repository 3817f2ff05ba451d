// The only writer of planned usage. It follows from the quota that Workloads hold, and from the claims of preemptors.
import { addTo, larger, smaller } from '../../base/amounts.ts';
import { trueFirst } from '../../base/compare.ts';
import { Stage, claimKeyOf, plannedNodesOf, type Allocation, type Claim, type Holdings } from '../model/allocation.ts';
import type { Policies } from '../model/policies.ts';
import { chargedTo, isReserved, isUnclaimedVictim, type WorkloadInfo } from '../model/workload-info.ts';
import { sameCharges, type Charge } from '../quota/flavor-resources.ts';
import { plannedUsage } from '../quota/usage.ts';
import type { NodeCapacity } from '../topology/nodes/capacity.ts';
import { domainIdOf, forEachDomain, type NodeUsage } from '../topology/nodes/usage.ts';
import type { ChangeLog } from './change-log.ts';

export class AllocationCache {
  readonly #changeLog: ChangeLog;
  readonly #capacity: NodeCapacity;
  readonly #policies: Policies;

  constructor(changeLog: ChangeLog, capacity: NodeCapacity, policies: Policies) {
    this.#policies = policies;
    this.#changeLog = changeLog;
    this.#capacity = capacity;
  }

  /** The claim takes what it can from its victims, and the rest from what is free. One of another tree gives only nodes. */
  addClaim(claim: Claim): void {
    const { preemptor, queue, assignment } = claim;
    const needed = holdingsOf(assignment.request, assignment.topology?.taken ?? []);
    // Quota that a victim frees in the preemptor's own queue counts against that queue's limits too, so it is taken first.
    for (const victim of [...claim.leaving.keys()].sort((a, b) => trueFirst(a.queue === queue, b.queue === queue))) {
      const charges = victim.allocation?.queue.tree === queue.tree ? victim.allocation.charges : [];
      const held = holdingsOf(charges, plannedNodesOf(victim, this.#capacity));
      claim.leaving.set(victim, take(needed, held));
      (victim.claimedBy ??= new Set()).add(claim);
      this.#sync(victim);
    }
    preemptor.claim = claim;
    queue.claims.add(claim);
    queue.tree.claims.add(claim);
    const nodes = (assignment.topology?.taken ?? []).map((placement) => ({
      ...placement,
      conflictSpec: this.#capacity.constraintsOf(preemptor.facts.key, placement.podSet)?.conflictSpec,
    }));
    if (nodes.length > 0) this.#capacity.setUsage(claimKeyOf(preemptor), nodes);
  }

  /** Call this while the preemptor is being reindexed. */
  endClaim(preemptor: WorkloadInfo): void {
    const { claim } = preemptor;
    if (!claim) return;
    preemptor.claim = undefined;
    claim.queue.claims.delete(claim);
    claim.queue.tree.claims.delete(claim);
    this.#capacity.setUsage(claimKeyOf(preemptor), []);
    this.#changeLog.retry(claim.queue);
    for (const victim of claim.leaving.keys()) {
      victim.claimedBy?.delete(claim);
      this.#sync(victim);
    }
  }

  /** Call this after a Workload has been reindexed. */
  update(workload: WorkloadInfo): void {
    for (const claim of workload.claimedBy ?? []) {
      claim.checked = undefined;
      claim.queue.tree.releases.quota++;
      this.#changeLog.dirty.add(claim.queue);
    }
    this.#sync(workload);
  }

  #sync(workload: WorkloadInfo): void {
    const wasClaimed = workload.claimedBy !== undefined;
    const taken = wasClaimed ? this.#takenFrom(workload) : undefined;
    const [old, next] = [workload.allocation, allocationOf(workload, taken)];
    if (old && next && !wasClaimed ? isSameAllocation(old, next) : old === next) return;
    const isRelease = wasClaimed ? !next : !(old && next && sameCharges(old.charges, next.charges));
    if (old && isRelease) old.queue.tree.releases.quota++;
    if (old && isRelease && workload.isCandidate) old.queue.tree.releases.nodes++;
    if (old) this.#count(old, -1);
    workload.allocation = next;
    if (next) this.#count(next, 1);
  }

  /** What claims take from a victim. Its part of their nodes is given back to the capacity, which would else count it twice. */
  #takenFrom(victim: WorkloadInfo): Holdings {
    const taken: Holdings = new Map();
    const isLeaving = victim.role === 'reserved' && victim.isEvicted;
    for (const claim of victim.claimedBy ?? []) {
      if (isLeaving) for (const [key, amount] of claim.leaving.get(victim) ?? []) addTo(taken, key, amount);
      else claim.leaving.delete(victim);
    }
    if (!isLeaving || victim.claimedBy?.size === 0) victim.claimedBy = undefined;
    this.#capacity.setUsage(claimKeyOf(victim), creditFor(this.#capacity.usageOf(victim.facts.key), new Map(taken)));
    return taken;
  }

  #count(allocation: Allocation, sign: 1 | -1): void {
    const { workload, queue, charges, stage } = allocation;
    const change = sign > 0 ? 'add' : 'delete';
    plannedUsage[sign > 0 ? 'add' : 'remove'](queue.node, charges);
    // A victim of which claims have taken everything would only lengthen every search.
    if (sign > 0) workload.isCandidate = stage !== Stage.Replaced && !this.#isUsedUp(allocation);
    if (workload.isCandidate) queue.allocations[change](allocation);
    if (workload.isCandidate && stage < Stage.Running) queue.tree.ending[change](allocation);
    if (stage === Stage.Leaving)
      queue.tree.unclaimed[sign > 0 && isUnclaimedVictim(workload) ? 'add' : 'delete'](workload);
    queue.tree.borrowers.touch(queue);
    this.#changeLog.retry(queue);
    for (const policy of this.#policies.onPlannedUsage) policy.onPlannedUsage(queue);
  }

  #isUsedUp({ workload, charges }: Allocation): boolean {
    const left = workload.claimedBy && holdingsOf(charges, plannedNodesOf(workload, this.#capacity));
    return left?.values().every((amount) => amount <= 0n) ?? false;
  }
}

function allocationOf(workload: WorkloadInfo, taken: Holdings | undefined): Allocation | undefined {
  const { claim, facts, role } = workload;
  const { priority } = facts;
  if (claim) {
    const { queue, assignment, since } = claim;
    return { workload, queue, charges: assignment.request, stage: Stage.Running, priority, since };
  }
  if (!isReserved(workload) || role === 'none') return undefined;
  const { queue, since } = workload.quota;
  const all = chargedTo(workload);
  const charges = taken ? all.map((charge) => less(charge, taken.get(charge.flavorResource) ?? 0n)) : all;
  return { workload, queue, charges, stage: stageOf(workload), priority, since };
}

const less = ({ flavorResource, amount }: Charge, taken: bigint): Charge => ({
  flavorResource,
  amount: larger(0n, amount - taken),
});

function stageOf({ role, isEvicted, facts }: WorkloadInfo): Stage {
  if (role === 'replaced') return Stage.Replaced;
  if (isEvicted) return Stage.Leaving;
  return facts.hasEnded ? Stage.Finished : Stage.Running;
}

const isSameAllocation = (a: Allocation, b: Allocation): boolean =>
  a.queue === b.queue &&
  a.stage === b.stage &&
  a.priority === b.priority &&
  a.since === b.since &&
  sameCharges(a.charges, b.charges);

const nodeKey = (domainId: string, resource: string): string => `${domainId} ${resource}`;

function holdingsOf(charges: readonly Charge[], nodes: NodeUsage): Holdings {
  const holdings: Holdings = new Map(charges.map(({ flavorResource, amount }) => [flavorResource, amount]));
  forEachDomain(nodes, (domainId, size, pods) => {
    for (const [resource, amount] of size) addTo(holdings, nodeKey(domainId, resource), amount * BigInt(pods));
  });
  return holdings;
}

/** As much of what is `needed` as is `held`. That is no longer needed then. */
function take(needed: Holdings, held: Holdings): Holdings {
  const taken: Holdings = new Map();
  for (const [key, amount] of held) {
    const part = smaller(amount, needed.get(key) ?? 0n);
    if (part <= 0n) continue;
    taken.set(key, part);
    addTo(needed, key, -part);
  }
  return taken;
}

/** Negative node usage, for as much of `taken` as the victim's Pods use. */
function creditFor(usage: NodeUsage, taken: Holdings): NodeUsage {
  return usage.flatMap(({ podSet, flavor, size, assigned: { levels, domains } }) =>
    domains.flatMap(({ values, count }) => {
      const credit = new Map<string, bigint>();
      for (const [resource, amount] of size) {
        const key = nodeKey(domainIdOf(flavor, levels, values), resource);
        const part = take(taken, new Map([[key, amount * BigInt(count)]])).get(key);
        if (part) credit.set(resource, -part);
      }
      return credit.size > 0
        ? { podSet, flavor, size: credit, assigned: { levels, domains: [{ values, count: 1 }] } }
        : [];
    }),
  );
}
