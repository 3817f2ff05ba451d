import { describeFieldError } from '@sluice/api';
import { DEVICES_UNRESOLVED } from '../../scheduler/model/charger.ts';
import type { Rule } from './rule.ts';

/** What Kueue wrote before v0.20. */
const FORMER_REASON = 'Inadmissible';

/** Shows in `Requeued` that a Workload is out of its queue for as long as its devices have no charge. */
export const syncDeviceCondition: Rule = (draft, { standing: { uncharged, reservation } }) => {
  if (draft.is('QuotaReserved') || reservation) return;
  const { status, reason } = draft.condition('Requeued') ?? {};
  const isHeld = status === 'False';
  // A hold for another cause, such as a backoff, has to run its course first.
  if (isHeld && reason !== DEVICES_UNRESOLVED && reason !== FORMER_REASON) return;
  if (uncharged) {
    draft.set('Requeued', false, DEVICES_UNRESOLVED, uncharged.refusals.map(describeFieldError).join('; '));
  } else if (isHeld) {
    draft.set('Requeued', true, 'DRAResourcesResolved', 'The charge for its devices is known');
    draft.prioritize('admit');
  }
};
