// What the autoscaler's report on a request means for the check.
import { findCondition, isTrue, type AdmissionCheckState, type PodSetUpdate } from '@sluice/api';
import type { ProvisioningRequest } from '@sluice/api';
import { backoff } from '../../base/backoff.ts';
import { unlessEmpty } from '../../base/json.ts';
import type { CheckResult } from '../workloads/check-results.ts';
import { attemptOf } from './objects.ts';
import type { RequestPodSet, Settings } from './pod-sets.ts';

const CONSUME = 'autoscaling.x-k8s.io/consume-provisioning-request';
const CLASS_NAME = 'autoscaling.x-k8s.io/provisioning-class-name';

export interface CheckContext {
  readonly check: AdmissionCheckState;
  readonly settings: Settings;
  readonly entries: readonly RequestPodSet[];
  readonly isAdmitted: boolean;
}

export const pending = (message: string): CheckResult => ({ state: 'Pending', message });

const messageOf = (request: ProvisioningRequest, type: string): string => findCondition(request, type)?.message ?? '';

/** Undefined if the check is Ready and stays so. */
export function checkResultOf(request: ProvisioningRequest, context: CheckContext): CheckResult | undefined {
  if (isTrue(request, 'Failed')) return afterFailure(messageOf(request, 'Failed'), context);
  if (isTrue(request, 'CapacityRevoked')) return { state: 'Rejected', message: messageOf(request, 'CapacityRevoked') };
  if (isTrue(request, 'BookingExpired') && !context.isAdmitted) {
    return afterFailure(messageOf(request, 'BookingExpired'), context);
  }
  if (context.check.state === 'Ready') return undefined;
  if (isTrue(request, 'Provisioned')) {
    return { state: 'Ready', message: messageOf(request, 'Provisioned'), podSetUpdates: updatesOf(request, context) };
  }
  const estimate = isTrue(request, 'Accepted') && messageOf(request, 'Provisioned');
  return pending(estimate || `Waiting for the autoscaler to fulfil ProvisioningRequest ${request.metadata.name}`);
}

function afterFailure(cause: string, { check, settings: { retryStrategy } }: CheckContext): CheckResult {
  const { backoffLimitCount, backoffBaseSeconds, backoffMaxSeconds } = retryStrategy;
  const attempt = attemptOf(check);
  const message = `Attempt ${attempt} of ${Math.max(attempt, backoffLimitCount + 1)} failed: ${cause}`;
  if (attempt > backoffLimitCount) return { state: 'Rejected', message };
  const seconds = backoff(attempt - 1, backoffBaseSeconds, backoffMaxSeconds);
  return { state: 'Retry', message, requeueAfterSeconds: Math.max(0, seconds) };
}

/** Pod sets that were merged into another get the updates too, or the autoscaler would grow the cluster for them again. */
function updatesOf({ metadata, spec, status }: ProvisioningRequest, context: CheckContext): PodSetUpdate[] {
  const { settings, entries } = context;
  const annotations = { [CONSUME]: metadata.name, [CLASS_NAME]: spec.provisioningClassName };
  const details = new Map(Object.entries(status?.provisioningClassDetails ?? {}));
  const selected = (settings.podSetUpdates?.nodeSelector ?? []).flatMap(({ key, valueFromProvisioningClassDetail }) => {
    const value = details.get(valueFromProvisioningClassDetail);
    return value === undefined ? [] : [[key, value] as const];
  });
  const nodeSelector = unlessEmpty(Object.fromEntries(selected));
  return entries.flatMap(({ podSets }) => podSets.map((name) => ({ name, annotations, nodeSelector })));
}
