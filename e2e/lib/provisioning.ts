// Builders for provisioning checks, and the cluster autoscaler's part.
import { appears } from './multikueue.ts';
import { kueue } from './objects.ts';

export const ProvisioningRequest = { apiVersion: 'autoscaling.x-k8s.io/v1', kind: 'ProvisioningRequest' };
export const PodTemplate = { apiVersion: 'v1', kind: 'PodTemplate' };

export const provisioningCheck = (t) =>
  kueue('AdmissionCheck', t.name('check'), {
    controllerName: 'kueue.x-k8s.io/provisioning-request',
    parameters: { apiGroup: 'kueue.x-k8s.io', kind: 'ProvisioningRequestConfig', name: t.name('config') },
  });

/** Creates the check and its configuration, and returns the ClusterQueue fields that apply it. */
export async function checked(t, config) {
  await t.create(
    kueue('ProvisioningRequestConfig', t.name('config'), { provisioningClassName: 'atomic.example.com', ...config }),
    provisioningCheck(t),
  );
  return { admissionChecksStrategy: { admissionChecks: [{ name: t.name('check') }] } };
}

/** The queue 'main' behind a provisioning check with the given configuration. */
export async function provisionedQueue(t, config, quota = { cpu: 10 }, spec = {}) {
  return t.queue(quota, { ...(await checked(t, config)), ...spec });
}

/** Waits for the request of the given attempt, under the name that it must have. */
export async function requestOf(t, object, attempt = 1) {
  const { metadata } = await t.eventually(() => t.workloadOf(object));
  return appears(t, { ...ProvisioningRequest, metadata: { name: `${metadata.name}-${t.name('check')}-${attempt}` } });
}

/** Plays the autoscaler: sets a condition on the request. */
export const answer = (t, request, type, { status = 'True', message = type, details } = {}) =>
  t.updateStatus(request, (stored) => {
    const others = stored.status?.conditions?.filter((c) => c.type !== type) ?? [];
    const conditions = [
      ...others,
      { type, status, reason: type, message, lastTransitionTime: new Date().toISOString() },
    ];
    stored.status = { provisioningClassDetails: details, ...stored.status, conditions };
  });
