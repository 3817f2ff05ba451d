import { kinds } from '@sluice/api';
import { DeviceCharger, type DeviceObject, type Kind } from '@sluice/core/internal';
import type { Module } from '../runtime.ts';

/** Has devices charged against quota. On a cluster without the DRA API, the watches are empty. */
export const devices: Module = ({ cache, scheduling, configuration }) => {
  const charger = new DeviceCharger(configuration);
  scheduling.scheduler.chargeWith(charger);
  if (!configuration.featureGates.KueueDRAIntegration) return;
  const watched: Kind<DeviceObject>[] = [kinds.DeviceClass, kinds.ResourceClaimTemplate, kinds.ResourceSlice];
  for (const kind of watched) {
    cache.watch(kind).listen((object, old) => {
      const outdated = charger.inventory.set((object ?? old)!, object !== undefined);
      if (outdated.length > 0) scheduling.change((scheduler) => scheduler.recharge(outdated));
    });
  }
};
