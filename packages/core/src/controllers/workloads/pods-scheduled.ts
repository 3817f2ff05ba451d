// `waitForPodsReady.unscheduledTimeout`: a shorter limit for Pods to get a node than to get ready.
import { reclaimedCount, type Pod, type Workload } from '@sluice/api';
import { NO_EFFECTS, type ReconcileResult } from '../../base/effects.ts';
import { hasEnded } from '../../base/pods/activity.ts';
import { countIn, type PodContext } from '../../base/pods/lookup.ts';
import { Draft } from './draft.ts';
import { WAIT_FOR_SCHEDULING, evictAsUnready, hasBeenReady, schedulingOf, setPodsReady } from './pods-ready.ts';
import { noteRemainingPods, runsLocally } from './release.ts';

const ALL_SCHEDULED = 'AllRequiredPodsScheduled';

/** The pod sets that have fewer Pods on nodes than they were admitted with, and still need. */
function shortPodSets(workload: Workload, bound: readonly Pod[]): string[] {
  const assignments = workload.status?.admission?.podSetAssignments;
  return workload.spec.podSets.flatMap(({ name, count }) => {
    const admitted = assignments?.find((assignment) => assignment.name === name)?.count ?? count;
    return countIn(name, bound) < Math.min(admitted, count - reclaimedCount(workload, name)) ? name : [];
  });
}

/** Keeps the condition `PodsScheduled`, and evicts a Workload whose Pods get no node in time. `PodsReady` must be current. */
export function trackScheduling(workload: Workload, context: PodContext): ReconcileResult {
  const { configuration, now } = context;
  const timeout = configuration.waitForPodsReady.unscheduledTimeout;
  if (!timeout) return NO_EFFECTS;
  const draft = new Draft(workload, now);
  const isEnding = !workload.spec.active || draft.is('Evicted') || draft.is('DeactivationTarget');
  const known = schedulingOf(draft);
  if (!draft.is('Admitted') || isEnding || known === ALL_SCHEDULED || !runsLocally(workload, context))
    return NO_EFFECTS;

  const live = context.pods.of(workload).filter((pod) => !hasEnded(pod) && !pod.metadata.deletionTimestamp);
  if (live.length === 0) return NO_EFFECTS;
  const { bound = [], unbound = [] } = Object.groupBy(live, ({ spec }) => (spec.nodeName ? 'bound' : 'unbound'));
  const short = shortPodSets(workload, bound);
  // A Pod that does not exist waits for no node: it may have succeeded, or be one that its operator makes later.
  const stuck = short.filter((name) => countIn(name, unbound) > 0);
  const isScheduled = (draft.is('PodsReady') ? stuck : short).length === 0;

  // The first observation of each admission gets its own time.
  if (known !== WAIT_FOR_SCHEDULING) draft.unset('PodsScheduled');
  if (isScheduled) draft.set('PodsScheduled', true, ALL_SCHEDULED, 'All Pods have got a node');
  else draft.set('PodsScheduled', false, WAIT_FOR_SCHEDULING, 'Not all Pods have a node yet');
  setPodsReady(draft, draft.is('PodsReady'));
  draft.prioritize('admit');

  if (stuck.length > 0 && !hasBeenReady(draft) && draft.hasReached(draft.since('Admitted') + timeout)) {
    const message = `Not all Pods of ${stuck.join(', ')} got a node within ${timeout / 1000}s`;
    evictAsUnready(draft, WAIT_FOR_SCHEDULING, message, configuration);
    if (draft.is('Evicted')) noteRemainingPods(draft, 'Stopping');
  }
  return { effects: draft.effects(), wakeAt: draft.wakeAt };
}
