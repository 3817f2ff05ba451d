import { describeFieldError } from '@sluice/api';
import { DEVICES_UNRESOLVED } from '../../scheduler/model/charger.ts';
import type { Rule } from './draft.ts';

/** What Kueue wrote before v0.20. */
const FORMER_REASON = 'Inadmissible';

/** Shows in `Requeued` that a Workload is out of its queue while the charge for its devices is unknown. */
export const syncDeviceCondition: Rule = (draft, { standing: { uncharged, reservation } }) => {
  if (draft.is('QuotaReserved') || reservation) return;
  const { status, reason } = draft.condition('Requeued') ?? {};
  const isHeld = status === 'False';
  // If `Requeued` is False for another reason, such as a backoff, that has to end first.
  if (isHeld && reason !== DEVICES_UNRESOLVED && reason !== FORMER_REASON) return;
  if (uncharged) {
    draft.set('Requeued', false, DEVICES_UNRESOLVED, uncharged.errors.map(describeFieldError).join('; '));
  } else if (isHeld) {
    draft.set('Requeued', true, 'DRAResourcesResolved', 'The charge for its devices is known');
    draft.prioritize('admit');
  }
};
