import { unlessEmpty } from '../../base/json.ts';
import type { Replanning } from '../../scheduler/topology/repair/second-pass.ts';
import type { Draft } from './draft.ts';
import { evict } from './eviction.ts';
import type { Rule } from './rule.ts';

/** Stores what the scheduler has decided about the places of a Workload that holds quota. */
export const applySecondPass: Rule = (draft, { standing: { replanning } }) => {
  reportUnschedulable(draft, replanning);
  if (!replanning || draft.is('Evicted') || !draft.is('QuotaReserved')) return;
  const { revision, eviction, setback, failedNodes } = replanning;
  const listed = draft.status.unhealthyNodes?.map(({ name }) => name) ?? [];
  if (eviction) return evict(draft, { reason: 'NodeFailures', message: eviction });
  if (revision) {
    draft.status.admission = revision;
    draft.status.unhealthyNodes = undefined;
    if (listed.length > 0)
      draft.addEvent('NodeReplaced', `Found other places for the Pods of node ${listed.join(', ')}`);
    else if (replanning.unschedulable)
      draft.addWarningEvent('NodeReplaced', `Found another node. ${replanning.unschedulable}`);
    return draft.prioritize('act');
  }
  if (setback) draft.warnWithoutWrite('SecondPassFailed', setback);
  if (!failedNodes || failedNodes.join() === listed.toSorted().join()) return;
  draft.status.unhealthyNodes = unlessEmpty(failedNodes.map((name) => ({ name })));
  draft.prioritize('act');
};

const UNSCHEDULABLE = 'PodsUnschedulable';

function reportUnschedulable(draft: Draft, replanning: Replanning | undefined): void {
  // Until its Pods have been surveyed, nothing is known.
  if (replanning && !replanning.failedNodes) return;
  const message = replanning?.unschedulable;
  if (!message) return draft.unset(UNSCHEDULABLE);
  draft.set(UNSCHEDULABLE, true, 'Unschedulable', message);
  draft.warnWithoutWrite(UNSCHEDULABLE, message);
}
