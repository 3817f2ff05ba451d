// What a new or edited Reservation means for the jobs that run on until its window.
import { kinds, type KubeObject } from '@sluice/api';
import type { Model } from '../model/model.ts';
import { is } from '../model/state.ts';
import type { JobOutcome } from './outcomes.ts';

/** By the key of each Workload that is in the way of a next window, unless it ends early. */
export function outcomesAtWindows({ scheduler, now }: Model, settings: readonly KubeObject[]): Map<string, JobOutcome> {
  const outcomes = new Map<string, JobOutcome>();
  for (const { metadata, spec } of settings.filter(is(kinds.Reservation))) {
    const { nextWindow, inTheWay } = scheduler.reservationStatus(metadata.name, now) ?? {};
    const window = `the window of Reservation ${metadata.name} from ${nextWindow?.start}`;
    for (const key of inTheWay?.workloads ?? []) {
      if (spec.policy === 'Evict')
        outcomes.set(key, { outcome: 'evicted', message: `for ${window}, if it still runs` });
      else if (!outcomes.has(key)) outcomes.set(key, { outcome: 'inTheWay', message: `of ${window}, and runs on` });
    }
  }
  return outcomes;
}
