import { keyOf, kinds, type KubeObject } from '@sluice/api';
import {
  NO_EFFECTS,
  controllerOf,
  reconcileProvisioning,
  reconcileProvisioningCheck,
  type Effect,
} from '@sluice/core/internal';
import type { Module } from '../runtime.ts';

const idOf = ({ verb, object }: Effect): string => `${verb} ${object.kind} ${object.metadata.name}`;

/** Runs the admission checks that ask the cluster autoscaler for nodes, while its CRD is installed. */
export const provisioning: Module = ({ cache, reconcilers }) => {
  const workloads = cache.watch(kinds.Workload);
  const checks = cache.watch(kinds.AdmissionCheck);
  /** By Workload, and then by write. */
  const refusals = new Map<string, Map<string, string>>();
  let isInstalled = false;

  const enqueueCheck = reconcilers.add('provisioning-check', {
    reconcile(name, context) {
      const check = checks.get(name);
      return check && isInstalled ? reconcileProvisioningCheck(check, context) : NO_EFFECTS;
    },
  });
  const enqueue = reconcilers.add('provisioning', {
    exists: (key) => workloads.get(key) !== undefined,
    reconcile(key, context) {
      const workload = workloads.get(key);
      const refused = (effect: Effect): string | undefined => refusals.get(key)?.get(idOf(effect));
      const result = workload && isInstalled ? reconcileProvisioning(workload, refused, context) : NO_EFFECTS;
      if (result.effects.length === 0) refusals.delete(key);
      return result;
    },
    onRefused(key, effect, problem) {
      refusals.set(key, new Map(refusals.get(key)).set(idOf(effect), problem));
    },
  });

  function enqueueOwner(object: KubeObject | undefined): void {
    const owner = object && controllerOf(object);
    if (owner?.kind === 'Workload') enqueue(`${object?.metadata.namespace}/${owner.name}`);
  }

  function onServed(isServed: boolean): void {
    if (isServed === isInstalled) return;
    isInstalled = isServed;
    for (const check of checks.values()) enqueueCheck(keyOf(check));
    for (const workload of workloads.values()) if (workload.status?.admissionChecks) enqueue(keyOf(workload));
  }

  cache.watch(kinds.ProvisioningRequest, { onServed, isOptional: true }).listen(enqueueOwner);
  cache.watch(kinds.PodTemplate).listen(enqueueOwner);
  checks.listen((_object, _old, key) => enqueueCheck(key));
  workloads.listen((workload, old, key) => {
    if (workload?.status?.admissionChecks || old?.status?.admissionChecks) enqueue(key);
  });
};
