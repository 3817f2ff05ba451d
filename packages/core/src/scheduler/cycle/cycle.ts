// One scheduling cycle. It reviews the claims of preemptors (`claims.ts`), finds and nominates the heads (`heads.ts`), and
// serves them in order (`order.ts`), each if it still fits (`book.ts`). It can pause between any two Workloads.
import { defined, type Admission } from '@sluice/api';
import { getOrCreate } from '../../base/maps.ts';
import { admissionOf } from '../admission/flavors/assign.ts';
import { isVetoed, nominate } from '../admission/nominate.ts';
import type { ChangeLog } from '../cache/change-log.ts';
import type { Claims } from '../cache/claims.ts';
import type { Claim } from '../model/allocation.ts';
import {
  type AdmissionAttempt,
  type Assignment,
  type AttemptFor,
  type Head,
  type ScanStarts,
} from '../model/attempt.ts';
import type { ClusterQueueState, RetryResult } from '../model/cluster-queue.ts';
import type { SchedulerOptions } from '../model/options.ts';
import type { Policies } from '../model/policies.ts';
import type { CycleHooks } from '../model/policy.ts';
import type { Decision } from '../model/standing.ts';
import { STEPS_PER_PAUSE, type Steps } from '../model/steps.ts';
import type { TreeState } from '../model/tree-state.ts';
import type { HeldQuota, WorkloadInfo } from '../model/workload-info.ts';
import { Bookings } from './book.ts';
import { reviewClaim } from './claims.ts';
import { HeadFinder, type CycleContext } from './heads.ts';
import { updateHeldForPods } from './held-for-pods.ts';
import { goesFirst, inOrder } from './order.ts';
import { preemptorsOfUnclaimed } from './recover-claims.ts';
import { Refill } from './refill.ts';
import { explainUntried, setVerdict } from './verdicts.ts';

/** What a cycle reads and writes beyond its own queues. */
export interface CycleState {
  readonly options: SchedulerOptions;
  readonly policies: Policies;
  readonly queues: ReadonlyMap<string, ClusterQueueState>;
  readonly changeLog: ChangeLog;
  readonly claims: Claims;
  readonly steps: Steps;
  attemptFor(workload: WorkloadInfo, queue: ClusterQueueState, now: number): AdmissionAttempt;
  /** How many Workloads hold quota while their Pods are not ready. */
  unready(): number;
  reserve(workload: WorkloadInfo, quota: Omit<HeldQuota, 'charges' | 'since'>, admission: Admission, now: number): void;
}

/** A generator that yields wherever the cycle may pause. */
type Pausable<Result = void> = Generator<void, Result, void>;

/** The search for heads starts over this often at most when usage changes during a pause, so that it always ends. */
const MOST_RESTARTS = 2;
/** Heads that lose resume their flavor scans this often at most between two decisions. */
const MOST_RESUMES = 64;

/** Runs cycles on queues that compete with each other, until one changes nothing. */
export class TreeScheduler {
  /** Whether something has changed since the cycle under way began. */
  isDirty = false;
  readonly #queues: readonly ClusterQueueState[];
  readonly #trees: readonly TreeState[];
  readonly #state: CycleState;
  #paused: Pausable | undefined;
  #hasPaused = false;
  #pauseAt = 0;
  #now = 0;
  #decisions: Decision[] = [];
  /** Where the heads that lost the last cycle resume their flavor scans. */
  #resumeAt = new Map<WorkloadInfo, ScanStarts>();
  /** By Workload, the scans that it has resumed since the last decision. When they repeat, there is nothing left to try. */
  readonly #resumed = new Map<WorkloadInfo, Set<string>>();
  #needsAnother = false;

  constructor(trees: readonly TreeState[], state: CycleState) {
    this.#trees = trees;
    this.#queues = trees.length === 1 ? trees[0]!.queues : trees.flatMap(({ queues }) => queues);
    this.#state = state;
  }

  isAbout(trees: readonly TreeState[]): boolean {
    return trees.length === this.#trees.length && trees.every((tree, index) => tree === this.#trees[index]);
  }

  /** Runs one cycle, or goes on with one that has paused. Returns nothing once another would change nothing. */
  cycle(now: number): Decision[] | undefined {
    this.#now = now;
    this.#pauseAt = this.#state.steps.total + STEPS_PER_PAUSE;
    this.#decisions = [];
    this.#hasPaused = this.#paused !== undefined;
    const cycle = this.#paused ?? this.#run();
    this.#paused = cycle.next().done ? undefined : cycle;
    return this.#paused || this.#needsAnother || this.isDirty ? this.#decisions : this.#finish();
  }

  get #shouldPause(): boolean {
    return this.#state.steps.total >= this.#pauseAt;
  }

  get #version(): number {
    return this.#trees.reduce((sum, { version }) => sum + version, 0);
  }

  readonly #attemptFor: AttemptFor = (workload, queue) => this.#state.attemptFor(workload, queue, this.#now);

  *#run(): Pausable {
    this.isDirty = this.#needsAnother = false;
    for (const tree of this.#trees) {
      if (tree.claims.size > 0) yield* this.#reviewClaims(tree);
      if (tree.unclaimed.size > 0) yield* this.#recoverClaims(tree);
    }
    for (let restarts = 0; ; restarts++) {
      const { options, policies, changeLog, steps } = this.#state;
      const version = this.#version;
      const hooks = policies.startCycle.flatMap(
        (policy) => policy.startCycle(this.#queues, this.#now, goesFirst) ?? [],
      );
      const context = { options, hooks, changeLog, steps, attemptFor: this.#attemptFor, resumeAt: this.#resumeAt };
      const finders = yield* this.#findHeads(context);
      // Quota that was released during a pause may belong to a Workload that the search had passed.
      if (version === this.#version || restarts === MOST_RESTARTS) return yield* this.#serve(finders, context);
    }
  }

  *#reviewClaims(tree: TreeState): Pausable {
    // A claim that moves is added again, and must not come up twice.
    for (const claim of new Set(tree.claims)) {
      const { checked } = claim;
      const isDue = claim.isInDoubt || !checked || checked.releases !== tree.releases[checked.lacks];
      if (isDue && claim.preemptor.claim === claim) this.#reviewClaim(claim);
      if (this.#shouldPause) yield;
    }
  }

  #reviewClaim(claim: Claim): void {
    const { claims, changeLog } = this.#state;
    const { preemptor, queue } = claim;
    const result = reviewClaim(claim, this.#attemptFor(preemptor, queue));
    changeLog.attempts++;
    claim.isInDoubt = false;
    claim.checked =
      result.kind === 'keep' ? { lacks: result.lacks, releases: queue.tree.releases[result.lacks] } : undefined;
    if (result.kind === 'admit' && this.#isBlocked) setVerdict(preemptor, { kind: 'waitingForPodsReady' }, changeLog);
    else if (result.kind === 'admit') this.#reserve(preemptor, queue, result.assignment);
    else if (result.kind === 'move') claims.move(claim, result.topology);
    else if (result.kind === 'end') claims.end(preemptor);
  }

  *#recoverClaims(tree: TreeState): Pausable {
    const { options, queues } = this.#state;
    const contending = options.preemptionRules ? queues.values() : tree.queues;
    for (const head of preemptorsOfUnclaimed(tree, contending, this.#attemptFor)) {
      if (head) this.#preempt(head);
      if (this.#shouldPause) yield;
    }
  }

  *#findHeads(context: CycleContext): Pausable<HeadFinder[]> {
    const finders: HeadFinder[] = [];
    for (const queue of this.#queues) {
      const { pending, tree } = queue;
      queue.contention.wasSkipped = false;
      if (pending.eqClasses.size === 0 || pending.idleAt === tree.version || !queue.isActive) continue;
      pending.reattach();
      const finder = new HeadFinder(queue, context);
      while (!finder.step()) if (this.#shouldPause) yield;
      if (finder.head ?? finder.blocked) finders.push(finder);
      if (this.#shouldPause) yield;
    }
    for (const finder of context.hooks.length > 0 ? finders : []) {
      while (!finder.review())
        do if (this.#shouldPause) yield;
        while (!finder.step());
      if (this.#shouldPause) yield;
    }
    return finders;
  }

  *#serve(finders: readonly HeadFinder[], context: CycleContext): Pausable {
    this.#resumeAt = new Map();
    if (!finders.some(({ head }) => head)) return;
    const byHead = new Map<Head, HeadFinder>();
    for (const finder of finders) {
      const head = finder.head ?? this.#keeperOf(finder.blocked);
      if (head) byHead.set(head, finder);
      if (this.#shouldPause) yield;
    }
    const bookings = new Bookings();
    const refill = new Refill(context);
    let next: HeadFinder | undefined;
    for (const head of inOrder([...byHead.keys()], this.#state.options, bookings.usage, () => next?.head)) {
      const finder = defined(byHead.get(head), 'A head was served that no queue has');
      this.#state.steps.total += 2;
      if (head.nomination.verdict) bookings.keep(head);
      else this.#serveOne(finder, head, bookings, context.hooks);
      next = refill.follows(head) ? yield* this.#pausing(refill.next(head)) : undefined;
      if (next?.head) byHead.set(next.head, next);
      if (this.#shouldPause) yield;
    }
  }

  *#pausing<Result>(work: Pausable<Result>): Pausable<Result> {
    for (let step = work.next(); ; step = work.next()) {
      if (step.done) return step.value;
      if (this.#shouldPause) yield;
    }
  }

  /** A StrictFIFO head that does not fit still competes, to keep free quota from later heads, unless it can always reclaim. */
  #keeperOf(workload: WorkloadInfo | undefined): Head | undefined {
    const queue = workload?.eqClass && workload.queue;
    if (!workload || !queue?.isActive || queue.spec.preemption.reclaimWithinCohort === 'Any') return undefined;
    const attempt = { ...this.#attemptFor(workload, queue), withoutPreemption: true };
    const { assignment, ...nomination } = nominate(attempt);
    return assignment && nomination.verdict ? { attempt, nomination: { ...nomination, assignment } } : undefined;
  }

  #serveOne(finder: HeadFinder, first: Head, bookings: Bookings, hooks: readonly CycleHooks[]): void {
    const { workload, queue } = first.attempt;
    const { victims } = first.nomination;
    const wasOvertaken = victims.some(
      ({ allocation }) => allocation.workload.claimedBy ?? allocation.workload.allocation !== allocation,
    );
    // Victims are chosen by the usage as it is now, and anything may have happened during a pause.
    if (this.#hasPaused || (bookings.hasGranted && victims.length > 0)) finder.renominate();
    const { head } = finder;
    const result = head ? this.#grant(head, bookings, hooks) : 'skipped';
    queue.contention.wasSkipped = result === 'skipped' && victims.length > 0;
    if (wasOvertaken) queue.contention.retries[result]++;
    if (result !== 'skipped') bookings.hasGranted = true;
    else if (!head) this.#needsAnother = true;
    else if (!this.#isBlocked) this.#resumeLater(workload, head.nomination.next);
  }

  #grant(head: Head, bookings: Bookings, hooks: readonly CycleHooks[]): RetryResult {
    const { attempt, nomination } = head;
    const { workload, queue } = attempt;
    const assignment = bookings.check(head);
    const isBlocked = assignment && nomination.victims.length === 0 && this.#isBlocked;
    // What an earlier head has just got may also change a policy's answer.
    const isRefused = (): boolean =>
      bookings.hasGranted && isVetoed(attempt, nomination.assignment, nomination.victims);
    if (!assignment || isBlocked || isRefused() || hooks.some((each) => each.book?.(attempt, assignment) === false)) {
      // After a grant the next cycle finds out why it waits.
      if (isBlocked || !bookings.hasGranted)
        setVerdict(workload, { kind: isBlocked ? 'waitingForPodsReady' : 'quotaBooked' }, this.#state.changeLog);
      return 'skipped';
    }
    if (nomination.victims.length > 0)
      return this.#preempt({ attempt, nomination: { ...nomination, assignment } }) > 0
        ? 'newVictims'
        : 'fitsOnceTheyLeave';
    this.#reserve(workload, queue, assignment);
    return 'fitsOnceTheyLeave';
  }

  #resumeLater(workload: WorkloadInfo, next: ScanStarts): void {
    if (next.length === 0) return;
    const resumed = getOrCreate(this.#resumed, workload, () => new Set());
    this.#resumeAt.set(workload, next);
    this.#needsAnother ||= resumed.size < MOST_RESUMES && !resumed.has(next.join());
    resumed.add(next.join());
  }

  /** With `blockAdmission`, nothing gets quota while any Workload's Pods are not ready. */
  get #isBlocked(): boolean {
    return this.#state.options.blockAdmission && this.#state.unready() > 0;
  }

  #reserve(workload: WorkloadInfo, queue: ClusterQueueState, assignment: Assignment): void {
    const admission = admissionOf(queue.name, assignment);
    this.#state.reserve(workload, { queue, podSets: assignment.podSets }, admission, this.#now);
    this.#noteDecisions([{ kind: 'reserve', workload: workload.facts.key, admission }]);
  }

  /** Returns how many it evicts. */
  #preempt(head: Head): number {
    const evictions = this.#state.claims.add(head, this.#now);
    setVerdict(head.attempt.workload, { kind: 'awaitingVictims' }, this.#state.changeLog);
    this.#noteDecisions(evictions);
    return evictions.length;
  }

  #noteDecisions(decisions: readonly Decision[]): void {
    for (const decision of decisions) this.#decisions.push(decision);
    this.#state.steps.total += 5 + 10 * decisions.length;
    this.#needsAnother = true;
    if (this.#resumed.size > 0) this.#resumed.clear();
  }

  #finish(): undefined {
    const { changeLog } = this.#state;
    for (const queue of this.#queues) if (queue.isActive) explainUntried(queue, changeLog);
    for (const { queues } of this.#trees) updateHeldForPods(queues, changeLog);
  }
}
