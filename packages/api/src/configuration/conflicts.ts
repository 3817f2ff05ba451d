// The checks that look at more than one field.
import { checkSelector, type FieldErrors, repeats } from '../input/checks.ts';
import { errorIf } from '../input/field-error.ts';
import { matchesSelector } from '../kubernetes/selector.ts';
import { Keys } from '../kueue/keys.ts';
import { validateGates } from './gates.ts';
import { type Configuration, NAMESPACE_NAME, type Settings } from './settings.ts';

export function* conflicts(written: Settings, configuration: Configuration): FieldErrors {
  yield* validateGates(written.featureGates ?? {});
  yield* checkManagedNamespaces(configuration);
  yield* checkLeaderElection(configuration);
  yield* checkTls(configuration);
  yield* checkMetrics(configuration);
  yield* repeatsIn(configuration.integrations.frameworks, 'integrations.frameworks');
  yield* repeatsIn(configuration.integrations.externalFrameworks, 'integrations.externalFrameworks');
  yield* checkUnscheduledTimeout(configuration);
  yield* checkResources(configuration);
  yield* checkDeviceMappings(configuration);
  yield* checkMultiKueue(written);
}

function repeatsIn(values: readonly string[], path: string): FieldErrors {
  return repeats(values.map((value, index) => [`${path}[${index}]`, value]));
}

function repeatsOf<Field extends string>(field: Field, items: Record<Field, string>[], path: string): FieldErrors {
  return repeats(items.map((item, index) => [`${path}[${index}].${field}`, item[field]]));
}

function* checkManagedNamespaces({ managedJobsNamespaceSelector: selector, namespace }: Configuration): FieldErrors {
  const path = 'managedJobsNamespaceSelector';
  yield* checkSelector(selector, path);
  for (const name of new Set(['kube-system', namespace])) {
    yield* errorIf(
      matchesSelector(selector, { [NAMESPACE_NAME]: name }),
      path,
      `must not select the namespace ${name}`,
    );
  }
}

function* checkLeaderElection({ leaderElection }: Configuration): FieldErrors {
  const { leaderElect, leaseDuration, renewDeadline, retryPeriod } = leaderElection;
  if (!leaderElect) return;
  yield* errorIf(renewDeadline >= leaseDuration, 'leaderElection.renewDeadline', 'must be shorter than leaseDuration');
  yield* errorIf(retryPeriod >= renewDeadline, 'leaderElection.retryPeriod', 'must be shorter than renewDeadline');
}

function* checkTls({ tls }: Configuration): FieldErrors {
  if (tls.minVersion === 'VersionTLS13' && tls.cipherSuites.length > 0) {
    yield { path: 'tls.cipherSuites', message: 'cannot be chosen with VersionTLS13' };
  }
}

function* checkMetrics({ metrics: { localQueueMetrics, customLabels } }: Configuration): FieldErrors {
  yield* checkSelector(localQueueMetrics.localQueueSelector, 'metrics.localQueueMetrics.localQueueSelector');

  const path = 'metrics.customLabels';
  yield* repeatsOf('name', customLabels, path);
  if (customLabels.filter(({ sourceKind }) => sourceKind === 'Workload').length > 2) {
    yield { path, message: 'at most 2 labels can come from Workloads' };
  }
  for (const [index, { sourceKind, sourceLabelKey, sourceAnnotationKey, trackedValues }] of customLabels.entries()) {
    const at = `${path}[${index}]`;
    yield* errorIf(
      sourceLabelKey && sourceAnnotationKey,
      at,
      'cannot have both sourceLabelKey and sourceAnnotationKey',
    );
    if (sourceKind === 'Workload' && (trackedValues.length === 0 || trackedValues.length > 12)) {
      yield { path: `${at}.trackedValues`, message: 'must list 1 to 12 values for a label that comes from Workloads' };
    }
    yield* repeatsIn(trackedValues, `${at}.trackedValues`);
  }
}

function* checkUnscheduledTimeout({ waitForPodsReady, featureGates }: Configuration): FieldErrors {
  const { unscheduledTimeout, timeout } = waitForPodsReady;
  const [gate, path] = ['WaitForPodsReadyUnscheduledTimeout', 'waitForPodsReady.unscheduledTimeout'] as const;
  const isPointless = featureGates[gate] && featureGates.DisableWaitForPodsReady;
  yield* errorIf(isPointless, `featureGates.${gate}`, 'cannot be on while DisableWaitForPodsReady is on');
  if (unscheduledTimeout === undefined) return;
  yield* errorIf(!featureGates[gate], path, `needs the gate ${gate}`);
  yield* errorIf(unscheduledTimeout > timeout, path, 'must not be longer than timeout');
}

const PODS_IS_RESERVED = 'cannot be "pods", which is reserved for the count of Pods';

function* checkResources({ resources }: Configuration): FieldErrors {
  if (resources.quotaCheckStrategy === 'IgnoreUndeclared' && resources.excludeResourcePrefixes.length > 0) {
    yield { path: 'resources.quotaCheckStrategy', message: 'cannot be IgnoreUndeclared with excludeResourcePrefixes' };
  }

  const path = 'resources.transformations';
  yield* repeatsOf('input', resources.transformations, path);
  for (const [index, { input, multiplyBy, outputs }] of resources.transformations.entries()) {
    if (input === 'pods') yield { path: `${path}[${index}].input`, message: PODS_IS_RESERVED };
    if (multiplyBy === 'pods') yield { path: `${path}[${index}].multiplyBy`, message: PODS_IS_RESERVED };
    if ('pods' in outputs) yield { path: `${path}[${index}].outputs[pods]`, message: PODS_IS_RESERVED };
  }
}

function* checkDeviceMappings({ resources: { deviceClassMappings }, featureGates }: Configuration): FieldErrors {
  const path = 'resources.deviceClassMappings';
  yield* repeatsOf('name', deviceClassMappings, path);

  const counterOf = ({ sources }: (typeof deviceClassMappings)[number]): string | undefined =>
    sources[0]?.counter?.name;
  for (const [index, mapping] of deviceClassMappings.entries()) {
    const at = `${path}[${index}]`;
    if (mapping.name === 'pods') yield { path: `${at}.name`, message: PODS_IS_RESERVED };
    yield* repeatsIn(mapping.deviceClassNames, `${at}.deviceClassNames`);

    // Two mappings may share a class only if they charge different counters of its devices.
    const earlier = deviceClassMappings
      .slice(0, index)
      .filter((other) => !counterOf(other) || !counterOf(mapping) || counterOf(other) === counterOf(mapping));
    for (const [position, deviceClass] of mapping.deviceClassNames.entries()) {
      const other = earlier.find((one) => one.deviceClassNames.includes(deviceClass));
      if (other) yield { path: `${at}.deviceClassNames[${position}]`, message: `is already mapped to ${other.name}` };
    }

    if (!mapping.sources.some(({ capacity }) => capacity)) continue;
    const gate = 'KueueDRAIntegrationConsumableCapacity';
    const hasCounter = mapping.sources.some(({ counter }) => counter);
    yield* errorIf(hasCounter, `${at}.sources`, 'cannot mix counter and capacity sources');
    yield* errorIf(!featureGates[gate], `${at}.sources`, `a capacity source needs the gate ${gate}`);
  }
}

function* checkMultiKueue({ multiKueue }: Settings): FieldErrors {
  yield* repeatsOf('name', multiKueue.externalFrameworks, 'multiKueue.externalFrameworks');
  const incremental = Keys.multiKueueDispatcherIncremental;
  if (multiKueue.incrementalDispatcherConfig && multiKueue.dispatcherName !== incremental) {
    yield { path: 'multiKueue.incrementalDispatcherConfig', message: `needs dispatcherName to be ${incremental}` };
  }
  if (multiKueue.clusterProfile?.accessProviders?.length && multiKueue.clusterProfile.credentialsProviders?.length) {
    yield { path: 'multiKueue.clusterProfile.credentialsProviders', message: 'cannot be set with accessProviders' };
  }
}
