// Manifests of Dynamic Resource Allocation, and a cluster that charges for them.
import { defaultConfiguration, kinds } from '@sluice/api';
import { DeviceCharger } from '../src/internal.ts';
import { Cluster } from './cluster.ts';

export const DRIVER = 'gpu.example.com';

const resource = (kind, name, spec) => ({ apiVersion: 'resource.k8s.io/v1', kind, metadata: { name }, spec });
export const selecting = (...expressions) => ({
  selectors: expressions.map((expression) => ({ cel: { expression } })),
});
export const isModel = (model) => `device.attributes["${DRIVER}"].model == "${model}"`;

export const deviceClass = (name, spec = {}) => resource('DeviceClass', name, spec);
export const exactly = (deviceClassName, count, rest) => ({ exactly: { deviceClassName, count, ...rest } });
export const claimTemplate = (name, ...requests) =>
  resource('ResourceClaimTemplate', name, { spec: { devices: { requests } } });

export const device = (model, rest) => ({ name: model, attributes: { model: { string: model } }, ...rest });

/** A device is a model name, or the whole of it. */
export const slice = (name, devices, pool, driver = DRIVER) =>
  resource('ResourceSlice', name, {
    driver,
    pool: { name, generation: 1, resourceSliceCount: 1, ...pool },
    devices: devices.map((each) => (typeof each === 'string' ? device(each) : each)),
  });

export class DeviceCluster extends Cluster {
  /** The templates of the Pods that the charger has been asked about. */
  charged = new Set();

  constructor(config, ...manifests) {
    super(config);
    this.charger = new DeviceCharger(defaultConfiguration(config));
    const charge = this.charger.charge.bind(this.charger);
    this.charger.charge = (pods, namespace) => {
      this.charged.add(pods[0].spec.resourceClaims?.[0].resourceClaimTemplateName);
      return charge(pods, namespace);
    };
    this.scheduler.chargeWith(this.charger);
    this.apply(...manifests);
  }

  store(object) {
    if (!isDeviceKind(object.kind)) return super.store(object);
    this.objects.set(`${object.kind} ${this.keyOf(object.metadata.name, object.kind)}`, object);
    this.scheduler.recharge(this.charger.set(object, true));
  }

  delete(name, kind = 'Workload') {
    if (isDeviceKind(kind)) this.scheduler.recharge(this.charger.set(this.get(name, kind), false));
    return super.delete(name, kind);
  }

  chargeOf(name) {
    return this.get(name).status?.admission?.podSetAssignments[0].resourceUsage;
  }
}

const isDeviceKind = (kind) => kinds[kind].feeds === 'devices';
