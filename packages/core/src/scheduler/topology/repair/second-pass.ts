import { isTrue, type Admission, type Workload } from '@sluice/api';
import { backoff } from '../../../base/backoff.ts';
import { sameJson } from '../../../base/json.ts';
import type { SizedPodSet } from '../admitted.ts';
import type { TopologyOptions } from '../options.ts';
import { describeFailure } from '../placement/failure.ts';
import type { PlacementContext, Unplaced } from '../placement/place.ts';
import type { LostSlots, PodFindings } from './findings.ts';
import { isDelayed, withDelayedPlaced, withSlotsReplaced } from './revise.ts';

/** What is to become of the places of a Workload that holds quota. */
export interface SecondPassStatus {
  /** The hostnames of its failed nodes. Undefined until its Pods have been surveyed. */
  readonly failedNodes?: readonly string[];
  /** Its admission with new places, which the stored Workload does not show yet. */
  readonly newAdmission?: Admission;
  /** Why it has to give up its places. */
  readonly eviction?: string;
  /** Why the last attempt failed. There will be another. */
  readonly lastFailure?: string;
  /** Why one of its Pods does not run where it is pinned. */
  readonly unschedulable?: string;
}

const FIRST_WAIT_MS = 1000;
const LONGEST_WAIT_MS = 30_000;

/**
 * Places a Workload again under one stored admission: after its checks, or after a node has failed or refused a Pod. All that it has
 * decided goes with it when that admission changes, so a decision from a stale Workload overwrites nothing.
 */
export class SecondPass {
  /** When `run` should be called. */
  dueAt: number | undefined;
  #workload: Workload;
  #findings: PodFindings | undefined;
  #outcome: Pick<SecondPassStatus, 'newAdmission' | 'eviction' | 'lastFailure'> = {};
  /** Why the slots that were refused cannot move. */
  #noReplacement: string | undefined;
  #attempts = 0;
  readonly #options: TopologyOptions;

  constructor(workload: Workload, options: TopologyOptions, now: number) {
    this.#workload = workload;
    this.#options = options;
    this.#schedule(now);
  }

  /** Whether the Workload's places can change at all. One whose pod sets cannot be read stays as it is. */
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

  get workload(): Workload {
    return this.#workload;
  }

  get status(): SecondPassStatus {
    const failedNodes = this.#findings && [...this.#findings.lostSlots.keys()].sort();
    const cause = this.#findings?.unschedulable;
    const unschedulable =
      cause && this.#noReplacement ? `${cause} No other node can take it: ${this.#noReplacement}` : cause;
    const status = { failedNodes, unschedulable, ...this.#outcome };
    if (!failedNodes || failedNodes.length <= this.#options.maxFailedNodes) return status;
    return { ...status, eviction: `Too many of its nodes have failed: ${abridged(failedNodes)}` };
  }

  hasSameAdmission({ status, metadata }: Workload): boolean {
    return (
      metadata.uid === this.#workload.metadata.uid && sameJson(status?.admission, this.#workload.status?.admission)
    );
  }

  /** Takes a later version of the Workload that it `isAbout`. */
  follow(workload: Workload, now: number): void {
    if (!sameJson(workload.status?.admissionChecks, this.#workload.status?.admissionChecks) && this.#isDelayed)
      this.#reset();
    this.#workload = workload;
    this.#schedule(now);
  }

  /** Says whether that was news. */
  noteFindings(findings: PodFindings, now: number): boolean {
    const spell = ({ lostSlots, refusedSlots }: PodFindings): string =>
      JSON.stringify([lostSlots, refusedSlots].map((some) => [...some].map(([node, slots]) => [node, ...slots])));
    const before = this.#findings;
    this.#findings = findings;
    if (before && spell(before) === spell(findings)) return before.unschedulable !== findings.unschedulable;
    // A revision may be on its way to the store, so its room stays booked even if the node has recovered.
    if (!this.#outcome.newAdmission) this.#reset();
    this.#schedule(now);
    return true;
  }

  /** Ends a wait between attempts, so that new nodes go to this Workload before any that has no quota yet. */
  retryNow(): void {
    if ((this.#outcome.lastFailure ?? this.#noReplacement) && this.dueAt !== undefined) this.dueAt = 0;
  }

  run(context: PlacementContext, sized: readonly SizedPodSet[], now: number): void {
    // The next attempt is planned first, so that a fault in this one backs off too and holds up nobody else.
    const retryAt = (this.dueAt = now + backoff(this.#attempts++, FIRST_WAIT_MS, LONGEST_WAIT_MS));
    const result = this.#isDelayed ? withDelayedPlaced(this.#workload, sized, context) : this.#replace(sized, context);
    this.dueAt = undefined;
    if (!('explain' in result)) return void (this.#outcome = { newAdmission: result });

    const failure = result.explain();
    const cause = `for pod set ${failure.podSets.join(' with ')}, ${describeFailure(failure)}`;
    // The Pod may yet run where it is, so its Workload is not evicted.
    if (!this.#isDelayed && this.#findings!.lostSlots.size === 0) {
      this.#noReplacement = cause;
      this.dueAt = retryAt;
      return;
    }
    const problem = this.#isDelayed
      ? `The Pods cannot be placed yet: ${cause}`
      : `Node ${abridged([...this.#findings!.lostSlots.keys()])} has failed and has no spare: ${cause}`;
    const givesUp = !this.#isDelayed && this.#options.failFast;
    this.#outcome = givesUp ? { eviction: problem } : { lastFailure: problem };
    if (!givesUp) this.dueAt = retryAt;
  }

  /** Failed nodes come first, and all at once. Of those that refused a Pod, each is left as soon as it can be. */
  #replace(sized: readonly SizedPodSet[], context: PlacementContext): Admission | Unplaced {
    const { lostSlots, refusedSlots, running } = this.#findings!;
    const replace = (slots: LostSlots): Admission | Unplaced =>
      withSlotsReplaced(this.#workload, slots, running, sized, context);
    if (lostSlots.size > 0) return replace(lostSlots);
    const whole = replace(refusedSlots);
    if (!('explain' in whole) || refusedSlots.size === 1) return whole;
    const parts = refusedSlots.entries().map((part) => replace(new Map([part])));
    return parts.find((part) => !('explain' in part)) ?? whole;
  }

  get #isDelayed(): boolean {
    return this.#workload.status!.admission!.podSetAssignments.some(isDelayed);
  }

  #reset(): void {
    this.#outcome = {};
    this.#noReplacement = undefined;
    this.#attempts = 0;
    this.dueAt = undefined;
  }

  #schedule(now: number): void {
    const { admissionChecks = [], unhealthyNodes = [] } = this.#workload.status!;
    const { newAdmission, eviction, failedNodes = [] } = this.status;
    const isReady = this.#isDelayed
      ? admissionChecks.every(({ state }) => state === 'Ready')
      : failedNodes.length > 0
        ? unhealthyNodes.length > 0
        : Boolean(this.#findings?.refusedSlots.size);
    if (!isReady || newAdmission || eviction) this.dueAt = undefined;
    // The wait gives a node time to recover, and a wider failure time to show.
    else this.dueAt ??= this.#isDelayed ? now : now + FIRST_WAIT_MS;
  }
}

function abridged(names: readonly string[]): string {
  return names.length > 9 ? `${names.slice(0, 8).join(', ')} and ${names.length - 8} more` : names.join(', ');
}
