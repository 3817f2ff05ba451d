// Steps for scenarios about quota and a Workload's life. Most use bare Workloads, whose job controller the scenario plays.
import assert from 'node:assert/strict';
import {
  Event,
  Workload,
  clusterQueue,
  cohort,
  condition,
  flavor,
  holds,
  job,
  kueue,
  localQueue,
  podSet,
  timestamp,
  workload,
} from './objects.ts';
import { sleep } from './waiting.ts';

export const IN_USE = 'kueue.x-k8s.io/resource-in-use';
export const PRIORITY_CLASS = 'kueue.x-k8s.io/priority-class';

/** Timestamps count whole seconds, so this makes what comes next strictly younger. */
export const nextSecond = () => sleep(1100);

/** A quota with limits, for cpu of the flavor 'default'. */
export const cpu = (nominalQuota, limits) => ({ default: { cpu: { nominalQuota, ...limits } } });

/**
 * Creates Cohorts and ClusterQueues from { shortName: { quota, parent, ...spec } }, and waits until the queues are active.
 * A quota is { flavor: { resource: amount } }, a list of those (one per resource group), or a number: cpu of 'default'.
 * Each flavor gets the node label `pool: shortName` if `flavors` lists it. Each ClusterQueue gets a LocalQueue of its short name.
 * Returns the ClusterQueues and Cohorts by short name.
 */
export async function tree(t, { flavors = {}, cohorts = {}, queues }) {
  const used = new Set();
  const scope = ([name, resources]) => (used.add(name), [t.name(name), resources]);
  const groups = (quota) =>
    [typeof quota === 'number' ? cpu(quota) : quota]
      .flat()
      .map((g) => Object.fromEntries(Object.entries(g).map(scope)));
  const made = {};
  for (const [name, { quota, parent, ...spec }] of Object.entries(cohorts)) {
    made[name] = cohort(t.name(name), quota && groups(quota), { parentName: parent && t.name(parent), ...spec });
  }
  for (const [name, { quota, parent, ...spec }] of Object.entries(queues)) {
    made[name] = clusterQueue(t.name(name), groups(quota), { cohortName: parent && t.name(parent), ...spec });
  }
  const flavorOf = (name) => flavor(t.name(name), flavors[name] && { nodeLabels: { pool: name }, ...flavors[name] });
  const locals = Object.keys(queues).map((name) => localQueue(name, t.name(name)));
  await t.create(...[...used].map(flavorOf), ...Object.values(made), ...locals);
  for (const local of locals) await t.reaches(local, 'Active');
  return made;
}

/** A bare Workload with one pod set. `requests` may be a number of cpus; `pool` pins it to a flavor of `tree`. */
export function work(name, queue, requests, { pods = 1, minCount, pool, template, ...spec } = {}) {
  const options = { minCount, template: { ...(pool && { nodeSelector: { pool } }), ...template } };
  return workload(
    name,
    queue,
    [podSet('main', pods, typeof requests === 'number' ? { cpu: requests } : requests, options)],
    spec,
  );
}

export const named = (name) => ({ ...Workload, metadata: { name } });
export const container = (name, resources, rest) => ({ name, image: 'example.invalid/work:1', resources, ...rest });

/** A one-cpu Job of the scenario's WorkloadPriorityClass with that short name. */
export const classedJob = (t, name, queue, short, options) =>
  job(name, queue, { cpu: 1 }, { labels: { [PRIORITY_CLASS]: t.name(short) }, ...options });

/** Creates each object once the one before is admitted. Returns the last one's Workload. */
export async function run(t, ...objects) {
  let admitted;
  for (const object of objects) admitted = await t.admitted(await t.create(object));
  return admitted;
}

/** Creates the objects a second apart, so that the first is the oldest. */
export async function submitInOrder(t, ...objects) {
  for (const object of objects) await t.create(object).then(nextSecond);
}

/** Creates the object and waits until its Workload is refused quota for `reason`. Returns the Workload. */
export const waits = async (t, object, reason) =>
  t.workloadReaches(await t.create(object), 'QuotaReserved', 'False', reason);

/** Waits until the named fields of the object's status have these values. */
export const statusBecomes = (t, object, wanted) =>
  t.eventually(async () => {
    const { status = {} } = await t.get(object);
    assert.deepEqual(Object.fromEntries(Object.keys(wanted).map((key) => [key, status[key] ?? 0])), wanted);
  });

/** Waits until `read` gives `wanted`, and checks that it stays so. */
export async function settles(t, read, wanted, seconds = 1.5) {
  const check = async () => assert.deepEqual(await read(), wanted);
  await t.eventually(check);
  await t.consistently(check, seconds);
}

const holders = async (t) =>
  (await t.list(Workload))
    .filter((w) => holds(w, 'QuotaReserved') && !holds(w, 'Finished'))
    .map((w) => w.metadata.name)
    .sort();

/** Exactly these unfinished Workloads come to hold quota. */
export const holding = (t, ...names) => settles(t, () => holders(t), names.sort());

/** Exactly these Workloads come to be preempted, as { name: reason }. */
export const preempted = (t, wanted) =>
  settles(
    t,
    async () =>
      Object.fromEntries(
        (await t.list(Workload))
          .filter((w) => holds(w, 'Preempted'))
          .map((w) => [w.metadata.name, condition(w, 'Preempted').reason]),
      ),
    wanted,
  );

function setCondition(object, type, status, reason) {
  const others = object.status?.conditions?.filter((c) => c.type !== type) ?? [];
  object.status = {
    ...object.status,
    conditions: [...others, { type, status, reason, message: '', lastTransitionTime: timestamp() }],
  };
}

export const finish = (t, name) => t.updateStatus(named(name), (w) => setCondition(w, 'Finished', 'True', 'Succeeded'));

/** Gives a preempted Workload's quota back, as its job controller does once its Pods are gone. */
export const release = (t, name) =>
  t.updateStatus(named(name), (w) => {
    delete w.status.admission;
    setCondition(w, 'QuotaReserved', 'False', 'PendingEvaluation');
    setCondition(w, 'Admitted', 'False', 'NoReservation');
    setCondition(w, 'Requeued', 'True', 'Preempted');
  });

/** With quota for one at a time: each of these Workloads holds the quota alone, in this order, and is then finished. */
export async function takeTurns(t, ...names) {
  for (const name of names) await holding(t, name).then(() => finish(t, name));
}

/** The short name of the flavor that a resource of an admitted Workload got. */
export const flavorOf = (t, admitted, resource = 'cpu', index = 0) =>
  admitted.status.admission.podSetAssignments[index].flavors[resource].replace(t.name(''), '');
export const usageOf = (admitted, index = 0) => admitted.status.admission.podSetAssignments[index].resourceUsage;

/** Reads the object, lets `change` edit its spec, and writes it; again after a conflict. */
export const editSpec = (t, object, change) =>
  t.eventually(async () => {
    const stored = await t.get(object);
    change(stored.spec);
    return t.api.request('PUT', await t.api.pathOf(stored), stored);
  });

/** Changes the first quota entry of a ClusterQueue or Cohort. */
export const setQuota = (t, object, fields) =>
  editSpec(t, object, (spec) => Object.assign(spec.resourceGroups[0].flavors[0].resources[0], fields));

export const admissionCheck = (name) => kueue('AdmissionCheck', name, { controllerName: 'example.com/gatekeeper' });
export const activate = (t, check) =>
  t.updateStatus(check, (stored) => setCondition(stored, 'Active', 'True', 'Active'));

/** Creates active AdmissionChecks from { shortName: onFlavors }, and returns the ClusterQueue fields that demand them. */
export async function checks(t, rules) {
  for (const name of Object.keys(rules)) await activate(t, await t.create(admissionCheck(t.name(name))));
  const admissionChecks = Object.entries(rules).map(([name, on]) => ({
    name: t.name(name),
    onFlavors: on.map(t.name),
  }));
  return { admissionChecksStrategy: { admissionChecks } };
}

/** Answers a check, as its controller would, once the object's Workload holds quota. */
export async function answer(t, object, short, state, fields) {
  await t.updateStatus(await t.workloadReaches(object, 'QuotaReserved'), ({ status }) =>
    Object.assign(
      status.admissionChecks.find((c) => c.name === t.name(short)),
      { state, lastTransitionTime: timestamp(), ...fields },
    ),
  );
}

/** Waits for an event with this reason about the object, and returns it. */
export const eventOn = (t, { kind, metadata }, reason) =>
  t.eventually(async () => {
    const events = (await t.list(Event)).filter(
      (e) => e.involvedObject.kind === kind && e.involvedObject.name === metadata.name,
    );
    return (
      events.find((e) => e.reason === reason) ?? assert.fail(`no ${reason} event among ${events.map((e) => e.reason)}`)
    );
  });
