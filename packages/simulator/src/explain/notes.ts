// What else bears on a waiting Workload, beside its cause.
import { keyOf, timestamp } from '@sluice/api';
import { describeHeldForPods, remedyFor, toHours, type Decision, type Inquiry } from '@sluice/core/internal';
import type { PendingWorkload } from './candidates.ts';
import { durationText, type Remedy } from './explanation.ts';
import { listed, type Names } from './names.ts';
import { openWindowsOver } from './reservations.ts';
import { userNotes } from './user-limits.ts';

const LEFT_OVER = 'Left-over Pods stay until they are deleted or preempted. "sluice doctor" names them';
const SEARCH_LIMIT =
  'It may be that it could start. It holds up no other job, and is tried again as quota is freed. Fewer pod sets or flavors shorten the search';

export function podNotes({ heldForPods }: Inquiry, names: Names): string[] {
  if (!heldForPods) return [];
  const held = describeHeldForPods(heldForPods, (keys) => names.list(keys));
  return [held, ...(heldForPods.leftOver.length > 0 ? [LEFT_OVER] : [])];
}

/** `decisions` are those that the scheduler is about to take. */
export function notesOn(
  pending: PendingWorkload,
  decisions: readonly Decision[],
  remedies: readonly Remedy[],
): string[] {
  const { names, verdict, inquiry } = pending;
  const { alone, inTheWay, pastShares } = inquiry;
  const notes: string[] = [];
  const first = decisions.flatMap(({ kind, workload }) =>
    kind === 'reserve' && inTheWay.has(workload) ? workload : [],
  );
  if (first.length > 0)
    notes.push(`Quota that is free, or about to be, goes to ${names.list([...new Set(first)])} first`);
  if (verdict?.kind === 'searchLimit') notes.push(SEARCH_LIMIT);
  if (alone?.kind === 'doesNotFit') notes.push(...openWindowsOver(pending), ...preemptionNotes(pending, remedies));
  if (alone?.kind === 'overBudget') {
    const [needed, left] = [alone.needed, alone.left].map((each) =>
      Number(Number(toHours(alone.resource, each)).toFixed(3)),
    );
    notes.push(`It may spend ${needed} ${alone.resource}-hours in this period, and running jobs leave ${left}`);
  }
  notes.push(...userNotes(pending), ...timeNotes(pending));
  for (const { kind, name, share } of pastShares) {
    const part = `${Math.ceil(share / 10)}% of what could be lent`;
    notes.push(
      `${kind} ${name} has lately borrowed ${part}, which fair sharing counts against it when it borrows again`,
    );
  }
  return notes;
}

function timeNotes({ names, workload, inquiry: { reservedStart, timeLimit } }: PendingWorkload): string[] {
  if (reservedStart && reservedStart.time > -Infinity) {
    const { workload: first, time } = reservedStart;
    const when = time < Infinity ? `for ${timestamp(time)}` : 'for when jobs without a time limit end';
    const own = timeLimit ? `this job may run for ${durationText(timeLimit / 1000)}` : 'this job has no time limit';
    return first === keyOf(workload)
      ? [`Backfill has reserved its start ${when}`]
      : [`Backfill has reserved the start of ${names.list([first])} ${when}, and ${own}`];
  }
  return timeLimit && !workload.spec.maximumExecutionTimeSeconds
    ? [`It has no time limit of its own, so a QueuePolicy gives it ${durationText(timeLimit / 1000)}`]
    : [];
}

/** Why a Workload that lacks only what others hold does not preempt them. */
function preemptionNotes({ queue, inquiry }: PendingWorkload, remedies: readonly Remedy[]): string[] {
  const { occupants, inTheWay, priority, fitFailure } = inquiry;
  if (inTheWay.size === 0) return [];
  const { name } = queue.metadata;
  const { withinClusterQueue, reclaimWithinCohort } = queue.spec.preemption;
  const barring = remedies.flatMap((remedy) => (remedy.kind === 'preemption' ? Object.keys(remedy.settings) : []));
  if (barring.length > 0)
    return [`Preemption is barred by ${listed(barring.map((path) => `preemption.${path}`))} of ClusterQueue ${name}`];

  const inTree = occupants.filter(({ key }) => inTheWay.has(key));
  const own = inTree.filter(({ clusterQueue }) => clusterQueue === name);
  const borrowers = inTree.filter(({ clusterQueue, borrows }) => clusterQueue !== name && borrows);
  const isLower = (group: typeof inTree): boolean => group.some((each) => each.isOver || each.priority < priority);
  const notLower = ({ length }: typeof inTree, where: string): string =>
    `${length === 1 ? `the Workload ${where} has` : `the ${length} Workloads ${where} have`} equal or higher priority`;
  const flavors = fitFailure?.obstacles.flatMap((each) =>
    remedyFor(each) === 'releaseQuota' && 'flavor' in each ? each.flavor : [],
  );

  const ofOwn = (): string => {
    if (withinClusterQueue === 'Never')
      return `${name} does not preempt its own Workloads (preemption.withinClusterQueue is Never)`;
    return isLower(own)
      ? 'those that it may preempt would not free enough'
      : notLower(own, `on ${listed([...new Set(flavors)])}`);
  };
  const ofBorrowers = (): string => {
    if (reclaimWithinCohort === 'Never')
      return `${name} does not preempt in other ClusterQueues (preemption.reclaimWithinCohort is Never)`;
    if (reclaimWithinCohort === 'LowerPriority' && !isLower(borrowers))
      return notLower(borrowers, 'of borrowing queues');
    return 'what it may take back from borrowing queues is not enough';
  };
  const causes = [
    own.length > 0 && ofOwn(),
    borrowers.length > 0 && ofBorrowers(),
    own.length + borrowers.length < inTree.length && 'other ClusterQueues keep what is within their own quota',
    inTree.length < inTheWay.size && 'jobs outside its cohort are on its nodes',
  ];
  return [`Preemption cannot help: ${causes.filter(Boolean).join('; ')}`];
}
