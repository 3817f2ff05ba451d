import type { RunRecord } from '@sluice/history';
import { HistoryStore } from '@sluice/history/store';
import { GPU } from '../sandbox/nodes.ts';

export const PAST_DAYS = 14;
const HOUR = 3600;
const TASKS = ['evaluate', 'finetune', 'distill', 'pretrain'];

/** Gives a sandbox's history some made-up days, in which each team kept about its quota of GPUs busy. */
export async function addPastRuns(file: string, teams: readonly { name: string; gpus: number }[]): Promise<void> {
  const now = Math.floor(Date.now() / 1000);
  const upTo = (count: number): number => Math.floor(Math.random() * count);
  const runs: RunRecord[] = [];
  for (const [index, { name, gpus }] of teams.entries()) {
    const rival = teams[(index + 1) % teams.length]?.name ?? name;
    for (let held = 0; held < gpus; held += 4) {
      for (let admitted = now - PAST_DAYS * 24 * HOUR + upTo(HOUR); admitted < now - 9 * HOUR;) {
        const [job, released, fate] = [
          `${TASKS[upTo(TASKS.length)]}-p${runs.length}`,
          admitted + 600 + upTo(8 * HOUR),
          upTo(12),
        ];
        const preemptedBy = {
          namespace: rival,
          workload: `job-pretrain-r${runs.length}`,
          job: `job/pretrain-r${runs.length}`,
        };
        runs.push({
          workloadUid: `sample-${runs.length}`,
          attempt: 1,
          workload: `job-${job}`,
          job: `job/${job}`,
          kind: 'Job',
          namespace: name,
          user: `${name}-user-${1 + upTo(2)}`,
          localQueue: 'main',
          clusterQueue: name,
          priority: 0,
          labels: {},
          pods: 2,
          charges: [[held % 12 === 8 ? 'a100' : 'h100', GPU, 4]],
          changes: [],
          borrowed: fate === 0,
          submitted: admitted - upTo(HOUR),
          admitted,
          released,
          ...(fate === 0 ? { state: 'Preempted', preemptedBy } : { state: fate === 1 ? 'Failed' : 'Succeeded' }),
          estimated: false,
        });
        admitted = released + upTo(4 * HOUR);
      }
    }
  }
  await using store = await HistoryStore.open(file);
  await store.save(runs);
  await store.noteBeginning(now - PAST_DAYS * 24 * HOUR);
}
