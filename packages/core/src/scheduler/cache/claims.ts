// Turns the decision to preempt into a claim, so that what the victims free goes to their preemptor.
import type { Claim } from '../model/allocation.ts';
import type { Head, TopologyPlan } from '../model/attempt.ts';
import type { Decision } from '../model/standing.ts';
import { isUnclaimedVictim, type WorkloadInfo } from '../model/workload-info.ts';
import type { AllocationCache } from './allocations.ts';
import type { WorkloadIndex } from './workload-index.ts';

export class Claims {
  readonly #index: WorkloadIndex;
  readonly #allocations: AllocationCache;

  constructor(index: WorkloadIndex, allocations: AllocationCache) {
    this.#index = index;
    this.#allocations = allocations;
  }

  /** Returns the evictions that are new. A victim that is itself a preemptor loses its claim, and hands over its victims. */
  add({ attempt, nomination }: Head, now: number): Decision[] {
    const { workload, queue, predecessor } = attempt;
    const preemptor = { key: workload.facts.key, uid: workload.facts.uid, clusterQueue: queue.name };
    const decisions: Decision[] = [];
    const victims = new Set<WorkloadInfo>();
    let isFirm = false;
    for (const { allocation, reason } of nomination.victims) {
      const victim = allocation.workload;
      isFirm ||= !victim.isEvicted || isUnclaimedVictim(victim);
      if (!victim.isEvicted) queue.tree.preemptions.note(workload, victim);
      for (const leaving of victim.claim?.leaving.keys() ?? [victim]) victims.add(leaving);
      if (victim.claim) this.end(victim);
      else if (!victim.isEvicted) {
        const config = reason === 'ConfigurablePreemption' ? queue.preemptionConfig?.metadata.name : undefined;
        this.#index.reindex([victim], () => (victim.preemption = { reason, preemptor, config }));
        decisions.push({ kind: 'preempt', workload: victim.facts.key, reason, preemptor });
      }
    }
    const { facts, shape, placementKey } = workload;
    const claim: Claim = {
      preemptor: workload,
      queue,
      assignment: nomination.assignment,
      basis: { facts, shape, placementKey },
      predecessor,
      since: now - (now % 1000),
      isFirm,
      victims,
      leaving: new Map(victims.values().map((victim) => [victim, new Map()])),
      checked: undefined,
      isInDoubt: false,
    };
    this.#index.reindex([workload], () => this.#allocations.addClaim(claim));
    return decisions;
  }

  /** Moves a claim to other nodes. */
  move(claim: Claim, topology: TopologyPlan): void {
    this.#index.reindex([claim.preemptor], () => {
      this.#allocations.endClaim(claim.preemptor);
      this.#allocations.addClaim({ ...claim, assignment: { ...claim.assignment, topology } });
    });
  }

  /** The Workload goes back into its pending queue. */
  end(preemptor: WorkloadInfo): void {
    this.#index.reindex([preemptor], () => this.#allocations.endClaim(preemptor));
  }
}
