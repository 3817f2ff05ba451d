import type { QueuePolicy, QueuePolicyStatus } from '@sluice/api';
import { shareOf } from '../../quota/share.ts';
import type { QuotaNode } from '../../quota/tree.ts';
import { actualUsage } from '../../quota/usage.ts';

/** Two teams with like pasts take turns, by preemption if they may. Revising shares this seldom keeps the turns long. */
const REVISIONS_PER_HALF_LIFE = 16;

interface Memory {
  readonly policy: string;
  readonly halfLife: number;
  average: number;
}

const stepOf = ({ halfLife }: Memory): number =>
  Math.max(1, Math.round(halfLife / REVISIONS_PER_HALF_LIFE / 1000)) * 1000;
const nextRevision = (memory: Memory, time: number): number => (Math.floor(time / stepOf(memory)) + 1) * stepOf(memory);
const tidy = (share: number): number => Math.round(share * 1000) / 1000;

/** The decayed average of what ClusterQueues and Cohorts have borrowed. */
export class History {
  /** When the shares in force are next revised. */
  wakeAt = Infinity;
  readonly #memories = new Map<QuotaNode, Memory>();
  #second: number | undefined;

  /** A node that is new to this scheduler goes on from what the policy's status says of it. */
  track(node: QuotaNode, setting: { readonly span: number; readonly policy: QueuePolicy } | undefined): void {
    if (!setting || !node.parent) {
      node.pastShare = 0;
      this.#memories.delete(node);
      return;
    }
    const known = this.#memories.get(node);
    const stored = setting.policy.status?.history?.find(({ kind, name }) => kind === node.kind && name === node.name);
    if (!known) node.pastShare = stored?.inForce ?? 0;
    const memory = {
      policy: setting.policy.metadata.name,
      halfLife: setting.span,
      average: (known ?? stored)?.average ?? 0,
    };
    this.#memories.set(node, memory);
    this.wakeAt = Math.min(this.wakeAt, nextRevision(memory, this.#second ?? 0));
  }

  /** Call this before usage changes. Returns the nodes whose share in force has been revised. */
  advance(now: number): QuotaNode[] {
    const second = now - (now % 1000);
    const last = this.#second ?? second;
    if (this.#second !== undefined && second <= last) return [];
    this.#second = second;
    this.wakeAt = Infinity;
    const revised: QuotaNode[] = [];
    for (const [node, memory] of this.#memories) {
      const { ratio } = shareOf(actualUsage, node);
      if (second > last) memory.average = ratio + (memory.average - ratio) * 0.5 ** ((second - last) / memory.halfLife);
      this.wakeAt = Math.min(this.wakeAt, nextRevision(memory, second));
      if (second < nextRevision(memory, last) || node.pastShare === tidy(memory.average)) continue;
      node.pastShare = tidy(memory.average);
      revised.push(node);
    }
    return revised;
  }

  statusOf(policy: string): NonNullable<QueuePolicyStatus['history']> {
    return [...this.#memories]
      .filter(([, memory]) => memory.policy === policy && tidy(memory.average) > 0)
      .map(([{ kind, name, pastShare }, { average }]) => ({ kind, name, average: tidy(average), inForce: pastShare }));
  }
}
