import { unlessEmpty } from '../../base/json.ts';
import type { SecondPassStatus } from '../../scheduler/topology/repair/second-pass.ts';
import type { Draft, Rule } from './draft.ts';
import { evict } from './eviction.ts';

/** Stores the result of the scheduler's second pass: a new topology assignment, the failed nodes, or an eviction. */
export const applySecondPass: Rule = (draft, { standing: { secondPass } }) => {
  reportUnschedulable(draft, secondPass);
  if (!secondPass || draft.is('Evicted') || !draft.is('QuotaReserved')) return;
  const { newAdmission, eviction, lastFailure, failedNodes } = secondPass;
  const listed = draft.status.unhealthyNodes?.map(({ name }) => name) ?? [];
  if (eviction) return evict(draft, { reason: 'NodeFailures', message: eviction });
  if (newAdmission) {
    draft.status.admission = newAdmission;
    draft.status.unhealthyNodes = undefined;
    if (listed.length > 0)
      draft.addEvent('NodeReplaced', `Found other places for the Pods of node ${listed.join(', ')}`);
    else if (secondPass.unschedulable)
      draft.addWarningEvent('NodeReplaced', `Found another node. ${secondPass.unschedulable}`);
    return draft.prioritize('act');
  }
  if (lastFailure) draft.warnWithoutWrite('SecondPassFailed', lastFailure);
  if (!failedNodes || failedNodes.join() === listed.toSorted().join()) return;
  draft.status.unhealthyNodes = unlessEmpty(failedNodes.map((name) => ({ name })));
  draft.prioritize('act');
};

const UNSCHEDULABLE = 'PodsUnschedulable';

function reportUnschedulable(draft: Draft, secondPass: SecondPassStatus | undefined): void {
  // Until its Pods have been checked, nothing is known.
  if (secondPass && !secondPass.failedNodes) return;
  const message = secondPass?.unschedulable;
  if (!message) return draft.unset(UNSCHEDULABLE);
  draft.set(UNSCHEDULABLE, true, 'Unschedulable', message);
  draft.warnWithoutWrite(UNSCHEDULABLE, message);
}
