// The core alone, charging for devices.
import assert from 'node:assert/strict';
import { defaultConfiguration, DeviceClass, kinds, ResourceClaimTemplate, ResourceSlice } from '@sluice/api';
import { DeviceCharger, setIn, type Decision, type DeviceObject, type Scheduler } from '@sluice/core/internal';
import { milliseconds, timeOf, whole, type Benchmark } from './measure.ts';
import { GPU, node, RACK, SETTINGS } from './nodes.ts';
import { addQueue, newScheduler, NOW, workload } from './objects.ts';

const DRIVER = 'gpu.example.com';
const NODES = 1250;
const PER_NODE = 8;
const WAITING = 10_000;
const apiVersion = 'resource.k8s.io/v1';
export const DEVICE_SETTINGS = { resources: { deviceClassMappings: [{ name: 'gpus', deviceClassNames: [DRIVER] }] } };

const OWN = `device.attributes["${DRIVER}"]`;
export const SELECTORS = {
  'an attribute': `${OWN}.model == "model-1"`,
  'a capacity': `device.capacity["${DRIVER}"].memory.compareTo(quantity("40Gi")) >= 0`,
  'a version': `${OWN}.driverVersion.isGreaterThan(semver("550.0.0"))`,
  'a pattern': `${OWN}.model.matches("(?i)^MODEL-[0-3]$")`,
};
/** A selector that stays within the cost limit for each device, but exceeds the total limit. */
export const COSTLY = `[${Array.from({ length: 120 }, (_, index) => index).join()}].all(n, n != ${OWN}.index + 200)`;

const selecting = (expression: string): object => ({ selectors: [{ cel: { expression } }] });

export function deviceClass(): DeviceClass {
  const spec = selecting(`device.driver == "${DRIVER}"`);
  return DeviceClass.parse({ apiVersion, kind: 'DeviceClass', metadata: { name: DRIVER }, spec });
}

/** It has one request, for `count` devices, for each expression. */
export function claimTemplate(name: string, expressions: readonly string[], count = 1): ResourceClaimTemplate {
  const requests = expressions.map((one) => ({ exactly: { deviceClassName: DRIVER, count, ...selecting(one) } }));
  const [metadata, spec] = [{ name, namespace: 'bench' }, { spec: { devices: { requests } } }];
  return ResourceClaimTemplate.parse({ apiVersion, kind: 'ResourceClaimTemplate', metadata, spec });
}

export function slice(host: number, size = PER_NODE): ResourceSlice {
  const devices = Array.from({ length: size }, (_, index) => ({
    name: `gpu-${index}`,
    attributes: {
      model: { string: `model-${host % 10}` },
      uuid: { string: `GPU-${host}-${index}` },
      index: { int: index },
      architecture: { string: 'example' },
      driverVersion: { version: '570.86.15' },
      'resource.kubernetes.io/pcieRoot': { string: `pci0000:0${index}` },
    },
    capacity: { memory: { value: '80Gi' } },
  }));
  const spec = { driver: DRIVER, pool: { name: `node-${host}`, generation: 1, resourceSliceCount: 1 }, devices };
  return ResourceSlice.parse({ apiVersion, kind: 'ResourceSlice', metadata: { name: `node-${host}` }, spec });
}

/** A cluster of 10,000 devices, whose class has a selector of its own. */
class Site {
  readonly scheduler: Scheduler = newScheduler(DEVICE_SETTINGS);
  readonly #charger = new DeviceCharger(defaultConfiguration(DEVICE_SETTINGS));
  #workloads = 0;

  constructor() {
    this.scheduler.chargeWith(this.#charger);
    addQueue(this.scheduler, 'main', 0);
    this.put(deviceClass());
    for (let host = 0; host < NODES; host++) this.put(slice(host));
  }

  put(object: DeviceObject): void {
    this.scheduler.recharge(this.#charger.set(object, true));
  }

  /** Adds Workloads that ask for `count` such devices, and returns whether that many exist. */
  submit(expression: string, count: number, workloads = 1): boolean {
    const name = `claim-${this.#workloads}`;
    this.put(claimTemplate(name, [expression], count));
    const claims = [{ name: 'gpu', resourceClaimTemplateName: name }];
    for (let made = 0; made < workloads; made++) {
      const plain = workload(this.#workloads++, 'main', 1);
      this.scheduler.upsert(setIn(plain, ['spec', 'podSets', 0, 'template', 'spec', 'resourceClaims'], claims), NOW);
    }
    return !this.scheduler.standingOf(`bench/job-train-${this.#workloads - 1}`)!.uncharged;
  }
}

/** The longest call of `cycle`, the first in a process included, while Workloads with ten new requests come at once. */
function longestCycle(nodes: number): string {
  const settings = {
    featureGates: { KueueDRADeviceFeasibility: true },
    resources: { deviceClassMappings: [{ name: GPU, deviceClassNames: [DRIVER] }] },
  };
  const [scheduler, charger] = [newScheduler(settings), new DeviceCharger(defaultConfiguration(settings))];
  scheduler.chargeWith(charger);
  for (const object of SETTINGS) scheduler.upsert(kinds[object.kind as 'Topology'].schema.parse(object), NOW);
  charger.set(deviceClass(), true);
  for (let index = 0; index < nodes; index++) {
    scheduler.upsert(node(index), NOW);
    charger.set(setIn(slice(index), ['spec', 'nodeName'], node(index).metadata.name), true);
  }
  const constraints = [{ matchAttribute: `${DRIVER}/model` }];
  for (let model = 0; model < 10; model++) {
    const template = claimTemplate(`claim-${model}`, [`${OWN}.model != "model-${model}"`], 8);
    charger.set(setIn(template, ['spec', 'spec', 'devices', 'constraints'], constraints), true);
    const podSet = { name: 'main', count: 16, topologyRequest: { required: RACK } };
    const resourceClaims = [{ name: 'gpu', resourceClaimTemplateName: `claim-${model}` }];
    const podSets = [{ ...podSet, template: { spec: { containers: [{ name: 'main' }], resourceClaims } } }];
    scheduler.upsert(setIn(workload(model, 'gpu', 1), ['spec', 'podSets'], podSets), NOW);
  }
  let [longest, admitted] = [0, 0];
  for (let decisions: Decision[] | undefined = []; decisions; admitted += decisions?.length ?? 0)
    longest = Math.max(
      longest,
      timeOf(() => (decisions = scheduler.cycle(NOW))),
    );
  assert.equal(admitted, 10);
  return milliseconds(longest);
}

function run(): Record<string, string> {
  const site = new Site();
  const figures: Record<string, string> = {};
  for (const [name, expression] of Object.entries(SELECTORS)) {
    // Spaces make it a new selector each time. The first run also pays for compiling Sluice itself.
    const times = [0, 1, 2, 3, 4].map((spaces) =>
      timeOf(() => assert(site.submit(expression + ' '.repeat(spaces), 1))),
    );
    const first = times[0]!;
    figures[`selector with ${name}`] =
      `${milliseconds(times.sort((a, b) => a - b)[2]!)} (first: ${milliseconds(first)})`;
  }
  figures['costly selector, until refused'] = milliseconds(timeOf(() => assert(!site.submit(COSTLY, 1))));

  const busy = new Site();
  for (let model = 0; model < 10; model++) assert(!busy.submit(`${OWN}.model == "model-${model}"`, 2000, WAITING / 10));
  busy.scheduler.takeChanges();
  let concerned = 0;
  const time = timeOf(() => {
    busy.put(slice(0, PER_NODE - 1));
    concerned = busy.scheduler.takeChanges().workloads.size;
  });
  return {
    ...figures,
    'one slice changes': `${milliseconds(time)}, for ${whole(concerned)} of ${whole(WAITING)} Workloads`,
  };
}

export const deviceBenchmarks: readonly Benchmark[] = [
  { name: 'devices', about: `selectors over ${whole(NODES * PER_NODE)} devices; the median of five`, run },
  {
    name: 'device-placement',
    about: 'ten new requests with constraints, on 5,000 nodes of 8 devices',
    run: () => ({ 'longest cycle': longestCycle(5000) }),
  },
];
