// Dependencies, judged by what the jobs really did.
import { isDeepStrictEqual } from 'node:util';

import { dependenciesOf, dependencyRecordOf, findCondition, isMet, isTrue, Keys, keyOf } from '@sluice/api';
import type { Workload } from '@sluice/api';
import type { Change, JobKind } from '@sluice/manager/cluster';

import { isCharged, type Objects } from './quota.ts';
import { ensure } from './violation.ts';

const nameOf = ({ kind, metadata }) => `${kind.toLowerCase()}/${metadata.name}`;
const hasSucceeded = (job) => isTrue(job, 'Complete') || job.status?.outcome === 'succeeded';

interface Fate {
  name: string;
  hasSucceeded?: boolean;
  /** It finished or went, or the manager stopped it for good. */
  hasEnded?: boolean;
}

export class Dependencies {
  readonly #objects: Objects;
  readonly #kinds: readonly JobKind[];
  /** By the UID of each job that there has been. */
  readonly #fates = new Map<string, Fate>();
  /** `UID name` for each dependency that a job's Workload has shown as met. */
  readonly #met = new Set<string>();
  /** `UID name` for each dependency that was recorded as running when its success was stored. */
  readonly #owed = new Set<string>();

  constructor(objects: Objects, kinds: readonly JobKind[]) {
    this.#objects = objects;
    this.#kinds = kinds;
  }

  check({ plural, before, after }: Change): void {
    const kind = this.#kinds.find(({ type }) => type.plural === plural);
    if (kind) {
      const job = after ?? before;
      const fate = this.#fates.get(job.metadata.uid) ?? { name: nameOf(job) };
      fate.hasSucceeded ||= hasSucceeded(job);
      fate.hasEnded ||= !after || !!job.metadata.deletionTimestamp || kind.hasFinished?.(job);
      this.#fates.set(job.metadata.uid, fate);
    }
    if (plural === 'workloads' && after) this.#checkWorkload(before, after);
  }

  #checkWorkload(before: Workload | undefined, workload: Workload): void {
    const jobUid = workload.metadata.labels?.[Keys.jobUid];
    const fate = this.#fates.get(jobUid);
    if (fate && !workload.spec.active && !isCharged(workload)) fate.hasEnded = true;
    if (findCondition(workload, 'Finished')?.reason === 'Succeeded' && !isTrue(before, 'Finished'))
      this.#noteSuccess(jobUid);

    const all = dependenciesOf(workload);
    // The Workloads of a Deployment's Pods get their copies one by one, so a write that changes none takes nothing back.
    const isAsBefore = before && isDeepStrictEqual(dependenciesOf(before), all);
    for (const dependency of all) {
      const id = `${jobUid ?? workload.metadata.uid} ${dependency.name}`;
      if (isMet(dependency)) this.#met.add(id);
      else if (!isAsBefore)
        ensure(!this.#met.has(id), `${keyOf(workload)} waits again for ${dependency.name}, which was met.`);
    }
    if (isTrue(before, 'QuotaReserved') || !isTrue(workload, 'QuotaReserved')) return;
    const job = this.#jobs().find(({ metadata }) => metadata.uid === jobUid);
    for (const { name, mustSucceed } of job ? dependenciesOf(job) : all) {
      const awaited = this.#fates.get(all.find((each) => each.name === name)?.seen?.uid);
      const isOver = awaited?.name === name && (mustSucceed ? awaited.hasSucceeded : awaited.hasEnded);
      ensure(isOver, `${keyOf(workload)} got quota before ${name} had ${mustSucceed ? 'succeeded' : 'ended'}.`);
    }
  }

  #noteSuccess(uid: string): void {
    for (const dependent of [...this.#jobs(), ...this.#objects.list('workloads')]) {
      for (const { name, seen } of dependenciesOf(dependent))
        if (seen && seen.uid === uid && !seen.end) this.#owed.add(`${dependencyRecordOf(dependent).of} ${name}`);
    }
  }

  #jobs() {
    return this.#kinds.flatMap(({ type }) => this.#objects.list(type.plural));
  }

  /** No Workload waits for a job that has ended as it asks, or has lost a success that the manager stored. */
  checkRest(): void {
    const [jobs, workloads] = [this.#jobs(), this.#objects.list<Workload>('workloads')];
    for (const workload of workloads.filter((one) => !isTrue(one, 'Finished') && one.metadata.ownerReferences)) {
      const owner = dependencyRecordOf(workload)?.of;
      // A Pod that its Deployment has left behind hears of nothing more.
      const isFollowed = [workload, ...jobs].some(({ metadata }) => metadata.uid === (owner ?? metadata.uid));
      for (const { name, seen } of isFollowed ? dependenciesOf(workload).filter((one) => !isMet(one)) : []) {
        const waits = `${keyOf(workload)} waits for ${name}`;
        ensure(!this.#owed.has(`${owner} ${name}`), `${waits}, whose success is lost.`);
        if (seen?.end) continue;
        const job = jobs.find((one) => nameOf(one) === name && !one.metadata.deletionTimestamp);
        if (!seen) ensure(!job, `${waits}, and has not seen that it exists.`);
        const isBusy = (one: Workload) =>
          one.metadata.labels?.[Keys.jobUid] === seen?.uid && (isCharged(one) || !isTrue(one, 'Finished'));
        const isOver = job?.metadata.uid === seen?.uid ? job && hasSucceeded(job) : !workloads.some(isBusy);
        const isLeaving = jobs.some(({ metadata }) => metadata.uid === seen?.uid && metadata.deletionTimestamp);
        ensure(!seen || !isOver || isLeaving, `${waits}, which has ended.`);
      }
    }
  }
}
