import { EXTENDED, EXTENSION_ANNOTATION, askedExtensionOf, extensionOf, formatExtension } from '@sluice/api';
import { formatRecordedLimit, isTrue, timestamp, type Extension, type KubeObject, type Workload } from '@sluice/api';
import { update, warning, type Effect } from '../../base/effects.ts';
import { controllerOf, withAnnotations } from '../../base/metadata.ts';
import { deactivate } from './deactivation.ts';
import type { Draft } from './draft.ts';
import type { Rule } from './draft.ts';

/** A job is warned this long before its limit, or half way through a shorter run. */
const WARNING_MS = 10 * 60_000;

/** Stores the default limit that this run starts with, so that a later change of policy does not affect the run. */
export function recordLimit(draft: Draft, seconds = Infinity): void {
  if (seconds < Infinity) draft.set('TimeLimited', true, 'QueuePolicy', formatRecordedLimit(seconds));
  else draft.set('TimeLimited', false, 'NoDefault', 'There was no default time limit when this run started');
  draft.prioritize('admit');
}

function recordExtension(draft: Draft, extension: Extension): void {
  const { granted, obstacle } = extension;
  const [reason, message] = [obstacle?.reason ?? (granted > 0 ? 'Granted' : 'Withdrawn'), formatExtension(extension)];
  draft.set(EXTENDED, granted > 0, reason, message);
  draft[obstacle ? 'addWarningEvent' : 'addEvent'](EXTENDED, message);
  draft.prioritize('admit');
}

/** An extension ends with its run, so the request must be gone before the Workload gets quota again. */
export function dropExtension(workload: Workload): Effect[] {
  if (workload.metadata.annotations?.[EXTENSION_ANNOTATION] === undefined || isTrue(workload, 'QuotaReserved'))
    return [];
  return update(workload, withAnnotations(workload, { [EXTENSION_ANNOTATION]: undefined }));
}

/** Where its user looks for Events. */
function jobOf(workload: Workload): KubeObject {
  const { namespace, ownerReferences } = workload.metadata;
  const owner = controllerOf(workload) ?? ownerReferences?.[0];
  if (!owner) return workload;
  return { apiVersion: owner.apiVersion, kind: owner.kind, metadata: { namespace, name: owner.name, uid: owner.uid } };
}

export const enforceTimeLimit: Rule = (draft, { standing }) => {
  if (!draft.is('Admitted')) return;
  if (standing.lacksLimitRecord) recordLimit(draft, standing.timeLimitSeconds);
  if (standing.extension) recordExtension(draft, standing.extension);
  const plain = draft.workload.spec.maximumExecutionTimeSeconds ?? standing.timeLimitSeconds;
  const { asked = 0, granted = 0 } = extensionOf(draft) ?? {};
  // The scheduler is about to answer a new request.
  if (plain === undefined || asked !== askedExtensionOf(draft.workload)) return;
  const limit = plain + granted;
  const span = (limit - (draft.status.accumulatedPastExecutionTimeSeconds ?? 0)) * 1000;
  const end = draft.since('Admitted') + span;
  if (draft.hasReached(end)) {
    const message = `it ran for its maximum execution time of ${limit}s`;
    deactivate(draft, 'MaximumExecutionTimeExceeded', message);
    draft.addWarningEvent('MaximumExecutionTimeExceeded', `The Workload is deactivated: ${message}`);
  } else if (!draft.is('Evicted') && draft.hasReached(end - Math.min(WARNING_MS, span / 2))) {
    const message = `Its time limit of ${limit}s stops it at ${timestamp(end)}. An administrator can give it longer, with "sluice extend"`;
    draft.warnings.push(warning(jobOf(draft.workload), 'TimeLimitApproaching', message));
  }
};
