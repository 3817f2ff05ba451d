import { unlessEmpty } from '../plan/json.ts';
import { evict } from './eviction.ts';
import type { Rule } from './rule.ts';

/** Stores what the scheduler has decided about the places of a Workload that holds quota. */
export const followReplanning: Rule = (draft, { standing: { replanning } }) => {
  if (!replanning || draft.is('Evicted') || !draft.is('QuotaReserved')) return;
  const { revision, eviction, setback, failedNodes } = replanning;
  const listed = draft.status.unhealthyNodes?.map(({ name }) => name) ?? [];
  if (eviction) return evict(draft, { reason: 'NodeFailures', message: eviction });
  if (revision) {
    draft.status.admission = revision;
    draft.status.unhealthyNodes = undefined;
    if (listed.length > 0)
      draft.announce('NodeReplaced', `Found other places for the Pods of node ${listed.join(', ')}`);
    return draft.hurry('act');
  }
  if (setback) draft.complain('SecondPassFailed', setback);
  if (!failedNodes || failedNodes.join() === listed.toSorted().join()) return;
  draft.status.unhealthyNodes = unlessEmpty(failedNodes.map((name) => ({ name })));
  draft.hurry('act');
};
