import {
  assert,
  defined,
  InputError,
  isTrue,
  keyOf,
  kinds,
  recordedLimitOf,
  timestamp,
  type Workload,
} from '@sluice/api';
import { describeVerdict, type Decision } from '@sluice/core';
import { waitOf, wakeEventsOf, type Inquiry } from '@sluice/core/internal';
import { withDependenciesResolved } from '../model/dependencies.ts';
import { Model } from '../model/model.ts';
import { is, isWorkload, type ClusterState } from '../model/state.ts';
import type { PendingWorkload } from './candidates.ts';
import { dependencyNotes } from './dependencies.ts';
import type { Cause, Explanation } from './explanation.ts';
import { findingsOf } from './findings.ts';
import { forecast, type Forecast } from './forecast.ts';
import { awaitedBy, fromStatus, timeLeftOf } from './from-status.ts';
import { lastingCauseOf } from './lasting.ts';
import { listed, Names, withoutHiddenNames, type MayRead } from './names.ts';
import { notesOn, podNotes } from './notes.ts';
import { relevantTo } from './relevant.ts';
import { remediesFor } from './remedies.ts';
import { windowsAheadOf } from './reservations.ts';
import { victimsOf } from './start-cause.ts';
import { awaitsChecks, headBefore } from './unknown-start.ts';

const OVERDUE_SECONDS = 30;
const OVERDUE =
  'If it stays so, check with "sluice doctor" that the manager runs, and name its Configuration with --config';
const NODES_UNKNOWN = { reason: 'Nodes', message: 'it does not fit before those nodes are free to use' } as const;

export interface ExplainOptions {
  /** Jobs of the namespaces that this refuses are counted, and never named. */
  readonly mayRead?: MayRead;
}

/** The model in which a Workload without quota is explained, once it has settled. */
interface Settled {
  readonly state: ClusterState;
  readonly model: Model;
  readonly names: Names;
  readonly workload: Workload;
  readonly decisions: readonly Decision[];
  /** Its standing while stopping Pods still held quota that it lacks. Those figures match the queue's status. */
  readonly withPods: Inquiry | undefined;
}

/** Why the Workload with this key, `namespace/name`, waits, what would start it, and when it starts by itself. */
export function explain(given: ClusterState, key: string, { mayRead = () => true }: ExplainOptions = {}): Explanation {
  const state = withDependenciesResolved(given);
  const name = key.slice(key.indexOf('/') + 1);
  const stored = state.objects.filter(isWorkload).find((each) => each.metadata.name === name && keyOf(each) === key);
  if (!stored) throw new InputError(`there is no Workload ${key}`);
  const pods = isTrue(stored, 'Admitted') ? state.objects.filter(is(kinds.Pod)) : [];
  const stated = { ...fromStatus(withoutHiddenNames(stored, mayRead), state.now, pods), isComplete: true };
  if (stated.state === 'running' || stated.state === 'admitted') {
    const timeLeft = timeLeftOf(stored, state.now, unrecordedLimitOf(stored, state));
    return { ...stated, timeLeft, notes: [...stated.notes, ...windowsAheadOf(stored, state.objects)] };
  }
  if (stated.state !== 'waiting' && stated.state !== 'stopping') return stated;

  const settled = settle(relevantTo(stored, state), stored, mayRead);
  if (stated.state === 'stopping') return { ...stated, ...nextStart(settled) };
  return isTrue(settled.workload, 'QuotaReserved') ? whileStarting(stated, settled) : whileWaiting(stated, settled);
}

/** The default of a QueuePolicy, for a run on which the manager has not recorded it yet. */
function unrecordedLimitOf(workload: Workload, state: ClusterState): number | undefined {
  const isStated = (workload.spec.maximumExecutionTimeSeconds ?? recordedLimitOf(workload)) !== undefined;
  if (isStated || !state.objects.some(is(kinds.QueuePolicy))) return undefined;
  const settings = state.objects.filter(({ kind }) => !['Workload', 'Pod', 'Node'].includes(kind));
  const { scheduler } = new Model({ ...state, objects: [...settings, workload] });
  return scheduler.standingOf(keyOf(workload))?.timeLimitSeconds;
}

function settle(given: ClusterState, stored: Workload, mayRead: MayRead): Settled {
  // Workloads join the models and leave them, and any of them may have to be named.
  const known = new Map<string, Workload>();
  const nextAfter = (key: string): Workload | undefined => {
    const next = given.nextAfter?.(key);
    if (next) known.set(keyOf(next), next);
    return next;
  };
  const state = { ...given, nextAfter };
  const model = new Model(state);
  for (const [each, workload] of model.workloads) known.set(each, workload);
  const key = keyOf(stored);
  const before = model.hasPendingReleases ? model.scheduler.inquire(key, state.now) : undefined;
  const decisions = model.settle();
  const names = new Names(known, stored, mayRead);
  return { state, model, names, workload: model.workload(key), decisions, withPods: before?.heldForPods && before };
}

/** When an evicted Workload would start again, if its Pods stopped now and it then had to wait. */
function nextStart({ state, model, names, workload }: Settled): Forecast {
  const key = keyOf(workload);
  if (isTrue(workload, 'QuotaReserved') || isTrue(workload, 'Finished') || !waitsForTime(model, key)) return {};
  const ever = model.scheduler.lastingObstacleOf(key);
  return ever && lastingCauseOf(state, workload, ever) ? {} : forecast(model, key, names);
}

/** Whether anything but an edit can end its wait. */
function waitsForTime({ scheduler }: Model, key: string): boolean {
  const verdict = scheduler.standingOf(key)?.verdict;
  return !verdict || verdict.kind === 'doesNotFit' || wakeEventsOf(verdict).length > 0;
}

function whileStarting(stated: Explanation, { model, names, workload, decisions, withPods }: Settled): Explanation {
  const queue = model.scheduler.standingOf(keyOf(workload))?.queue.clusterQueue;
  const awaitsVictims = stated.cause.reason === 'WaitingForPreemptedWorkloads';
  const victims = victimsOf(keyOf(workload), decisions);
  const flavors = flavorsOf(workload);
  const fits = `It fits${flavors.length > 0 ? ` on ${listed(flavors)}` : ''}`;
  const message = victims.length > 0 ? `${fits}, preempting ${names.list(victims)}` : fits;
  const unknownStart = awaitsChecks(workload)
    ? ({ reason: 'AdmissionCheck', message: `once it has quota, it waits for ${awaitedBy([workload])}` } as const)
    : undefined;
  const starting = { ...stated, clusterQueue: queue?.metadata.name, state: 'starting', unknownStart } as const;
  if (withPods?.heldForPods?.stopping.length) {
    assert(queue && withPods.fitFailure, 'Quota is held for Pods, but the Workload lacks none');
    const reason = awaitsVictims ? stated.cause.reason : 'WaitingForQuota';
    const cause = { reason, message: `${message}, once Pods have stopped` };
    const findings = findingsOf(withPods.fitFailure, queue, withPods);
    return { ...starting, cause, findings, notes: podNotes(withPods, names) };
  }
  const isOverdue =
    workload.metadata.resourceVersion !== undefined && stated.seconds > OVERDUE_SECONDS && !awaitsVictims;
  // The manager also charges Pods that appear after their Workload's release, which no stored object shows.
  const lackedCapacity = ['WaitingForQuota', 'TopologyPlacementFailed', 'ExceedsSearchLimit'].includes(
    stated.cause.reason,
  );
  const notes = lackedCapacity ? [`The manager last said: ${stated.cause.message}`] : [];
  const cause = awaitsVictims ? stated.cause : { reason: 'Fits', message };
  return { ...starting, cause, notes: isOverdue ? [...notes, OVERDUE] : notes };
}

function whileWaiting(stated: Explanation, settled: Settled): Explanation {
  const { state, model, names, workload, decisions, withPods } = settled;
  const { scheduler } = model;
  const key = keyOf(workload);
  const standing = defined(scheduler.standingOf(key), 'The scheduler does not know a waiting Workload');
  const [verdict, queue] = [standing.verdict, standing.queue.clusterQueue];
  const clusterQueue = queue?.metadata.name;
  const order = scheduler.pendingInOrder(clusterQueue ?? '') ?? [];
  const position = order.indexOf(key) + 1;
  const place = position > 0 ? ({ position, of: order.length, within: 'ClusterQueue' } as const) : undefined;
  const cause = verdict ? describeVerdict(verdict, workload.metadata.namespace) : stated.cause;
  const base = { ...stated, clusterQueue, place, cause };
  if (!queue) return base;
  const inquiry = scheduler.inquire(key, state.now);
  if (!inquiry) return { ...base, notes: [whyInactive(model, queue.metadata.name), ...base.notes] };
  if (!place) return base;

  const lasting = inquiry.ever && lastingCauseOf(state, workload, inquiry.ever);
  if (!verdict && !lasting) return { ...base, ...forecast(model, key, names) };
  const notes = verdict && !lasting && dependencyNotes(verdict, base.title);
  if (notes) return { ...base, notes, ...(waitsForTime(model, key) && forecast(model, key, names)) };
  const pending: PendingWorkload = {
    state,
    model,
    names,
    workload,
    queue,
    verdict,
    inquiry,
    ahead: order.slice(0, position - 1),
  };
  // An obstacle that only an edit ends comes first, since it would still be there when the others have gone.
  const needsEdit = !waitsForTime(model, key);
  if (lasting) {
    const { reason, message, neverFits, verdict: ever } = lasting;
    return {
      ...base,
      cause: { reason, message },
      neverFits: neverFits || undefined,
      findings: ever.kind === 'doesNotFit' ? findingsOf(ever.fitFailure, queue, inquiry, true) : [],
      notes: [...(needsEdit && cause.message !== message ? [cause.message] : []), ...base.notes],
      remedies: remediesFor(pending),
      unknownStart: neverFits ? undefined : NODES_UNKNOWN,
    };
  }
  const figures = withPods ?? inquiry;
  const lacks = withPods || inquiry.alone?.kind === 'doesNotFit' || inquiry.alone?.kind === 'awaitingMinRuntime';
  const remedies = remediesFor(pending);
  return {
    ...base,
    cause: causeOf(pending, cause),
    findings: lacks && figures.fitFailure ? findingsOf(figures.fitFailure, queue, figures) : [],
    notes: [...podNotes(figures, names), ...notesOn(pending, decisions, remedies), ...base.notes],
    remedies,
    ...(!needsEdit && forecast(model, key, names)),
  };
}

export const whyInactive = ({ scheduler }: Model, clusterQueue: string): string =>
  defined(scheduler.clusterQueueReport(clusterQueue), 'An inactive ClusterQueue has no report').active.message;

export function flavorsOf({ status }: Workload): string[] {
  return [...new Set(status?.admission?.podSetAssignments.flatMap(({ flavors = {} }) => Object.values(flavors)))];
}

function causeOf({ model, names, queue, verdict, inquiry: { alone }, ahead }: PendingWorkload, stated: Cause): Cause {
  const { reason } = stated;
  const head = verdict?.kind === 'behindHead' ? headBefore(model, ahead) : undefined;
  if (head) {
    const rule = queue.spec.queueingStrategy === 'StrictFIFO' ? `${queue.metadata.name} is StrictFIFO, so it` : 'It';
    const theirs = defined(model.scheduler.standingOf(head)?.verdict, 'A blocking head has no verdict');
    const why = describeVerdict(theirs, model.workload(head).metadata.namespace).message;
    return {
      reason,
      message: `${rule} cannot pass ${names.list([head])}, which waits${names.mayName(head) ? `: ${why}` : ''}`,
    };
  }
  // Backfill keeps its own verdict for a Workload that it has once held back.
  const truer = verdict?.kind === 'keptForReservedStart' || verdict?.kind === 'doesNotFit' ? alone : verdict;
  const wait = truer && waitOf(truer);
  if (truer && wait?.workloads.length) {
    const earliest = wait.workloads.some((key) => awaitsChecks(model.workload(key))) ? ' at the earliest' : '';
    const message = `It may preempt ${names.list(wait.workloads)} at ${timestamp(wait.until)}${earliest}, when ${wait.cause}`;
    return { reason: describeVerdict(truer).reason, message };
  }
  if (verdict?.kind === 'keptForReservedStart' && !alone)
    return { reason, message: 'It fits, but could delay the start that is reserved for an earlier job' };
  const lacksQuota = verdict?.kind === 'doesNotFit' || verdict?.kind === 'keptForReservedStart';
  return lacksQuota ? { reason: 'WaitingForQuota', message: 'It does not fit now' } : stated;
}
