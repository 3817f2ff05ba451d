import { assert, defined, firstFew, isTrue, type Admission, type Workload } from '@sluice/api';
import { backoff } from '../../../base/backoff.ts';
import { sameJson } from '../../../base/json.ts';
import { storedAdmission, type SizedPodSet } from '../admitted.ts';
import type { NodeRules } from '../nodes/eligibility.ts';
import type { TopologyOptions } from '../options.ts';
import { describeFailure } from '../placement/failure.ts';
import type { PlacementContext, Unplaced } from '../placement/place.ts';
import type { PodFindings } from './findings.ts';
import { isDelayed, withDelayedPlaced, withSlotsReplaced, type SecondPassContext } from './revise.ts';

/** What the second pass has decided about a Workload that holds quota. */
export interface SecondPassStatus {
  /** The hostnames of its failed nodes. Undefined until its Pods have been checked. */
  readonly failedNodes?: readonly string[];
  /** Its admission with new topology assignments, which the stored Workload does not show yet. */
  readonly newAdmission?: Admission;
  /** Why the Workload must be evicted. */
  readonly eviction?: string;
  /** Why the last attempt failed. There will be another. */
  readonly lastFailure?: string;
  /** Why one of its Pods does not run where it is pinned. */
  readonly unschedulable?: string;
}

const FIRST_WAIT_MS = 1000;
const LONGEST_WAIT_MS = 30_000;

/**
 * Places a Workload that already holds quota: after its admission checks, or after a node has failed or refused a Pod.
 * An instance is for one stored admission and is dropped when that changes, so a stale decision overwrites nothing.
 */
export class SecondPass {
  /** When `run` should be called, or Infinity. */
  dueAt: number = Infinity;
  /** The newest stored version. */
  workload: Workload;
  #findings: PodFindings | undefined;
  #outcome: SecondPassStatus = {};
  /** Why the slots of unschedulable Pods cannot move. */
  #noReplacement: string | undefined;
  #attempts = 0;
  readonly #isDelayed: boolean;
  readonly #options: TopologyOptions;

  constructor(workload: Workload, options: TopologyOptions, now: number) {
    this.workload = workload;
    this.#isDelayed = storedAdmission(workload).podSetAssignments.some(isDelayed);
    this.#options = options;
    this.#schedule(now);
  }

  /** Whether the Workload's topology assignments can change. One whose pod sets cannot be read stays as it is. */
  static appliesTo(workload: Workload): boolean {
    const { podSetAssignments = [] } = workload.status?.admission ?? {};
    return (
      podSetAssignments.some((assignment) => assignment.topologyAssignment ?? isDelayed(assignment)) &&
      podSetAssignments.every(({ name }) => workload.spec.podSets.some((podSet) => podSet.name === name)) &&
      isTrue(workload, 'QuotaReserved') &&
      !isTrue(workload, 'Evicted') &&
      !isTrue(workload, 'Finished') &&
      workload.spec.active
    );
  }

  get status(): SecondPassStatus {
    const failedNodes = this.#findings && [...this.#findings.lostSlots.keys()].sort();
    const cause = this.#findings?.unschedulable;
    const unschedulable =
      cause && this.#noReplacement ? `${cause} No other node can take it: ${this.#noReplacement}` : cause;
    const status = { failedNodes, unschedulable, ...this.#outcome };
    if (!failedNodes || failedNodes.length <= this.#options.maxFailedNodes) return status;
    return { ...status, eviction: `Too many of its nodes have failed: ${firstFew(failedNodes, 9)}` };
  }

  hasSameAdmission({ status, metadata }: Workload): boolean {
    return metadata.uid === this.workload.metadata.uid && sameJson(status?.admission, this.workload.status?.admission);
  }

  /** Takes a later version of the Workload that has the same admission. */
  follow(workload: Workload, now: number): void {
    if (!sameJson(workload.status?.admissionChecks, this.workload.status?.admissionChecks) && this.#isDelayed)
      this.#reset();
    this.workload = workload;
    this.#schedule(now);
  }

  /** Returns whether the findings differ from the last ones. */
  noteFindings(findings: PodFindings, now: number): boolean {
    const slotsAsText = ({ lostSlots, refusedSlots }: PodFindings): string =>
      JSON.stringify([lostSlots, refusedSlots].map((some) => [...some].map(([node, slots]) => [node, ...slots])));
    const before = this.#findings;
    this.#findings = findings;
    if (before && slotsAsText(before) === slotsAsText(findings)) return before.unschedulable !== findings.unschedulable;
    // The write of a new admission may be in flight, so its nodes stay reserved even if the failed one has recovered.
    if (!this.#outcome.newAdmission) this.#reset();
    this.#schedule(now);
    return true;
  }

  /** Ends a wait between attempts, so that new nodes go to this Workload before any that has no quota yet. */
  retryNow(): void {
    if ((this.#outcome.lastFailure ?? this.#noReplacement) && this.dueAt < Infinity) this.dueAt = 0;
  }

  run(nodes: PlacementContext, sized: readonly SizedPodSet[], now: number, nodeRules?: NodeRules): void {
    // The next attempt is scheduled first, so that an exception in this one backs off too and blocks no other Workload.
    this.dueAt = now + backoff(this.#attempts++, FIRST_WAIT_MS, LONGEST_WAIT_MS);
    const context = { ...nodes, workload: this.workload, sized, nodeRules };
    const findings = this.#isDelayed ? undefined : defined(this.#findings, 'A replacement is due with no findings');
    const result = findings ? replaceNodes(findings, context) : withDelayedPlaced(context);
    if (!('explain' in result)) return this.#conclude({ newAdmission: result });

    const failure = result.explain();
    const cause = `for pod set ${failure.podSets.join(' with ')}, ${describeFailure(failure)}`;
    if (!findings) this.#outcome = { lastFailure: `The Pods cannot be placed yet: ${cause}` };
    // An unschedulable Pod may yet run where it is, so its Workload is not evicted.
    else if (findings.lostSlots.size === 0) this.#noReplacement = cause;
    else {
      const problem = `Node ${firstFew([...findings.lostSlots.keys()], 9)} has failed and has no spare: ${cause}`;
      if (this.#options.failFast) this.#conclude({ eviction: problem });
      else this.#outcome = { lastFailure: problem };
    }
  }

  #conclude(outcome: SecondPassStatus): void {
    this.#outcome = outcome;
    this.dueAt = Infinity;
  }

  #reset(): void {
    this.#conclude({});
    this.#noReplacement = undefined;
    this.#attempts = 0;
  }

  #schedule(now: number): void {
    assert(this.workload.status, 'A Workload that holds quota has no status');
    const { admissionChecks = [], unhealthyNodes = [] } = this.workload.status;
    const { newAdmission, eviction, failedNodes = [] } = this.status;
    const isReady = this.#isDelayed
      ? admissionChecks.every(({ state }) => state === 'Ready')
      : failedNodes.length > 0
        ? unhealthyNodes.length > 0
        : Boolean(this.#findings?.refusedSlots.size);
    if (!isReady || newAdmission || eviction) this.dueAt = Infinity;
    // The wait gives a node time to recover, and a wider failure time to show.
    else if (this.dueAt === Infinity) this.dueAt = this.#isDelayed ? now : now + FIRST_WAIT_MS;
  }
}

/** Failed nodes are replaced first, and all at once. Nodes that refused a Pod are replaced one by one if need be. */
function replaceNodes(findings: PodFindings, context: SecondPassContext): Admission | Unplaced {
  const { lostSlots, refusedSlots } = findings;
  if (lostSlots.size > 0) return withSlotsReplaced(lostSlots, findings, context);
  const whole = withSlotsReplaced(refusedSlots, findings, context);
  if (!('explain' in whole) || refusedSlots.size === 1) return whole;
  const parts = refusedSlots.entries().map((part) => withSlotsReplaced(new Map([part]), findings, context));
  return parts.find((part) => !('explain' in part)) ?? whole;
}
