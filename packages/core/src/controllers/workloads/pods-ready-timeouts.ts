// A job's own timeouts for its Pods to get ready, behind the gate WorkloadLevelWaitForPodsReady.
import { Keys, type Configuration, type KubeObject } from '@sluice/api';
import { z } from 'zod';

type Timeouts = Pick<Configuration['waitForPodsReady'], 'timeout' | 'recoveryTimeout'>;

/** The annotation's value, if the gate is on. */
export function timeoutsAnnotationOf({ metadata }: KubeObject, { featureGates }: Configuration): string | undefined {
  return featureGates.WorkloadLevelWaitForPodsReady ? metadata.annotations?.[Keys.waitForPodsReady] : undefined;
}

/** The timeouts that apply to a job or Workload. With an invalid annotation, they are the Configuration's. */
export function timeoutsOf(object: KubeObject, configuration: Configuration): Timeouts & { fault?: string } {
  const { waitForPodsReady } = configuration;
  const text = timeoutsAnnotationOf(object, configuration);
  if (text === undefined) return waitForPodsReady;
  const most = Math.floor(waitForPodsReady.maxTimeoutOnWorkload / 1000);
  const seconds = z.int().min(1).max(most).optional();
  try {
    const stated = z.strictObject({ timeoutSeconds: seconds, recoveryTimeoutSeconds: seconds }).parse(JSON.parse(text));
    return {
      timeout: (stated.timeoutSeconds ?? 0) * 1000 || waitForPodsReady.timeout,
      recoveryTimeout: (stated.recoveryTimeoutSeconds ?? 0) * 1000 || waitForPodsReady.recoveryTimeout,
    };
  } catch {
    const fault = `must be a JSON object with timeoutSeconds, recoveryTimeoutSeconds or both, each from 1 to ${most}`;
    return { ...waitForPodsReady, fault };
  }
}
