// Why a forecast gives no start.
import { defined, holdsQuota, isTrue, keyOf, remainingPodsOf, timestamp, type Workload } from '@sluice/api';
import { blocksNobody, describeVerdict, type Inquiry } from '@sluice/core/internal';
import type { Model } from '../model/model.ts';
import { endOfChain } from './dependencies.ts';
import type { UnknownStart } from './explanation.ts';
import { awaitedBy } from './from-status.ts';
import type { Names } from './names.ts';
import { heldByUser } from './user-limits.ts';

export const awaitsChecks = (workload: Workload): boolean =>
  holdsQuota(workload) && !isTrue(workload, 'Admitted') && !isTrue(workload, 'Evicted') && !remainingPodsOf(workload);

export function awaitingChecks(keys: readonly string[], model: Model, names: Names): UnknownStart {
  const checks = awaitedBy(keys.flatMap((key) => model.workloads.get(key) ?? []));
  const [waits, its] = keys.length > 1 ? ['wait', 'their'] : ['waits', 'its'];
  const message = `${names.list(keys)} ${waits} for ${checks}, and ${its} run begins only after that`;
  return { reason: 'AdmissionCheck', message };
}

/** Within a cohort tree the order is given. Between trees, nodes go to the one that the scheduler comes to first. */
export function raceForNodes(rivals: readonly string[], { now }: Model, names: Names): UnknownStart {
  const message = `${names.list(rivals)} share no cohort, and either may get the nodes that are freed at ${timestamp(now)}`;
  return { reason: 'RaceForNodes', message };
}

/** With `blockAdmission`, nothing starts before the Pods of all admitted Workloads are ready. */
export function unreadyPods(model: Model, names: Names): UnknownStart | undefined {
  if (!model.configuration.waitForPodsReady.blockAdmission) return undefined;
  const isUnready = (workload: Workload): boolean =>
    isTrue(workload, 'Admitted') && !isTrue(workload, 'PodsReady') && !isTrue(workload, 'Finished');
  const keys = [...model.workloads].filter(([, workload]) => isUnready(workload)).map(([key]) => key);
  const message = `no job is admitted until the Pods of ${names.list(keys)} are ready`;
  return keys.length > 0 ? { reason: 'PodsNotReady', message } : undefined;
}

/** The Workload that those behind it cannot pass. One in a backoff, or otherwise not tried, blocks no other. */
export function headBefore({ scheduler }: Model, ahead: readonly string[]): string | undefined {
  return ahead.find((key) => {
    const { requests, verdict } = scheduler.standingOf(key) ?? {};
    return requests && verdict && !blocksNobody(verdict);
  });
}

/** The Workloads that spend the budget which another waits for. */
function spendersAgainst({ alone, occupants }: Inquiry, { scheduler }: Model): string[] {
  if (alone?.kind !== 'overBudget' && alone?.kind !== 'budgetSpent') return [];
  const spends = (key: string): boolean =>
    scheduler.chargeOf(key)?.charges.some(({ flavorResource }) => flavorResource.resource === alone.resource) ?? false;
  return occupants
    .filter(({ key, clusterQueue }) => scheduler.budgetsOver(clusterQueue).includes(alone.policy) && spends(key))
    .map(({ key }) => key);
}

const TOO_FAR = { reason: 'TooFarAhead', message: 'it does not start as far ahead as the forecast looks' } as const;

/** What holds up the chain of jobs that a Workload waits for. */
function whyAwaited(model: Model, key: string, names: Names): UnknownStart {
  const { name, workload } = endOfChain(model, key);
  const because = (rest: string): UnknownStart => ({ reason: 'Dependency', message: `it depends on ${name}, ${rest}` });
  if (!workload) return because('which is in no queue');
  if (awaitsChecks(workload)) return awaitingChecks([keyOf(workload)], model, names);
  if (holdsQuota(workload)) return { ...because('which has no time limit'), reason: 'NoTimeLimit' };
  const verdict = model.scheduler.standingOf(keyOf(workload))?.verdict;
  if (verdict?.kind === 'doesNotFit' && !model.scheduler.lastingObstacleOf(keyOf(workload)))
    return because(`whose start is not known: ${whyUnknown(model, keyOf(workload), names, false).message}`);
  return because(`which waits${verdict ? `: ${describeVerdict(verdict, workload.metadata.namespace).message}` : ''}`);
}

/** `isCutShort` says that jobs with time limits still ran when the forecast stopped. */
export function whyUnknown(model: Model, key: string, names: Names, isCutShort: boolean): UnknownStart {
  const { scheduler, now } = model;
  const { verdict, queue } = defined(scheduler.standingOf(key), 'The scheduler does not know a waiting Workload');
  if (verdict?.kind === 'awaitingDependencies') return isCutShort ? TOO_FAR : whyAwaited(model, key, names);
  if (verdict?.kind === 'searchLimit')
    return { reason: 'SearchLimit', message: 'the search for its place does not get to the end' };
  const refusal = model
    .workload(key)
    .status?.admissionChecks?.find(({ state }) => state !== 'Pending' && state !== 'Ready');
  if (refusal)
    return { reason: 'AdmissionCheck', message: `the admission check ${refusal.name} says ${refusal.state}` };
  const own = isCutShort ? undefined : scheduler.inquire(key, now);
  if (!own) return TOO_FAR;

  const order = scheduler.pendingInOrder(queue.clusterQueue?.metadata.name ?? '') ?? [];
  const isKept = verdict?.kind === 'keptForReservedStart' && !own.alone;
  const head = verdict?.kind === 'behindHead' ? headBefore(model, order.slice(0, order.indexOf(key))) : undefined;
  const first = isKept && own.reservedStart?.workload !== key ? own.reservedStart?.workload : head;
  const inquiry = (first && scheduler.inquire(first, now)) || own;
  const ofUser = heldByUser(model.workload(key), own, model).keys;
  const holders = Object.groupBy(
    [...new Set([...inquiry.inTheWay, ...spendersAgainst(inquiry, model), ...ofUser])]
      .filter((each) => model.workloads.has(each))
      .sort(),
    (each) => {
      const workload = model.workload(each);
      return awaitsChecks(workload) ? 'checks' : remainingPodsOf(workload) ? 'leftOver' : 'unlimited';
    },
  );
  const { checks, leftOver, unlimited } = holders;
  const causes: (UnknownStart | undefined)[] = [
    checks && awaitingChecks(checks, model, names),
    unlimited && {
      reason: 'NoTimeLimit',
      message: `${names.list(unlimited)} ${unlimited.length > 1 ? 'have' : 'has'} no time limit`,
    },
    leftOver && { reason: 'LeftOverPods', message: `nothing ends the left-over Pods of ${names.list(leftOver)}` },
  ];
  const found = causes.filter((cause) => cause !== undefined);
  if (found[0]) return { reason: found[0].reason, message: found.map(({ message }) => message).join('; ') };
  if (first)
    return { reason: 'BehindAnother', message: `nothing that is known lets ${names.list([first])} start before it` };
  if (isKept) return { reason: 'BehindAnother', message: 'it could delay a reserved start in another ClusterQueue' };
  const lacksNodes = own.fitFailure?.obstacles.some(({ kind }) => kind === 'crowded' || kind === 'unplaceable');
  return lacksNodes ? { reason: 'Nodes', message: 'Pods that no time limit ends are on its nodes' } : TOO_FAR;
}
