import { keyOf, kinds } from '@sluice/api';
import type { Runtime } from '../runtime.ts';
import { own } from './catalog.ts';
import { labelText, type Page } from './exposition.ts';
import { unitsOf } from './queue-gauges.ts';

/** What one LocalQueue holds of one flavor and resource, and has held. */
interface Meter {
  readonly clusterQueue: string;
  readonly namespace: string;
  readonly resource: string;
  /** Exact, so that it returns to zero. */
  held: bigint;
  seconds: number;
  readAt: number;
}

/** Adds up held quota over time. It follows every change, so a job that ends between two scrapes is charged in full. */
export class Chargeback {
  readonly #runtime: Pick<Runtime, 'cache' | 'scheduling' | 'supervisor'>;
  /** By their labels. */
  readonly #meters = new Map<string, Meter>();
  readonly #charged = new Map<string, { charges: unknown; parts: [Meter, bigint][] }>();

  constructor(runtime: Pick<Runtime, 'cache' | 'scheduling' | 'supervisor'>) {
    this.#runtime = runtime;
    for (const workload of runtime.cache.watch(kinds.Workload).values()) this.#follow(keyOf(workload));
    runtime.scheduling.listen(({ workloads }) => workloads.forEach((key) => this.#follow(key)));
    runtime.supervisor.observe({ onRebuilt: () => [...this.#charged.keys()].forEach((key) => this.#follow(key)) });
  }

  writeTo(page: Page): void {
    const { cache, scheduling } = this.#runtime;
    if (!scheduling.isRunning) return;
    const [clusterQueues, namespaces] = [cache.watch(kinds.ClusterQueue), cache.watch(kinds.Namespace)];
    for (const [labels, meter] of this.#meters) {
      this.#advance(meter, 0n);
      page.write(own.resourceSeconds, labels, meter.seconds);
      const canGoOn = clusterQueues.get(meter.clusterQueue) && namespaces.get(meter.namespace);
      if (!canGoOn && meter.held === 0n) this.#meters.delete(labels);
    }
  }

  #follow(key: string): void {
    const charge = this.#runtime.supervisor.read((scheduler) => scheduler.chargeOf(key));
    const old = this.#charged.get(key);
    if (charge?.charges === old?.charges) return;
    for (const [meter, amount] of old?.parts ?? []) this.#advance(meter, -amount);
    if (!charge) return void this.#charged.delete(key);

    const { clusterQueue, localQueue, charges } = charge;
    const namespace = key.slice(0, key.indexOf('/'));
    const parts = charges.map(({ flavorResource: { flavor, resource }, amount }): [Meter, bigint] => {
      const labels = labelText({ cluster_queue: clusterQueue, namespace, local_queue: localQueue, flavor, resource });
      const meter = this.#meters.get(labels) ?? { clusterQueue, namespace, resource, held: 0n, seconds: 0, readAt: 0 };
      this.#meters.set(labels, meter);
      this.#advance(meter, amount);
      return [meter, amount];
    });
    this.#charged.set(key, { charges, parts });
  }

  /** Time passes only for the replica that decides. */
  #advance(meter: Meter, change: bigint): void {
    const now = this.#runtime.scheduling.runningMs;
    meter.seconds += (unitsOf(meter.resource, meter.held) * (now - meter.readAt)) / 1000;
    meter.readAt = now;
    meter.held += change;
  }
}
