import type { QueuePolicy } from '@sluice/api';
import { ascending } from '../../base/compare.ts';
import { sameJson } from '../../base/json.ts';
import { setOrDelete } from '../../base/maps.ts';
import { createdAt } from '../model/policy.ts';
import type { WorkloadInfo } from '../model/workload-info.ts';
import { pathOf, type QuotaNode } from '../quota/tree.ts';

const idOf = ({ kind, name }: { kind: string; name: string }): string => `${kind}/${name}`;

/** The QueuePolicy objects, by name and by what they target. */
export class PolicyCache {
  readonly objects = new Map<string, QueuePolicy>();
  /** When the oldest was created, or Infinity if there is none. */
  oldest = Infinity;
  #byTarget: Map<string, QueuePolicy[]> | undefined;

  /** Returns whether the settings of any queue may have changed. */
  set(name: string, policy: QueuePolicy | undefined): boolean {
    const old = this.objects.get(name);
    setOrDelete(this.objects, name, policy);
    this.#byTarget = undefined;
    if (old && policy && old.metadata.uid === policy.metadata.uid) return !sameJson(old.spec, policy.spec);
    this.oldest = Math.min(...this.objects.values().map(createdAt));
    return true;
  }

  /** Those that apply to a node: the nearest first, and of those with one target the oldest. */
  above(node: QuotaNode): QueuePolicy[] {
    if (this.objects.size === 0) return [];
    const byTarget = (this.#byTarget ??= Map.groupBy(
      [...this.objects.values()].sort(
        (a, b) => createdAt(a) - createdAt(b) || ascending(a.metadata.name, b.metadata.name),
      ),
      ({ spec }) => idOf(spec.targetRef),
    ));
    return pathOf(node).flatMap((each) => byTarget.get(idOf(each)) ?? []);
  }

  /**
   * Whether a policy could change the run's time limit later, unless it is recorded on the Workload. No policy applies
   * to a run that is older than itself, so a cluster without policies records nothing.
   */
  lacksLimitRecord({ facts: { timeLimit, recordedLimit, admittedAt = Infinity } }: WorkloadInfo): boolean {
    return (timeLimit ?? recordedLimit) === undefined && this.oldest < Infinity && admittedAt >= this.oldest;
  }
}
