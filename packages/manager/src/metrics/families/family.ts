/** The kind of object that a family has series for. They get its name and custom labels, and go when it does. */
export type Owner = 'ClusterQueue' | 'LocalQueue' | 'Cohort';

export interface Family<Label extends string = string> {
  readonly name: string;
  readonly type: 'counter' | 'gauge' | 'histogram';
  readonly help: string;
  readonly owner?: Owner;
  /** Besides those that name the owner, and `replica_role`. */
  readonly labels: readonly Label[];
  readonly bounds?: readonly number[];
  /** Whether it is also split by the custom labels that come from Workloads. */
  readonly byWorkload?: boolean;
  /** The setting without which it is not served. */
  readonly needs?: string;
  /** The same by LocalQueue. */
  readonly local?: Family<Label>;
}

export const doubling = (first: number, count: number): number[] =>
  Array.from({ length: count }, (_, i) => first * 2 ** i);

type Traits = Pick<Family, 'owner' | 'bounds' | 'byWorkload' | 'needs'>;
type Extras = Traits & { local?: Traits };

function familyOf(type: Family['type']) {
  return <Label extends string = never>(
    name: string,
    labels: readonly Label[],
    help: string,
    extras: Extras = {},
  ): Family<Label> => {
    const family = { name, type, labels, help, ...extras, local: undefined };
    const local = { name: name.replace('kueue_', 'kueue_local_queue_'), owner: 'LocalQueue', ...extras.local } as const;
    return extras.local ? { ...family, local: { ...family, ...local } } : family;
  };
}
export const [counter, gauge, histogram] = [familyOf('counter'), familyOf('gauge'), familyOf('histogram')];

export const queue = { owner: 'ClusterQueue' } as const;
export const localQueue = { owner: 'LocalQueue' } as const;
export const cohort = { owner: 'Cohort' } as const;
export const bothQueues = { ...queue, local: {} };
