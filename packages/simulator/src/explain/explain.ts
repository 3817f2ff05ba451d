import { assert, defined, InputError, isTrue, keyOf, timestamp, type Workload } from '@sluice/api';
import { describeVerdict, type Decision, type Verdict } from '@sluice/core';
import { describeHeldForPods, toHours, waitOf, type Inquiry } from '@sluice/core/internal';
import { Model } from '../model/model.ts';
import { isWorkload, type ClusterState } from '../model/state.ts';
import { fromConditions, durationText, type Explanation } from './explanation.ts';
import { findingOf, preemptionNotes } from './findings.ts';
import { listed, Names, withoutHiddenNames, type MayRead } from './names.ts';
import { forecast } from './forecast.ts';
import type { PendingWorkload } from './candidates.ts';
import { remediesFor, victimsOf } from './remedies.ts';

const OVERDUE_SECONDS = 30;
const LEFT_OVER = 'Left-over Pods stay until they are deleted or preempted. "sluice doctor" names them';
const OVERDUE =
  'If it stays so, check with "sluice doctor" that the manager runs, and name its Configuration with --config';

export interface ExplainOptions {
  /** Jobs of the namespaces that this refuses are counted, and never named. */
  readonly mayRead?: MayRead;
}

/** Why the Workload with this key, `namespace/name`, waits, what would start it, and when it starts by itself. */
export function explain(state: ClusterState, key: string, { mayRead = () => true }: ExplainOptions = {}): Explanation {
  const stored = state.objects.filter(isWorkload).find((workload) => keyOf(workload) === key);
  if (!stored) throw new InputError(`there is no Workload ${key}`);
  const stated = { ...fromConditions(withoutHiddenNames(stored, mayRead), state.now), isComplete: true };
  if (stated.state === 'stopping') return { ...stated, expectedStart: nextStart(state, stored, mayRead) };
  if (stated.state !== 'waiting') return stated;

  const model = new Model(state);
  const { scheduler } = model;
  const names = new Names(model, stored, mayRead);
  // Asked before `settle` releases the quota of stopping Pods, so that the figures match the queue's status.
  const beforeRelease = model.hasPendingReleases ? scheduler.inquire(key, state.now) : undefined;
  const decisions = model.settle();
  const workload = model.workload(key);
  const standing = defined(scheduler.standingOf(key), 'The scheduler does not know a waiting Workload');
  const [verdict, queue] = [standing.verdict, standing.queue.clusterQueue];
  const clusterQueue = queue?.metadata.name;
  const withPods = beforeRelease?.heldForPods && beforeRelease;
  if (isTrue(workload, 'QuotaReserved')) {
    const awaitsVictims = stated.cause.reason === 'WaitingForPreemptedWorkloads';
    const starting = { ...stated, clusterQueue, state: 'starting' } as const;
    if (withPods?.heldForPods?.stopping.length) {
      assert(queue && withPods.fitFailure, 'Quota is held for Pods, but the Workload lacks none');
      const reason = awaitsVictims ? stated.cause.reason : 'WaitingForQuota';
      const cause = { reason, message: `${causeOfStart(workload, decisions, names).message}, once Pods have stopped` };
      const findings = withPods.fitFailure.obstacles.map((obstacle) => findingOf(obstacle, queue, withPods));
      return { ...starting, cause, findings, notes: podNotes(withPods, names) };
    }
    const isOverdue =
      stored.metadata.resourceVersion !== undefined && stated.seconds > OVERDUE_SECONDS && !awaitsVictims;
    const cause = awaitsVictims ? stated.cause : causeOfStart(workload, decisions, names);
    // The manager also charges Pods that appear after their Workload's release, which no stored object shows.
    const lackedCapacity = ['WaitingForQuota', 'TopologyPlacementFailed'].includes(stated.cause.reason);
    const notes = lackedCapacity ? [`The manager last said: ${stated.cause.message}`] : [];
    return { ...starting, cause, notes: isOverdue ? [...notes, OVERDUE] : notes };
  }

  const order = scheduler.pendingInOrder(clusterQueue ?? '') ?? [];
  const position = order.indexOf(key) + 1;
  const place = position > 0 ? ({ position, of: order.length, within: 'ClusterQueue' } as const) : undefined;
  const base = { ...stated, clusterQueue, place, cause: verdict ? describeVerdict(verdict) : stated.cause };
  const inquiry = scheduler.inquire(key, state.now);
  if (!queue) return base;
  if (!inquiry) return { ...base, notes: [whyInactive(model, queue.metadata.name), ...base.notes] };
  if (!verdict) return { ...base, expectedStart: forecast(model, key, inquiry, names) };
  if (!place) return base;

  const pending: PendingWorkload = {
    model,
    names,
    workload,
    queue,
    verdict,
    inquiry,
    ahead: order.slice(0, position - 1),
  };
  const reasons = inquiry.ever ?? inquiry.alone;
  const lacks = reasons?.kind === 'doesNotFit' ? reasons.fitFailure : undefined;
  const [fitFailure, figures] = withPods && !inquiry.ever ? [withPods.fitFailure, withPods] : [lacks, inquiry];
  return {
    ...base,
    cause: causeOf(pending),
    findings: fitFailure?.obstacles.map((obstacle) => findingOf(obstacle, queue, figures)) ?? [],
    notes: [...podNotes(figures, names), ...notesOn(pending), ...base.notes],
    remedies: remediesFor(pending, state),
    expectedStart: inquiry.ever ? undefined : forecast(model, key, inquiry, names),
  };
}

function podNotes({ heldForPods, ever }: Inquiry, names: Names): string[] {
  if (!heldForPods || ever) return [];
  const name = (keys: readonly string[]): string => names.list(keys);
  return [describeHeldForPods(heldForPods, name), ...(heldForPods.leftOver.length > 0 ? [LEFT_OVER] : [])];
}

/** When an evicted Workload would start again, if its Pods stopped now and it then had to wait. */
function nextStart(state: ClusterState, stored: Workload, mayRead: MayRead): Explanation['expectedStart'] {
  const key = keyOf(stored);
  const model = new Model(state);
  model.settle();
  if (isTrue(model.workloads.get(key), 'QuotaReserved')) return undefined;
  const inquiry = model.scheduler.inquire(key, state.now);
  return inquiry && !inquiry.ever ? forecast(model, key, inquiry, new Names(model, stored, mayRead)) : undefined;
}

export const whyInactive = ({ scheduler }: Model, clusterQueue: string): string =>
  defined(scheduler.clusterQueueReport(clusterQueue), 'An inactive ClusterQueue has no report').active.message;

export function flavorsOf({ status }: Workload): string[] {
  return [...new Set(status?.admission?.podSetAssignments.flatMap(({ flavors = {} }) => Object.values(flavors)))];
}

function causeOfStart(workload: Workload, decisions: readonly Decision[], names: Names): Explanation['cause'] {
  const victims = victimsOf(keyOf(workload), decisions);
  const flavors = flavorsOf(workload);
  const fits = `It fits${flavors.length > 0 ? ` on ${listed(flavors)}` : ''}`;
  return { reason: 'Fits', message: victims.length > 0 ? `${fits}, preempting ${names.list(victims)}` : fits };
}

function causeOf({ model, names, queue, verdict, inquiry, ahead }: PendingWorkload): Explanation['cause'] {
  const name = (keys: readonly string[]): string => names.list(keys);
  if (inquiry.ever) return { reason: describeVerdict(inquiry.ever).reason, message: neverFits(inquiry.ever) };
  const { reason, message } = describeVerdict(verdict);
  // A Workload in a backoff, or otherwise inadmissible, counts as pending but blocks no other.
  const head = ahead.find((key) => model.scheduler.standingOf(key)?.requests);
  if (verdict.kind === 'behindHead' && head) {
    const rule = queue.spec.queueingStrategy === 'StrictFIFO' ? `${queue.metadata.name} is StrictFIFO, so it` : 'It';
    if (!names.mayName(head)) return { reason, message: `${rule} cannot pass ${name([head])}, which waits` };
    const theirs = describeVerdict(
      defined(model.scheduler.standingOf(head)?.verdict, 'A blocking head has no verdict'),
      model.workload(head).metadata.namespace,
    ).message;
    return { reason, message: `${rule} cannot pass ${name([head])}, which waits: ${theirs}` };
  }
  const wait = waitOf(verdict);
  if (wait?.workloads.length) {
    return {
      reason,
      message: `It may preempt ${name(wait.workloads)} at ${timestamp(wait.until)}, when ${wait.cause}`,
    };
  }
  if (verdict.kind === 'keptForReservedStart' && !inquiry.alone) {
    return { reason, message: 'It fits, but could delay the start that is reserved for an earlier job' };
  }
  const lacksQuota = verdict.kind === 'doesNotFit' || verdict.kind === 'keptForReservedStart';
  return { reason, message: lacksQuota ? 'It does not fit now' : message };
}

function neverFits(verdict: Verdict): string {
  return verdict.kind === 'doesNotFit' ? 'It can never fit, however long it waits' : describeVerdict(verdict).message;
}

function notesOn({ names, workload, queue, inquiry }: PendingWorkload): string[] {
  const { alone, ever, reservedStart, timeLimit, pastShares } = inquiry;
  const lacksQuota = alone?.kind === 'doesNotFit' && !ever;
  const notes = lacksQuota ? preemptionNotes(alone.fitFailure, workload.spec.priority ?? 0, queue, inquiry) : [];
  if (alone?.kind === 'overBudget' && !ever) {
    const [needed, left] = [alone.needed, alone.left].map((each) =>
      Number(Number(toHours(alone.resource, each)).toFixed(3)),
    );
    notes.push(`It may spend ${needed} ${alone.resource}-hours in this period, and running jobs leave ${left}`);
  }
  if (reservedStart && reservedStart.time > -Infinity) {
    const when =
      reservedStart.time < Infinity ? `for ${timestamp(reservedStart.time)}` : 'for when jobs without a time limit end';
    const first = names.list([reservedStart.workload]);
    const own = timeLimit ? `this job may run for ${durationText(timeLimit / 1000)}` : 'this job has no time limit';
    notes.push(
      reservedStart.workload === keyOf(workload)
        ? `Backfill has reserved its start ${when}`
        : `Backfill has reserved the start of ${first} ${when}, and ${own}`,
    );
  } else if (timeLimit && !workload.spec.maximumExecutionTimeSeconds) {
    notes.push(`It has no time limit of its own, so a QueuePolicy gives it ${durationText(timeLimit / 1000)}`);
  }
  for (const { kind, name, share } of ever ? [] : pastShares) {
    const part = `${Math.ceil(share / 10)}% of what could be lent`;
    notes.push(
      `${kind} ${name} has lately borrowed ${part}, which fair sharing counts against it when it borrows again`,
    );
  }
  return notes;
}
