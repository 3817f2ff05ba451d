import { getOrCreate } from '@sluice/core/internal';
import type { Family, Owner } from './catalog.ts';
import { SeriesSet, type Labels } from './exposition.ts';

export type Recorder = <Label extends string>(
  family: Family<Label>,
  labels: Labels<NoInfer<Label>>,
  value?: number,
) => void;

/** Whose series something counts towards. A LocalQueue is named by its key. */
export interface Owners {
  readonly clusterQueue?: string;
  readonly localQueue?: string;
  readonly cohorts?: readonly string[];
  /** The custom labels of the Workload in question. */
  readonly workload?: Labels;
}

/** The series of each queue and Cohort, and those that have no owner. */
export class Registry {
  readonly general = new SeriesSet();
  readonly byOwner: Readonly<Record<Owner, Map<string, SeriesSet>>> = {
    ClusterQueue: new Map(),
    LocalQueue: new Map(),
    Cohort: new Map(),
  };

  /** The recorder adds to a family and to its twin by LocalQueue, for each of these owners that they have. */
  recorderFor({ clusterQueue, localQueue, cohorts = [], workload }: Owners): Recorder {
    const count: Recorder = (family, labels, value) => {
      const all = family.byWorkload && workload ? { ...labels, ...workload } : labels;
      if (!family.owner) return this.general.add(family, all, value);
      const names = family.owner === 'Cohort' ? cohorts : [family.owner === 'ClusterQueue' ? clusterQueue : localQueue];
      const sets = this.byOwner[family.owner];
      for (const name of names)
        if (name !== undefined) getOrCreate(sets, name, () => new SeriesSet()).add(family, all, value);
      if (family.local) count(family.local, labels, value);
    };
    return count;
  }
}
