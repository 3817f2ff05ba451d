// A variant may preempt only once its gate is open. So a job starts on a free flavor if there is one, and preempts in one at a time.
import { Keys, holdsQuota, timestamp, type Workload } from '@sluice/api';
import { NO_EFFECTS, type ReconcileResult } from '../../base/effects.ts';
import type { Verdict } from '../../scheduler/model/waiting-reasons.ts';
import { Draft } from '../workloads/draft.ts';

/** How long a variant that may have preempted has for its admission checks, before another may preempt too. */
const TURN_MS = 5 * 60_000;

function openedAt({ status }: Workload): number | undefined {
  const gate = status?.preemptionGates?.find(({ name }) => name === Keys.concurrentAdmission);
  return gate?.position === 'Open' ? Date.parse(gate.lastTransitionTime) : undefined;
}

/** Opens the gate of the first variant that needs it, once all have been tried and those before it have found no victims. */
export function openNextGate(
  variants: readonly Workload[],
  verdictOf: (variant: Workload) => Verdict | undefined,
  now: number,
): ReconcileResult {
  const isGated = (variant: Workload): boolean => verdictOf(variant)?.kind === 'preemptionGated';
  const next = variants.find((variant) => isGated(variant) && openedAt(variant) === undefined);
  const isUndecided = (variant: Workload): boolean => {
    const kind = verdictOf(variant)?.kind;
    if (kind === undefined) return !holdsQuota(variant) && !variant.status?.requeueState?.requeueAt;
    return kind === 'awaitingVictims' || (isGated(variant) && openedAt(variant) !== undefined);
  };
  if (!next || variants.some(isUndecided)) return NO_EFFECTS;
  const turnEnds = Math.max(...variants.filter(holdsQuota).map((each) => (openedAt(each) ?? -Infinity) + TURN_MS));
  if (turnEnds > now) return { effects: [], wakeAt: turnEnds };

  const draft = new Draft(next, now);
  draft.status.preemptionGates = [
    { name: Keys.concurrentAdmission, position: 'Open', lastTransitionTime: timestamp(now) },
  ];
  draft.prioritize('admit');
  return { effects: draft.effects() };
}
