import { kinds, PODS_NOT_ENDED } from '@sluice/api';
import type { Configuration, Kind, KubeObject, Node, Pod } from '@sluice/api';
import {
  Scheduler,
  schedulerOptions,
  setOrDelete,
  trimNode,
  trimPod,
  type SchedulerInput,
} from '@sluice/core/internal';
import type { Client, Log } from '@sluice/kube';
import type { Rows, TableName } from '../protocol.ts';
import { clusterQueueRow, cohortRow, flavorRow, localQueueRow, policyRow } from '../rows/queues.ts';
import { reservationRow } from '../rows/reservations.ts';
import { workloadRow } from '../rows/workloads.ts';
import { Histories } from './histories.ts';
import { Table, type TableOptions } from './table.ts';

/** A kind that the page lists. Its rows are kept as JSON, ready to send. */
export interface ListedKind {
  readonly table: Table;
  readonly rows: Map<string, string>;
}

/** The dashboard's copy of the cluster. It writes nothing. */
export class Mirror {
  readonly listed: Readonly<Record<TableName, ListedKind>>;
  readonly histories = new Histories();
  /** Never runs a cycle. It orders the pending Workloads, and knows the room on nodes. */
  readonly scheduler: Scheduler;
  readonly listeners = new Set<(table: TableName, key: string) => void>();
  readonly pods: Table<Pod>;
  readonly #nodes: Table<Node>;
  /** These change what a Pod takes of its node. */
  readonly #podDefaults: readonly Pick<Table, 'load'>[];
  readonly #tables: Pick<Table, 'isListed' | 'failure' | 'close'>[] = [];
  readonly #client: Client;
  readonly #log: Log;

  constructor(client: Client, configuration: Configuration, log: Log) {
    this.#client = client;
    this.#log = log;
    this.scheduler = new Scheduler(schedulerOptions(configuration));
    this.listed = {
      clusterqueues: this.#list('clusterqueues', kinds.ClusterQueue, clusterQueueRow),
      cohorts: this.#list('cohorts', kinds.Cohort, cohortRow),
      localqueues: this.#list('localqueues', kinds.LocalQueue, localQueueRow),
      resourceflavors: this.#list('resourceflavors', kinds.ResourceFlavor, flavorRow),
      topologies: this.#list('topologies', kinds.Topology, ({ metadata: { name } }) => ({ name })),
      queuepolicies: this.#list('queuepolicies', kinds.QueuePolicy, policyRow),
      reservations: this.#list('reservations', kinds.Reservation, reservationRow),
      workloads: this.#list('workloads', kinds.Workload, workloadRow),
    };
    this.#nodes = this.#table(kinds.Node, { trim: trimNode });
    this.pods = this.#table(kinds.Pod, { trim: trimPod, fieldSelector: PODS_NOT_ENDED });
    this.#podDefaults = [this.#table(kinds.LimitRange), this.#table(kinds.RuntimeClass)];
  }

  /** Whether a table was complete, and can no longer be followed. It keeps what it had. */
  get isOutdated(): boolean {
    return this.#tables.some(({ isListed, failure }) => isListed && failure !== undefined);
  }

  /** Nodes and Pods are many, so they are watched only once something needs them. */
  start(): void {
    for (const { table } of Object.values(this.listed)) void table.load();
  }

  /** Resolves when the scheduler knows the room on nodes. */
  async loadNodes(): Promise<void> {
    // Not awaited: a kubeconfig that may not watch these still gets a map.
    for (const table of this.#podDefaults) void table.load();
    const listed = Object.values(this.listed).map(({ table }) => table.load());
    await Promise.all([this.#nodes.load(), this.pods.load(), ...listed]);
  }

  stop(): void {
    for (const table of this.#tables) table.close();
  }

  #table<T extends KubeObject>(kind: Kind<T>, options?: TableOptions<T>): Table<T> {
    const table = new Table(kind, this.#client, this.#log, options);
    this.#tables.push(table);
    table.listen((object, old) => {
      this.scheduler[object ? 'upsert' : 'remove']((object ?? old) as KubeObject as SchedulerInput, Date.now());
      this.scheduler.takeChanges();
    });
    return table;
  }

  #list<Name extends TableName, T extends KubeObject>(
    name: Name,
    kind: Kind<T>,
    rowOf: (object: T) => Rows[Name],
  ): ListedKind {
    const rows = new Map<string, string>();
    const table = this.#table(kind);
    table.listen((object, _old, key) => {
      const row = object && rowOf(object);
      const json = row && JSON.stringify(row);
      if (json === rows.get(key)) return;
      setOrDelete(rows, key, json);
      this.histories.record(name, key, row, Date.now());
      for (const listener of this.listeners) listener(name, key);
    });
    return { table: table as unknown as Table, rows };
  }
}
