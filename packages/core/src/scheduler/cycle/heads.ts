// The head of each ClusterQueue, which is its first Workload that can compete for quota.
import { defined } from '@sluice/api';
import { explainedVerdict } from '../admission/nominate.ts';
import { couldGet } from '../admission/preemption/bounds.ts';
import { retryChargesOf } from '../admission/retry-conditions.ts';
import { nominateExhaustively } from '../admission/search.ts';
import type { ChangeLog } from '../cache/change-log.ts';
import type { AdmissionAttempt, AttemptFor, Head, ScanStarts } from '../model/attempt.ts';
import type { ClusterQueueState } from '../model/cluster-queue.ts';
import type { EquivalenceClass } from '../model/equivalence-class.ts';
import type { SchedulerOptions } from '../model/options.ts';
import type { CycleHooks, HeldBack } from '../model/policy.ts';
import { ALWAYS, type RetryCondition } from '../model/retry-condition.ts';
import { STEPS_PER_WORKLOAD, type Steps } from '../model/steps.ts';
import type { Verdict } from '../model/waiting-reasons.ts';
import { eqClassOf, subclassOf, type WorkloadInfo } from '../model/workload-info.ts';
import type { Charge } from '../quota/flavor-resources.ts';
import { isPassedOver, markInadmissible, setVerdict, wakeEventsOf } from './verdicts.ts';

/** After a search that used up its steps, the Workload gets only a short one for this long, so that it starves no other. */
const SHORT_SEARCH = { forMs: 10_000, steps: STEPS_PER_WORKLOAD / 40 };

/** The search for one queue's head. It goes through the queue once, a class at a time, so it can pause between any two. */
export class HeadFinder {
  readonly #queue: ClusterQueueState;
  readonly #cycle: CycleContext;
  /** The last class that was looked at. */
  #after: EquivalenceClass | undefined;
  #keeps: readonly ((eqClass: EquivalenceClass) => boolean)[] | undefined;
  /** Whether a condition was met that can pass although the tree stays the same. */
  #isRestless = false;
  head: Head | undefined;
  /** Under StrictFIFO, the Workload that does not fit and so holds up the queue. */
  blocked: WorkloadInfo | undefined;

  constructor(queue: ClusterQueueState, cycle: CycleContext) {
    this.#queue = queue;
    this.#cycle = cycle;
  }

  /** Looks at one more class. Returns whether the search is over. */
  step(): boolean {
    if (this.head) return true;
    const queue = this.#queue;
    const isAtStart = this.#after === undefined;
    const eqClass = queue.isStrict ? this.#nextInStrictOrder() : this.#nextWorthTrying(this.#after);
    if (!eqClass) {
      if (isAtStart && !this.#isRestless && !queue.isStrict) queue.pending.idleAt = queue.tree.version;
      return true;
    }
    const { first } = eqClass;
    this.head = this.#try(eqClass);
    // Its group has barred it, so the rest of the class has a later place.
    if (!first.eqClass) return false;
    this.#after = eqClass;
    if (this.head && this.#cycle.hooks.some((hooks) => hooks.triesAll?.(queue))) this.#tryBehind(eqClass);
    if (!this.head && !isPassedOver(eqClass, queue)) this.blocked = eqClass.first;
    return this.head !== undefined || this.blocked !== undefined;
  }

  /** Lets the policies review the head. Returns whether that stands. If not, go on with `step`, and review again. */
  review(): boolean {
    const { head } = this;
    return !(head && this.#cycle.hooks.some((hooks) => hooks.prepareReview?.(head))) && this.#reviewNow();
  }

  #reviewNow(): boolean {
    const { changeLog, hooks } = this.#cycle;
    // It may have gone during a pause.
    if (this.head && this.head.attempt.workload.eqClass?.first.queue !== this.#queue) this.head = undefined;
    if (!this.head) return true;
    let result: Head | HeldBack = this.head;
    for (const each of hooks) if ('attempt' in result) result = each.reviewHead?.(result) ?? result;
    const { attempt, nomination } = this.head;
    this.head = 'attempt' in result ? result : undefined;
    if ('attempt' in result) return true;

    const { workload, queue } = attempt;
    if (queue.isStrict) setVerdict(workload, result.verdict, changeLog);
    else {
      const ways = result.isFixed
        ? [{ flavor: undefined, charges: nomination.assignment.request }]
        : retryChargesOf(attempt);
      const [{ priority, queueTime }, heldBack] = [workload.facts, eqClassOf(workload).shortest];
      const conditions = ways.map(({ flavor, charges }) => ({
        flavor,
        charges,
        priority,
        queueTime,
        failedAt: -1,
        awaitsRelease: true,
        heldBack,
      }));
      markInadmissible(workload, result.verdict, conditions, changeLog);
      if (result.tryInstead) queue.pending.detach(result.tryInstead);
    }
    return queue.isStrict;
  }

  /** Nominates the head again, since usage has changed. It may now fail, or be gone. */
  renominate(): void {
    const workload = this.head?.attempt.workload;
    const eqClass = workload?.queue === this.#queue && this.#queue.isActive ? workload.eqClass : undefined;
    this.head = eqClass && eqClass.first === workload ? this.#try(eqClass) : undefined;
    this.#reviewNow();
  }

  #nextWorthTrying(from: EquivalenceClass | undefined): EquivalenceClass | undefined {
    const { pending } = this.#queue;
    const passes = this.#newTest();
    let eqClass = pending.find(passes, from);
    while (eqClass && this.#isKept(eqClass)) eqClass = pending.find(passes, eqClass);
    return eqClass;
  }

  #nextInStrictOrder(): EquivalenceClass | undefined {
    const queue = this.#queue;
    const [{ pending, claims }, after] = [queue, this.#after];
    const passes = this.#newTest();
    const isWorthTrying = (eqClass: EquivalenceClass): boolean =>
      !eqClass.isInadmissible || (!!eqClass.conditions?.some(passes) && !this.#isKept(eqClass));
    const eqClass = pending.first(
      (each) =>
        (!after || pending.compare(each.place, after.place) > 0) && (!isPassedOver(each, queue) || isWorthTrying(each)),
    );
    if (!eqClass || claims.values().some(({ preemptor }) => pending.compare(preemptor, eqClass.place) < 0))
      return undefined;
    if (isWorthTrying(eqClass) || eqClass.first.verdict !== eqClass.verdict) return eqClass;
    this.blocked = eqClass.first;
    return undefined;
  }

  /** Tests retry conditions. The test is good only until the next Workload is tried. */
  #newTest(): (condition: RetryCondition) => boolean {
    const queue = this.#queue;
    const { hooks } = this.#cycle;
    const hasQuota = quotaTest(queue, this.#cycle);
    let holds: readonly ((condition: RetryCondition) => boolean)[] | undefined;
    return (condition) => {
      if (condition.failedAt === queue.tree.version) return false;
      this.#isRestless ||= condition.failedAt < 0;
      if (!hasQuota(condition)) return false;
      if (condition.heldBack === undefined) return true;
      holds ??= hooks.flatMap((each) => each.holdsBack?.(queue) ?? []);
      return !holds.some((holdsBack) => holdsBack(condition));
    };
  }

  #isKept(eqClass: EquivalenceClass): boolean {
    if (!eqClass.isInadmissible || this.#cycle.hooks.length === 0) return false;
    this.#keeps ??= this.#cycle.hooks.flatMap((hooks) => hooks.keepsInadmissible?.(this.#queue) ?? []);
    return this.#keeps.some((keeps) => keeps(eqClass));
  }

  /** Tries the classes behind the head, as far as the first that waits for quota. */
  #tryBehind(head: EquivalenceClass): void {
    const { pending } = this.#queue;
    for (let next = this.#nextWorthTrying(head); next; next = this.#nextWorthTrying(next)) {
      const waiting = pending.find(({ awaitsRelease }) => awaitsRelease);
      if (waiting && pending.compare(waiting.place, next.place) < 0) return;
      if (!next.isTried) this.#try(next);
    }
  }

  /** Returns the class's first Workload as a head if it can compete. If not, the class is marked inadmissible. */
  #try(eqClass: EquivalenceClass): Head | undefined {
    const [queue, { changeLog, attemptFor, resumeAt }] = [this.#queue, this.#cycle];
    const { first: workload, conditions, verdict: last } = eqClass;
    // It lost the last cycle, and others have taken the quota that it was woken for.
    // `holdsBack` is not asked, since it speaks only for inadmissible classes.
    if (!eqClass.isInadmissible && conditions && last && !conditions.some(quotaTest(queue, this.#cycle))) {
      markInadmissible(workload, last, conditions, changeLog);
      return undefined;
    }
    const attempt = attemptFor(workload, queue);
    const isShort = attempt.now < workload.fullSearchAt;
    changeLog.attempts++;
    const nomination = nominateExhaustively(attempt, resumeAt.get(workload), isShort ? SHORT_SEARCH.steps : undefined);
    const verdict = explainedVerdict(attempt, nomination);
    if (!verdict) {
      queue.pending.activate(eqClass);
      eqClass.isTried = true;
      const assignment = defined(nomination.assignment, 'A nomination has neither an assignment nor a verdict');
      return { attempt, nomination: { ...nomination, assignment } };
    }
    if (verdict.kind === 'searchLimit') {
      if (isShort) changeLog.setTimer(queue, workload.fullSearchAt);
      else workload.fullSearchAt = attempt.now + SHORT_SEARCH.forMs;
    }
    this.#reject(attempt, verdict, nomination.isVetoed === true);
    return undefined;
  }

  #reject(attempt: AdmissionAttempt, cause: Verdict, isVetoed: boolean): void {
    const { workload, queue, policies } = attempt;
    const verdict = policies.onRejected.reduce((shown, policy) => policy.onRejected(attempt, shown) ?? shown, cause);
    const events = wakeEventsOf(verdict);
    if (events.includes('group')) return queue.pending.setBar(subclassOf(workload), verdict);
    const { priority, queueTime } = workload.facts;
    // What a policy says may change while the tree stays the same, and whatever quota there is.
    const failedAt = isVetoed ? -1 : queue.tree.version;
    const awaitsRelease = events.includes('release');
    const conditions = (events.includes('timer') ? ALWAYS : retryChargesOf(attempt)).map(
      ({ flavor, charges }): RetryCondition => ({
        flavor,
        charges,
        priority,
        queueTime,
        failedAt,
        awaitsRelease,
        heldBack: undefined,
      }),
    );
    markInadmissible(workload, verdict, conditions, this.#cycle.changeLog);
  }
}

/** Whether a condition's charges could be had. What has failed rules out all that is larger, until usage changes. */
function quotaTest(queue: ClusterQueueState, { options, steps }: CycleContext): (condition: RetryCondition) => boolean {
  let failed: Charge | undefined;
  let failedPriority = 0;
  return ({ charges, priority }) => {
    steps.total += queue.mayPreempt ? 1 : 0.2;
    for (const charge of charges) {
      if (
        failed?.flavorResource === charge.flavorResource &&
        failed.amount <= charge.amount &&
        priority <= failedPriority
      )
        return false;
      if (couldGet(queue, options, priority, charge)) continue;
      failed = charge;
      failedPriority = priority;
      return false;
    }
    return true;
  };
}

/** What the search for heads reads, for one cycle. */
export interface CycleContext {
  readonly options: SchedulerOptions;
  readonly hooks: readonly CycleHooks[];
  readonly changeLog: ChangeLog;
  readonly steps: Steps;
  readonly attemptFor: AttemptFor;
  /** Where the heads that lost the last cycle resume their flavor scans. */
  readonly resumeAt: ReadonlyMap<WorkloadInfo, ScanStarts>;
}
