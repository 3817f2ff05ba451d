import { z } from 'zod';
import { STRATEGIES } from './queueing-settings.ts';

const enable = z.boolean().optional();

/** Only the parts that differ from v1beta2. The rest is checked after the conversion. */
export const V1beta1 = z.looseObject({
  waitForPodsReady: z.looseObject({ enable }).prefault({}),
  fairSharing: z.looseObject({ enable, preemptionStrategies: z.array(z.unknown()).optional() }).prefault({}),
  integrations: z.looseObject({}).prefault({}),
});

/** The same settings as v1beta2 states them. v1beta1 switched features on with `enable`, and had other defaults. */
export function fromV1beta1(file: z.output<typeof V1beta1>): { fields: object; impliedGates: Record<string, boolean> } {
  const { queueVisibility: _queueVisibility, ...shared } = file;
  const { podOptions: _podOptions, ...integrations } = file.integrations;
  const { enable: waits, ...waiting } = file.waitForPodsReady;
  const { enable: shares, ...sharing } = file.fairSharing;
  const preemptionStrategies = sharing.preemptionStrategies?.length ? sharing.preemptionStrategies : STRATEGIES;
  return {
    fields: {
      ...shared,
      integrations,
      waitForPodsReady: waits
        ? { ...waiting, timeout: waiting.timeout ?? '5m', blockAdmission: waiting.blockAdmission ?? true }
        : { ...waiting, blockAdmission: false },
      fairSharing: shares ? { ...sharing, preemptionStrategies } : undefined,
    },
    impliedGates: waits ? {} : { DisableWaitForPodsReady: true },
  };
}
