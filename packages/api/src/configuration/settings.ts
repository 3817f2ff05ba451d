import { z } from 'zod';
import type { LabelSelector } from '../kubernetes/selector.ts';
import { type FeatureGates, resolveGates } from './gates.ts';
import { processSettings } from './process-settings.ts';
import { queueingSettings } from './queueing-settings.ts';

export const NAMESPACE_NAME = 'kubernetes.io/metadata.name';

/** The fields of a Configuration file, each checked and defaulted on its own. */
export const Settings = z.strictObject({
  ...processSettings,
  ...queueingSettings,
  featureGates: z.record(z.string(), z.boolean()).optional(),
});
export type Settings = z.output<typeof Settings>;

/** The fields as a file has them, with durations such as `5m`. */
export type ConfigurationInput = z.input<typeof Settings>;

/** The manager's settings with every default applied. Durations are in milliseconds. */
export interface Configuration extends Settings {
  namespace: string;
  managedJobsNamespaceSelector: LabelSelector;
  leaderElection: Settings['leaderElection'] & { resourceNamespace: string };
  multiKueue: Settings['multiKueue'] & { incrementalDispatcherConfig: { stepSize: number } };
  featureGates: FeatureGates;
}

/** Applies the defaults that depend on other fields. */
export function complete(settings: Settings, ownNamespace = 'kueue-system'): Configuration {
  const { namespace = ownNamespace, leaderElection, multiKueue } = settings;
  return {
    ...settings,
    namespace,
    managedJobsNamespaceSelector: settings.managedJobsNamespaceSelector ?? {
      matchExpressions: [{ key: NAMESPACE_NAME, operator: 'NotIn', values: ['kube-system', namespace] }],
    },
    leaderElection: { ...leaderElection, resourceNamespace: leaderElection.resourceNamespace || namespace },
    multiKueue: {
      ...multiKueue,
      incrementalDispatcherConfig: { stepSize: multiKueue.incrementalDispatcherConfig?.stepSize ?? 3 },
    },
    featureGates: resolveGates(settings.featureGates ?? {}),
  };
}
