import { Keys, defaultConfiguration, kinds, timestamp } from '@sluice/api';
import { expect, test } from 'vitest';
import { flavor, podSet, workload } from '../../../test/manifests.ts';
import { MemoryLookup } from '../../base/memory-lookup.ts';
import { reconcileProvisioning } from './reconcile.ts';

const apiVersion = 'kueue.x-k8s.io/v1beta2';
const holding = (...types) =>
  types.map((type) => ({ type, status: 'True', reason: type, message: `${type}!`, lastTransitionTime: timestamp(0) }));

/** A Workload that holds quota under the check `c`. Each step ends when there is nothing more to write. */
class Scenario {
  objects = new Map();
  writeErrors = new Map();
  writes = [];
  events = [];
  #uids = 0;
  configuration;

  constructor({
    name = 'w',
    podSets = [podSet({ cpu: 1 })],
    settings,
    check,
    before = [],
    metadata,
    featureGates,
  } = {}) {
    this.configuration = defaultConfiguration({ featureGates });
    this.name = name;
    const parameters = { apiGroup: 'kueue.x-k8s.io', kind: 'ProvisioningRequestConfig', name: 'config' };
    const spec = { controllerName: Keys.provisioningRequest, parameters };
    const podSetAssignments = podSets.map(({ name: of = 'main', count, on = 'f' }) => ({
      name: of,
      count,
      flavors: { cpu: on },
    }));
    const status = {
      conditions: holding('QuotaReserved'),
      admission: { clusterQueue: 'q', podSetAssignments },
      admissionChecks: [{ name: 'c', state: 'Pending', message: '', lastTransitionTime: timestamp(0), ...check }],
    };
    const spot = flavor('spot', { nodeLabels: { pool: 'spot' }, tolerations: [{ key: 'spot', operator: 'Exists' }] });
    for (const object of [flavor('f'), spot, ...before]) this.put(object);
    this.put({ apiVersion, kind: 'AdmissionCheck', metadata: { name: 'c' }, spec });
    this.put({ ...workload(name, 'q', podSets, { metadata }), status });
    this.configure(settings);
  }

  put({ metadata, ...object }) {
    const stored = kinds[object.kind].schema.parse({
      ...object,
      metadata: { uid: `uid-${this.#uids++}`, ...metadata },
    });
    this.objects.set(`${object.kind} ${metadata.name}`, stored);
  }

  all = (kind) => [...this.objects.values()].filter((object) => object.kind === kind);

  get check() {
    return this.objects.get(`Workload ${this.name}`).status.admissionChecks[0];
  }

  get request() {
    return this.all('ProvisioningRequest')[0];
  }

  settle() {
    this.writes = [];
    for (let round = 0; round < 10; round++) {
      const result = reconcileProvisioning(
        this.objects.get(`Workload ${this.name}`),
        ({ object }) => this.writeErrors.get(object.metadata.name),
        {
          cluster: new MemoryLookup(this.objects.values()),
          configuration: this.configuration,
          now: 0,
        },
      );
      const effects = result.effects.filter(({ object }) => !this.writeErrors.has(object.metadata.name));
      this.warnings = result.warnings.map(({ reason }) => reason);
      if (effects.length === 0) return this;
      effects.forEach((effect) => this.#write(effect));
    }
    throw new Error(`It does not come to rest: ${this.writes.join(', ')}`);
  }

  #write({ verb, object, next = object, status, events = [] }) {
    this.events.push(...events.map(({ reason }) => reason));
    if (object.kind !== 'Workload') this.writes.push(`${verb} ${object.kind}`);
    if (verb === 'delete') this.objects.delete(`${object.kind} ${object.metadata.name}`);
    else if (!status) this.put(next);
    else
      this.put({
        ...object,
        status: {
          ...object.status,
          admissionChecks: [{ ...this.check, ...JSON.parse(JSON.stringify(status.admissionChecks[0])) }],
        },
      });
  }

  configure(settings) {
    const spec = { provisioningClassName: 'atomic', ...settings };
    this.put({ apiVersion, kind: 'ProvisioningRequestConfig', metadata: { name: 'config' }, spec });
    return this.settle();
  }

  report(...types) {
    this.put({ ...this.request, status: { conditions: holding(...types) } });
    return this.settle();
  }

  patch(fields) {
    const [stored] = this.all('Workload');
    this.put({ ...stored, status: { ...stored.status, ...fields } });
    return this.settle();
  }
}

test('the templates come first, and pass to the request once it exists', () => {
  const scenario = new Scenario();
  expect(scenario.writes).toEqual(['create PodTemplate', 'create ProvisioningRequest', 'update PodTemplate']);
  expect(scenario.all('PodTemplate')[0].metadata).toMatchObject({
    name: 'ppt-w-c-1-main',
    ownerReferences: [{ name: 'w-c-1' }],
  });
});

test('a pod set with limits but no requests is provisioned by its limits, on its flavor', () => {
  const resources = { limits: { gpu: 2, cpu: 4 }, requests: { cpu: 1 } };
  const podSets = [podSet({}, { on: 'spot', pod: { containers: [{ resources }] } })];
  expect(
    new Scenario({ podSets, settings: { managedResources: ['gpu'] } }).all('PodTemplate')[0].template.spec,
  ).toEqual({
    containers: [{ resources: { ...resources, requests: { gpu: 2, cpu: 1 } } }],
    nodeSelector: { pool: 'spot' },
    tolerations: [{ key: 'spot', operator: 'Exists' }],
  });
});

const SETS = [
  podSet({ cpu: 1 }, { name: 'a', count: 1 }),
  podSet({ cpu: '1000m' }, { name: 'same', count: 2 }),
  podSet({ cpu: 1 }, { name: 'alike', count: 4, pod: { hostname: 'other' } }),
  podSet({ cpu: 1 }, { name: 'elsewhere', count: 8, on: 'spot' }),
  podSet({ cpu: 2 }, { name: 'empty', count: 0 }),
];

test.each([
  [undefined, [1, 2, 4, 8]],
  ['IdenticalPodTemplates', [3, 4, 8]],
  ['IdenticalWorkloadSchedulingRequirements', [7, 8]],
])('the merge policy %s asks for %j, and all those Pods consume the request', (podSetMergePolicy, counts) => {
  const { request, check } = new Scenario({ podSets: SETS, settings: { podSetMergePolicy } }).report('Provisioned');
  expect(request.spec.podSets.map(({ count }) => count)).toEqual(counts);
  expect(check.podSetUpdates.map(({ name }) => name)).toEqual(['a', 'same', 'alike', 'elsewhere']);
});

test.each([
  [
    ['Failed', 'Provisioned'],
    0,
    { state: 'Retry', requeueAfterSeconds: 60, message: 'Attempt 1 of 4 failed: Failed!' },
  ],
  [['Failed'], 1, { state: 'Retry', requeueAfterSeconds: 120 }],
  [['Failed'], 2, { state: 'Retry', requeueAfterSeconds: 200 }],
  [['Failed'], 3, { state: 'Rejected' }],
  [['CapacityRevoked', 'Provisioned'], 0, { state: 'Rejected' }],
  [['BookingExpired', 'Provisioned'], 0, { state: 'Retry' }],
  [['Provisioned'], 0, { state: 'Ready', message: 'Provisioned!' }],
  [['Accepted'], 0, { state: 'Pending' }],
])('%j after %i retries gives %j', (types, retryCount, expected) => {
  const scenario = new Scenario({ check: { retryCount }, settings: { retryStrategy: { backoffMaxSeconds: 200 } } });
  expect(scenario.report(...types).check).toMatchObject(expected);
});

test('creating the request and changing the state of the check each record an Event', () => {
  expect(new Scenario().report('Provisioned').events).toEqual(['ProvisioningRequestCreated', 'AdmissionCheckUpdated']);
});

test('a request whose name was cut is made once', () => {
  const scenario = new Scenario({ name: `${'w'.repeat(246)}.abc` });
  expect(scenario.writes.filter((write) => write.endsWith('Request'))).toEqual(['create ProvisioningRequest']);
  expect(scenario.request.metadata.name).toMatch(/^w{246}-[0-9a-f]{5}$/);
  expect(scenario.all('PodTemplate')[0].metadata.name).toMatch(/^ppt-w{243}-[0-9a-f]{5}$/);
  expect(scenario.report('Provisioned').check.state).toBe('Ready');
});

test.each(['Evicted', 'Finished'])('the request of a Workload that is %s is deleted', (type) => {
  const scenario = new Scenario().report('Provisioned').patch({ conditions: holding('QuotaReserved', type) });
  expect(scenario.writes).toEqual(['delete ProvisioningRequest']);
});

test("a Workload that was evicted and got quota again unseen does not start on its last reservation's booking", () => {
  const scenario = new Scenario();
  const { check } = scenario;
  const schedulingStats = { evictions: [{ reason: 'Preempted', underlyingCause: '', count: 1 }] };
  scenario.report('Provisioned').patch({ schedulingStats, admissionChecks: [check] });
  expect([scenario.check.state, scenario.request.status]).toEqual(['Pending', undefined]);
});

test("Kueue's request is adopted", () => {
  const scenario = new Scenario();
  scenario.put({ ...scenario.request, metadata: { ...scenario.request.metadata, annotations: undefined } });
  expect([scenario.report('Provisioned').writes, scenario.check.state]).toEqual([[], 'Ready']);
});

test('a changed configuration replaces a request that is pending, and only deletes one that is Ready', () => {
  const scenario = new Scenario().configure({ parameters: { zone: 'a' } });
  expect(scenario.request.spec.parameters).toEqual({ zone: 'a' });
  scenario.report('Provisioned').configure({ provisioningClassName: 'other' });
  expect([scenario.request, scenario.check.state]).toEqual([undefined, 'Ready']);
});

test('while the configuration is missing, the check is Pending and the request is kept', () => {
  const scenario = new Scenario().report('Provisioned');
  scenario.objects.delete('ProvisioningRequestConfig config');
  expect(scenario.settle().check).toMatchObject({
    state: 'Pending',
    message: expect.stringMatching(/config does not exist/),
  });
  expect([scenario.configure().writes, scenario.check.state]).toEqual([[], 'Ready']);
});

test('a template that someone else made under its name is overwritten before the request is made', () => {
  const forged = {
    apiVersion: 'v1',
    kind: 'PodTemplate',
    metadata: { name: 'ppt-w-c-1-main' },
    ...podSet({ cpu: 999 }),
  };
  const scenario = new Scenario({ before: [forged] });
  expect(scenario.writes.slice(0, 2)).toEqual(['update PodTemplate', 'create ProvisioningRequest']);
  expect(scenario.all('PodTemplate')[0].template.spec.containers[0].resources.requests).toEqual({ cpu: 1 });
});

test("another's request of the same name is neither used nor deleted", () => {
  const { request } = new Scenario().report('Provisioned');
  const scenario = new Scenario({ before: [{ ...request, metadata: { name: 'w-c-1' } }] });
  expect([scenario.writes, scenario.check]).toMatchObject([
    [],
    { state: 'Pending', message: expect.stringMatching(/belongs to/) },
  ]);
});

test("the API server's error is the check's message until a later try succeeds", () => {
  const scenario = new Scenario();
  scenario.objects.delete('ProvisioningRequest w-c-1');
  scenario.writeErrors.set('w-c-1', 'exceeded quota');
  expect(scenario.settle().check.message).toBe('Cannot create ProvisioningRequest w-c-1: exceeded quota');
  expect(scenario.warnings).toEqual(['FailedCreate']);
  scenario.writeErrors.clear();
  expect(scenario.settle().check.message).toMatch(/^Waiting for the autoscaler/);
});

test.each([
  [true, 2],
  [false, 5],
])('with the gate for elastic jobs %s, a slice that grows from 3 to 5 asks for %i', (isOn, count) => {
  const annotations = { [Keys.elasticJob]: 'true', [Keys.workloadSliceReplacementFor]: 'team/old' };
  const old = workload('old', 'q', [podSet({ cpu: 1 }, { count: 3 })]);
  const { request } = new Scenario({
    podSets: [podSet({ cpu: 1 }, { count: 5 })],
    before: [{ ...old, status: { conditions: holding('Admitted', 'Finished') } }],
    metadata: { annotations },
    featureGates: { ElasticJobsViaWorkloadSlicesForProvisioningRequests: isOn },
  });
  expect(request.spec.podSets[0].count).toBe(count);
});
