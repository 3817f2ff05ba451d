// QueuePolicy `history`: fair sharing also counts a decaying average of what a ClusterQueue or Cohort has borrowed.
import type { QueuePolicy } from '@sluice/api';
import { unlessEmpty } from '../../../base/json.ts';
import {
  nearestDuration,
  type Policy,
  type PolicyHooks,
  type PolicyHost,
  type PolicyReport,
} from '../../model/policy.ts';
import { shareOf } from '../../quota/share.ts';
import { pathOf, type QuotaNode, type Tree } from '../../quota/tree.ts';
import { actualUsage } from '../../quota/usage.ts';

/** Two teams with like pasts take turns, by preemption if they may. Revising shares this seldom keeps the turns long. */
const REVISIONS_PER_HALF_LIFE = 16;

interface Average {
  readonly policy: string;
  readonly halfLife: number;
  value: number;
}

const stepOf = ({ halfLife }: Average): number =>
  Math.max(1, Math.round(halfLife / REVISIONS_PER_HALF_LIFE / 1000)) * 1000;
const nextRevision = (average: Average, time: number): number =>
  (Math.floor(time / stepOf(average)) + 1) * stepOf(average);
const rounded = (share: number): number => Math.round(share * 1000) / 1000;

export const shareHistory: Policy = { reasons: {}, create: (host) => new ShareHistory(host) };

class ShareHistory implements PolicyHooks {
  readonly #host: PolicyHost;
  readonly #averages = new Map<QuotaNode, Average>();
  #nextRevision = Infinity;
  /** The last whole second up to which the averages count. */
  #second: number | undefined;

  constructor(host: PolicyHost) {
    this.#host = host;
  }

  wakeAt(): number {
    return this.#nextRevision;
  }

  /** A node that is new to this scheduler goes on from what the policy's status says of it. */
  onTreeRebuilt({ nodes }: Tree): void {
    for (const node of nodes) {
      const setting = nearestDuration(this.#host.policiesAbove(node), ({ history }) => history?.halfLife);
      if (!setting || !node.parent) {
        node.pastShare = 0;
        this.#averages.delete(node);
        continue;
      }
      const { metadata, status } = setting.policy;
      const known = this.#averages.get(node);
      const stored = status?.history?.find(({ kind, name }) => kind === node.kind && name === node.name);
      if (!known) node.pastShare = stored?.inForce ?? 0;
      const average = { policy: metadata.name, halfLife: setting.ms, value: known?.value ?? stored?.average ?? 0 };
      this.#averages.set(node, average);
      this.#nextRevision = Math.min(this.#nextRevision, nextRevision(average, this.#second ?? 0));
    }
  }

  onTime(now: number): void {
    const second = now - (now % 1000);
    const last = this.#second ?? second;
    if (this.#second !== undefined && second <= last) return;
    this.#second = second;
    this.#nextRevision = Infinity;
    const revised = new Set<QuotaNode>();
    for (const [node, average] of this.#averages) {
      const { ratio } = shareOf(actualUsage, node);
      if (second > last) average.value = ratio + (average.value - ratio) * 0.5 ** ((second - last) / average.halfLife);
      this.#nextRevision = Math.min(this.#nextRevision, nextRevision(average, second));
      if (second < nextRevision(average, last) || node.pastShare === rounded(average.value)) continue;
      node.pastShare = rounded(average.value);
      revised.add(node);
    }
    if (revised.size === 0) return;
    for (const queue of this.#host.queues.values())
      if (pathOf(queue.node).some((node) => revised.has(node))) this.#host.refresh(queue);
  }

  whyInactive({ spec }: QueuePolicy): { reason: string; message: string } | undefined {
    const message = 'history has no effect without fairSharing in the Configuration. The other settings apply';
    return spec.history && !this.#host.options.fairSharing ? { reason: 'FairSharingDisabled', message } : undefined;
  }

  report({ metadata }: QueuePolicy, report: PolicyReport): PolicyReport {
    const history = [...this.#averages]
      .filter(([, { policy, value }]) => policy === metadata.name && rounded(value) > 0)
      .map(([{ kind, name, pastShare }, { value }]) => ({ kind, name, average: rounded(value), inForce: pastShare }));
    return { ...report, status: { ...report.status, history: unlessEmpty(history) } };
  }
}
