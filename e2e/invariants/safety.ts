import { type ClusterQueue, findCondition, isTrue, Keys, keyOf, type Pod, type Workload } from '@sluice/api';
import { type Change, hasEnded, isGated, isStarted, type JobKind } from '@sluice/manager/cluster';

import { hostOf, paysFor, podSetOf, podsOf, workloadsOf } from './belonging.ts';
import { policyOf, secondsIn } from './policies.ts';
import { assignmentOf, cpusOf, cpusOn, flavorOf, flavorsOf, holdersOf, limitsOf, predecessorOf } from './quota.ts';
import { type Objects, placesOf, roomIn, sum } from './quota.ts';
import { insist } from './violation.ts';

const gatesOf = ({ spec }: Pod) => spec.schedulingGates?.map(({ name }) => name) ?? [];
const becomes = (type: string, { before, after }: Change) => !isTrue(before, type) && isTrue(after, type);

/** What must hold at every commit, whatever the faults. */
export class Safety {
  /** Whether a Pod's controller has not told of it, so that no manager could know. */
  isUnreported = (_pod: Pod) => false;
  /** The Workloads that were stored only after their StatefulSet had shrunk. Like any that shrinks, it may keep its quota. */
  readonly oversized = new Set<string>();
  readonly #objects: Objects;
  readonly #kinds: readonly JobKind[];
  /** Each queue at its largest since the last rest. A manager cannot be blamed for a cut that it has not seen yet. */
  readonly #queues = new Map<string, ClusterQueue>();
  /** Each Workload before reclaimed Pods came back since the last rest. Their charge returns whatever the quota. */
  readonly #beforeReturn = new Map<string, Workload>();
  readonly #nodeCpus = new Map<string, number>();
  /** Deleting a Workload does not wait for its Pods, so a write that lifts a Pod's last gate may still be on its way. */
  readonly #deleted: Workload[] = [];
  /** A write that pins a Pod may be stored after its node was replaced. The Pod must be gone by the next rest. */
  readonly #replaced = new Set<string>();

  constructor(objects: Objects, kinds: readonly JobKind[]) {
    this.#objects = objects;
    this.#kinds = kinds;
  }

  /** The manager has now seen all that is stored. */
  noteRest(): void {
    this.#beforeReturn.clear();
    for (const queue of this.#objects.list('clusterqueues')) this.#queues.set(queue.metadata.name, queue);
  }

  check(change: Change): void {
    const { plural, before, after } = change;
    if (!after && plural === 'workloads' && !isTrue(before, 'Finished')) this.#deleted.push(before);
    if (!after) return;
    if (plural === 'clusterqueues') this.#noteQueue(after);
    if (plural === 'nodes' && after.status) this.#nodeCpus.set(keyOf(after), Number(after.status.allocatable.cpu));
    if (plural === 'workloads' && !before) this.#noteSize(after);
    if (!before) return;
    if (plural === 'workloads') this.#checkWorkload(change);
    if (plural === 'pods' && gatesOf(after).length < gatesOf(before).length) this.#checkUngating(before, after);
    const kind = this.#kinds.find(({ type }) => type.plural === plural);
    if (kind?.isSuspended?.(before) && !kind.isSuspended(after)) this.#checkStart(after, kind);
  }

  #noteQueue(queue: ClusterQueue): void {
    const size = (one: ClusterQueue) => sum(flavorsOf(one).map((flavor) => limitsOf(one, flavor).nominal));
    const known = this.#queues.get(queue.metadata.name);
    if (!known || size(queue) > size(known)) this.#queues.set(queue.metadata.name, queue);
  }

  #noteSize({ metadata, spec }: Workload): void {
    const set = this.#objects.list('statefulsets').find((one) => one.metadata.uid === metadata.labels?.[Keys.jobUid]);
    if (set?.spec.replicas < spec.podSets[0].count) this.oversized.add(metadata.uid);
  }

  #checkWorkload(change: Change<Workload>): void {
    const { before, after } = change;
    const name = keyOf(after);
    const [had, has] = [isTrue(before, 'QuotaReserved'), isTrue(after, 'QuotaReserved')];
    const flavorsIn = (workload: Workload) => workload.spec.podSets.map((one) => flavorOf(workload, one.name)).join();
    if (had && has) insist(flavorsIn(before) === flavorsIn(after), `${name} changed flavor while it held quota.`);
    if (had && has) {
      const kept = new Set(placesOf(after).map(({ node }) => node));
      for (const { node } of placesOf(before)) if (!kept.has(node)) this.#replaced.add(`${after.metadata.uid} ${node}`);
    }
    if (had && !has) {
      const running = podsOf(this.#objects, after).filter(isStarted);
      const isPaidFor = (pod: Pod) => holdersOf(this.#objects).some((holder) => paysFor(holder, pod));
      insist(
        running.every((pod) => isPaidFor(pod) || this.isUnreported(pod)),
        `${name} gave up its quota while ${running.map(keyOf).join(', ')} ran.`,
      );
    }
    if (becomes('Evicted', change)) this.#checkMinRuntime(change);
    this.#noteReturn(change);
    if (!has) return;

    const holders = holdersOf(this.#objects);
    if (!holders.includes(after)) return;
    // A slice may take over what its predecessor holds, even after the quota was cut.
    const former = had
      ? before
      : this.#objects.list<Workload>('workloads').find((one) => keyOf(one) === predecessorOf(after));
    const inherited = isTrue(former, 'QuotaReserved') ? [former] : [];
    if (inherited.length === 0 || cpusOf([this.#asJudged(after)]) > cpusOf(inherited))
      this.#checkQuota(after, inherited, holders.map(this.#asJudged));
    for (const { node, cpus } of placesOf(after)) {
      const excess = cpusOn(node, holders) - this.#nodeCpus.get(node);
      const isNew = cpus > cpusOn(node, [before]);
      insist(!isNew || excess <= 0, `The places of ${name} overfill ${node} by ${excess} CPUs.`);
    }
  }

  #noteReturn({ before, after }: Change<Workload>): void {
    const reclaimed = ({ status }: Workload) => sum(status?.reclaimablePods?.map(({ count }) => count) ?? []);
    const { uid } = after.metadata;
    if (!isTrue(after, 'QuotaReserved')) this.#beforeReturn.delete(uid);
    else if (reclaimed(after) < reclaimed(before)) this.#beforeReturn.set(uid, this.#asJudged(before));
  }

  readonly #asJudged = (workload: Workload): Workload => {
    const earlier = this.#beforeReturn.get(workload.metadata.uid);
    return earlier && cpusOf([earlier]) < cpusOf([workload]) ? earlier : workload;
  };

  #checkQuota(workload: Workload, inherited: Workload[], holders: Workload[]): void {
    const name = keyOf(workload);
    const queue = this.#queues.get(workload.status.admission.clusterQueue);
    insist(queue, `${name} was admitted to no queue.`);
    for (const flavor of flavorsOf(queue).filter((one) => cpusOf([workload], one) > cpusOf(inherited, one))) {
      const room = roomIn(queue, flavor, [...this.#queues.values()], holders);
      insist(room >= 0, `The admission of ${name} overdraws ${queue.metadata.name} or its cohort by ${-room} CPUs.`);
    }
    const controllerOf = ({ metadata }: Workload) => metadata.ownerReferences?.find((one) => one.controller)?.uid;
    const twins = holders.filter((other) => controllerOf(other) && controllerOf(other) === controllerOf(workload));
    insist(twins.length <= 1, `The job of ${name} is admitted twice.`);
  }

  #checkMinRuntime({ before, after }: Change<Workload>): void {
    const evicted = findCondition(after, 'Evicted');
    if (evicted.reason !== 'Preempted' || !isTrue(before, 'Admitted')) return;
    const limits = policyOf(this.#objects, this.#queues.get(before.status.admission.clusterQueue))?.spec.minRuntime;
    const limit = limits?.[findCondition(after, 'Preempted').reason === 'InClusterQueue' ? 'withinQueue' : 'reclaim'];
    const ranMs =
      Date.parse(evicted.lastTransitionTime) - Date.parse(findCondition(before, 'Admitted').lastTransitionTime);
    // Timestamps have whole seconds.
    insist(ranMs / 1000 + 1 >= secondsIn(limit ?? '0s'), `${keyOf(after)} was preempted after only ${ranMs} ms.`);
  }

  #checkStart(job, kind: JobKind): void {
    const name = keyOf(job);
    const admitted = workloadsOf(this.#objects, job).find((one) => isTrue(one, 'Admitted') && !isTrue(one, 'Finished'));
    insist(admitted, `${name} was started without a stored admission.`);
    const slots = kind.slots(job, new Set());
    for (const { template } of slots) {
      const [pool, flavor] = [template.spec.nodeSelector?.pool, flavorOf(admitted, podSetOf(template))];
      insist(pool && pool === flavor, `${name} was started on ${pool}, but admitted to ${flavor}.`);
    }
    const granted = sum(admitted.status.admission.podSetAssignments.map(({ count }) => count));
    const done = sum(admitted.status.reclaimablePods?.map(({ count }) => count) ?? []);
    const ungated = slots.filter(({ template }) => !gatesOf(template).includes(Keys.elasticJob));
    insist(ungated.length <= granted + done, `${name} was started with more Pods than admitted.`);
  }

  #checkUngating(before: Pod, pod: Pod): void {
    const [name, podSet] = [keyOf(pod), podSetOf(pod)];
    const excused = gatesOf(before).includes(Keys.admissionGate) ? [] : this.#deleted;
    const workloads = [...this.#objects.list<Workload>('workloads'), ...excused].filter((workload) =>
      paysFor(workload, pod),
    );
    const admitted = workloads.filter((workload) => isTrue(workload, 'Admitted'));
    insist(admitted.length > 0, `${name} was started without a stored admission.`);
    const pool = pod.spec.nodeSelector?.pool;
    insist(
      admitted.some((one) => flavorOf(one, podSet) === pool),
      `${name} was started on another flavor than admitted.`,
    );

    const lifted = gatesOf(before).filter((gate) => !gatesOf(pod).includes(gate));
    const peers = podsOf(this.#objects, admitted[0])
      .filter((peer) => podSetOf(peer) === podSet && !hasEnded(peer) && !peer.metadata.deletionTimestamp)
      .filter((peer) => !gatesOf(peer).some((gate) => lifted.includes(gate)));
    const granted = Math.max(...admitted.map((workload) => assignmentOf(workload, podSet).count));
    insist(peers.length <= granted, `With ${name}, its job runs more Pods than admitted.`);

    const node = hostOf(pod);
    if (!node || hostOf(before)) return;
    if (admitted.some(({ metadata }) => this.#replaced.has(`${metadata.uid} ${node}`))) return;
    const tenants = peers.filter((peer) => hostOf(peer) === node && !isGated(peer));
    const places = admitted.flatMap(placesOf).filter((place) => place.podSet === podSet && place.node === node);
    insist(
      places.some(({ count }) => count >= tenants.length),
      `${name} has no place on ${node}.`,
    );
  }
}
