import { type ClusterQueue, findCondition, isTrue, Keys, keyOf, type Pod, type Workload } from '@sluice/api';
import type { Change, JobKind } from '@sluice/manager/cluster';

import { checkExtension } from './extensions.ts';
import { hostOf, paysFor, podSetOf, workloadsOf } from './ownership.ts';
import { flavorOfPod, loadOn, unpaid } from './pods.ts';
import { policyOf, secondsIn } from './policies.ts';
import {
  cpusOf,
  cpusOn,
  flavorOf,
  flavorsIn,
  flavorsOf,
  reservedAmong,
  reservedOf,
  isCharged,
  limitsOf,
} from './quota.ts';
import { type Objects, placesOf, predecessorOf, availableIn, sum, type Use, usesOf } from './quota.ts';
import { checkEviction, grantedIn } from './reservations.ts';
import { type Observer, UnpreventablePods } from './unpreventable-pods.ts';
import { checkUserLimits } from './users.ts';
import { ensure } from './violation.ts';

const gatesOf = ({ spec }: Pod) => spec.schedulingGates?.map(({ name }) => name) ?? [];
const becomes = (type: string, { before, after }: Change) => !isTrue(before, type) && isTrue(after, type);

const runOf = (workload: Workload) =>
  `${workload.metadata.uid} ${findCondition(workload, 'Admitted').lastTransitionTime}`;

function phaseOf(workload?: Workload): string {
  if (!workload) return 'went';
  if (isTrue(workload, 'Finished')) return 'finished';
  return isTrue(workload, 'QuotaReserved') ? 'shrank' : 'stopped';
}

/** What must hold at every commit, whatever the faults. */
export class Safety {
  readonly #objects: Objects;
  readonly #kinds: readonly JobKind[];
  /** Each queue at its largest since the cluster last settled, since a manager may not have seen a cut in quota yet. */
  readonly #queues = new Map<string, ClusterQueue>();
  /**
   * Each Workload before reclaimed Pods were charged again, since the last settling. A count and what is reclaimed of it
   * cannot change in one write, so a job that shrinks is charged more in between. That is no admission, and starts no Pod.
   */
  readonly #beforeReturn = new Map<string, Workload>();
  readonly #nodeCpus = new Map<string, number>();
  /** Each Pod with the run that it was ungated for. */
  readonly #ungated = new Set<string>();
  readonly #now: () => number;
  #restedAt = 0;
  readonly #unpreventable: UnpreventablePods;

  constructor(objects: Objects, kinds: readonly JobKind[], observer: Observer) {
    this.#objects = objects;
    this.#kinds = kinds;
    this.#now = () => observer.now();
    this.#unpreventable = new UnpreventablePods(objects, kinds, observer);
  }

  /** The manager has now seen all that is stored. */
  noteRest(): void {
    this.#unpreventable.noteRest();
    this.#beforeReturn.clear();
    this.#restedAt = this.#now();
    for (const queue of this.#objects.list('clusterqueues')) this.#queues.set(queue.metadata.name, queue);
  }

  /** What late Pods use, for which no Workload pays. */
  unpaidUses(): Use[] {
    return this.#unpreventable.usesBeyond(reservedOf(this.#objects));
  }

  check(change: Change): void {
    const { plural, before, after } = change;
    this.#unpreventable.note(change);
    if (plural === 'workloads' && before) this.#checkRelease(change);
    if (!after) return;
    if (plural === 'clusterqueues') this.#noteQueue(after);
    if (plural === 'nodes' && after.status) this.#nodeCpus.set(keyOf(after), Number(after.status.allocatable.cpu));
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

  /** No charge falls below what its Pods can use. */
  #checkRelease({ before, after }: Change<Workload>): void {
    if (!isCharged(before) && !(after && isCharged(after))) return;
    const others = this.#objects.list<Workload>('workloads').filter((one) => one !== after);
    const [held, reserving] = [reservedAmong([...others, before]), reservedOf(this.#objects)];
    const isWhole = !after || !isCharged(after);
    const pods = this.#unpreventable.knownPods({ hasAsked: isWhole }).filter((pod) => paysFor(before, pod));
    const left = unpaid(pods, reserving);
    ensure(
      left.length <= unpaid(pods, held).length,
      `${keyOf(before)} gave up ${isWhole ? 'its' : 'some'} quota as it ${phaseOf(after)}, while ${left.map(keyOf).join(', ')} could use it.`,
    );
  }

  #checkWorkload(change: Change<Workload>): void {
    const { before, after } = change;
    const name = keyOf(after);
    const [had, has] = [isTrue(before, 'QuotaReserved'), isTrue(after, 'QuotaReserved')];
    if (had && has) ensure(flavorsIn(before) === flavorsIn(after), `${name} changed flavor while it held quota.`);
    if (becomes('Evicted', change)) this.#checkMinRuntime(change);
    if (becomes('Evicted', change)) checkEviction(this.#objects, change);
    checkExtension(this.#objects, change, this.#now());
    this.#noteReturn(change);
    if (!has) return;

    const reserving = reservedOf(this.#objects);
    if (!reserving.includes(after) || isTrue(after, 'Finished')) return;
    // A slice may take over what its predecessor holds, even after the quota was cut.
    const former = had
      ? before
      : this.#objects.list<Workload>('workloads').find((one) => keyOf(one) === predecessorOf(after));
    const inherited = isTrue(former, 'QuotaReserved') ? [former] : [];
    if (inherited.length === 0 || cpusOf([this.#asAdmitted(after)]) > cpusOf(inherited)) {
      this.#checkQuota(after, inherited, reserving);
      this.#checkUser(change);
    }
    for (const { node, cpus } of placesOf(after)) {
      if (cpus <= cpusOn(node, [before])) continue;
      const excess = loadOn(node, this.#unpreventable.knownPods(), reserving) - this.#nodeCpus.get(node);
      ensure(excess <= 0, `The topology assignment of ${name} overfills ${node} by ${excess} CPUs.`);
    }
  }

  #checkUser({ before, after }: Change<Workload>): void {
    const earlier = this.#objects.list<Workload>('workloads').map((one) => (one === after ? before : one));
    const running = reservedAmong(earlier).map(this.#asAdmitted);
    checkUserLimits(
      this.#objects,
      this.#queues.get(after.status.admission.clusterQueue),
      this.#asAdmitted(after),
      running,
    );
  }

  #noteReturn({ before, after }: Change<Workload>): void {
    const reclaimed = ({ status }: Workload) => sum(status?.reclaimablePods?.map(({ count }) => count) ?? []);
    const { uid } = after.metadata;
    if (!isCharged(before)) this.#beforeReturn.delete(uid);
    else if (reclaimed(after) < reclaimed(before)) this.#beforeReturn.set(uid, this.#asAdmitted(before));
  }

  readonly #asAdmitted = (workload: Workload): Workload => {
    const earlier = this.#beforeReturn.get(workload.metadata.uid);
    return earlier && cpusOf([earlier]) < cpusOf([workload]) ? earlier : workload;
  };

  #checkQuota(workload: Workload, inherited: Workload[], reserving: Workload[]): void {
    const name = keyOf(workload);
    const queue = this.#queues.get(workload.status.admission.clusterQueue);
    ensure(queue, `${name} was admitted to no queue.`);
    // A finished Workload starts no Pod, so its Pods count and not its charge.
    const running = reserving.filter((reserved) => !isTrue(reserved, 'Finished')).map(this.#asAdmitted);
    for (const flavor of flavorsOf(queue).filter((one) => cpusOf([workload], one) > cpusOf(inherited, one))) {
      const available = availableIn(
        queue,
        flavor,
        [...this.#queues.values()],
        this.#beyondGrant([...usesOf(running), ...this.#unpreventable.usesBeyond(running)]),
      );
      ensure(
        available >= 0,
        `The admission of ${name} overdraws ${queue.metadata.name} or its cohort by ${-available} CPUs.`,
      );
    }
    const controllerOf = ({ metadata }: Workload) => metadata.ownerReferences?.find((one) => one.controller)?.uid;
    const twins = reserving.filter((other) => controllerOf(other) && controllerOf(other) === controllerOf(workload));
    // An evicted slice is only waiting for its Pods to stop.
    ensure(
      twins.filter((one) => keyOf(one) !== predecessorOf(workload) || !isTrue(one, 'Evicted')).length <= 1,
      `The job of ${name} is admitted twice.`,
    );
  }

  /** An admission may be stored long after its window has closed, so a window counts until the cluster has settled. */
  #beyondGrant(uses: Use[]): Use[] {
    return [...uses, ...grantedIn(this.#objects, uses, this.#restedAt, this.#now())];
  }

  #checkMinRuntime({ before, after }: Change<Workload>): void {
    const evicted = findCondition(after, 'Evicted');
    // The minimum run time does not protect a finished job.
    if (evicted.reason !== 'Preempted' || !isTrue(before, 'Admitted') || isTrue(before, 'Finished')) return;
    const limits = policyOf(this.#objects, this.#queues.get(before.status.admission.clusterQueue))?.spec.minRuntime;
    const limit = limits?.[findCondition(after, 'Preempted').reason === 'InClusterQueue' ? 'withinQueue' : 'reclaim'];
    const ranMs =
      Date.parse(evicted.lastTransitionTime) - Date.parse(findCondition(before, 'Admitted').lastTransitionTime);
    // Timestamps have whole seconds.
    ensure(ranMs / 1000 + 1 >= secondsIn(limit ?? '0s'), `${keyOf(after)} was preempted after only ${ranMs} ms.`);
  }

  #checkStart(job, kind: JobKind): void {
    const name = keyOf(job);
    const admitted = workloadsOf(this.#objects, job).find((one) => isTrue(one, 'Admitted') && !isTrue(one, 'Finished'));
    ensure(admitted, `${name} was started without a stored admission.`);
    const pods = this.#unpreventable.knownPods().filter((pod) => paysFor(admitted, pod));
    const old = pods.find(({ metadata }) => !this.#ungated.has(`${metadata.uid} ${runOf(admitted)}`));
    ensure(!old, `${name} was started beside ${old && keyOf(old)} of its last run.`);
    const slots = kind.slots(job, new Set());
    for (const { template } of slots) {
      const [pool, flavor] = [template.spec.nodeSelector?.pool, flavorOf(admitted, podSetOf(template))];
      ensure(pool && pool === flavor, `${name} was started on ${pool}, but admitted to ${flavor}.`);
    }
    const granted = sum(admitted.status.admission.podSetAssignments.map(({ count }) => count));
    const done = sum(admitted.status.reclaimablePods?.map(({ count }) => count) ?? []);
    const ungated = slots.filter(({ template }) => !gatesOf(template).includes(Keys.elasticJob));
    ensure(ungated.length <= granted + done, `${name} was started with more Pods than admitted.`);
  }

  #checkUngating(before: Pod, pod: Pod): void {
    const [name, podSet] = [keyOf(pod), podSetOf(pod)];
    const admitted = this.#objects
      .list<Workload>('workloads')
      .filter((workload) => paysFor(workload, pod) && isTrue(workload, 'Admitted'));
    ensure(admitted.length > 0, `${name} was started without a stored admission.`);
    ensure(
      admitted.some((one) => flavorOf(one, podSet) === flavorOfPod(pod)),
      `${name} was started on another flavor than admitted.`,
    );

    for (const workload of admitted) this.#ungated.add(`${pod.metadata.uid} ${runOf(workload)}`);
    const peers = this.#unpreventable
      .knownPods()
      .filter((peer) => paysFor(admitted[0], peer) && podSetOf(peer) === podSet);
    if (!peers.includes(pod)) return;
    ensure(
      unpaid(peers, reservedOf(this.#objects)).length === 0,
      `With ${name}, its job runs more Pods than it pays for.`,
    );

    const reserving = reservedOf(this.#objects);
    // A Pod that starts after reclaimed quota was charged again must fit the queue's quota.
    if (unpaid(peers, reserving.map(this.#asAdmitted)).length > 0)
      this.#checkQuota(
        reserving.find((reserved) => paysFor(reserved, pod)),
        [],
        reserving,
      );

    const node = hostOf(pod);
    if (!node || hostOf(before)) return;
    const podsOnNode = peers.filter((peer) => hostOf(peer) === node);
    const places = admitted.flatMap(placesOf).filter((place) => place.podSet === podSet && place.node === node);
    ensure(
      places.some(({ count }) => count >= podsOnNode.length),
      `${name} has no place on ${node}.`,
    );
  }
}
