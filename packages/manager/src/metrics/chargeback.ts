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

/**
 * Adds up held quota over time. It follows every change, so a job that ends between two scrapes is charged in full.
 * Returns the function that writes the sums.
 */
export function startChargeback({ cache, scheduling, supervisor }: Runtime): (page: Page) => void {
  /** By their labels. */
  const meters = new Map<string, Meter>();
  const charged = new Map<string, { charges: unknown; parts: [Meter, bigint][] }>();

  /** Time passes only for the replica that decides. */
  function advance(meter: Meter, change: bigint): void {
    const now = scheduling.runningMs;
    meter.seconds += (unitsOf(meter.resource, meter.held) * (now - meter.readAt)) / 1000;
    meter.readAt = now;
    meter.held += change;
  }

  function follow(key: string): void {
    const charge = supervisor.read((scheduler) => scheduler.chargeOf(key));
    const old = charged.get(key);
    if (charge?.charges === old?.charges) return;
    for (const [meter, amount] of old?.parts ?? []) advance(meter, -amount);
    if (!charge) return void charged.delete(key);

    const { clusterQueue, localQueue, charges } = charge;
    const namespace = key.slice(0, key.indexOf('/'));
    const parts = charges.map(({ flavorResource: { flavor, resource }, amount }): [Meter, bigint] => {
      const labels = labelText({ cluster_queue: clusterQueue, namespace, local_queue: localQueue, flavor, resource });
      const meter = meters.get(labels) ?? { clusterQueue, namespace, resource, held: 0n, seconds: 0, readAt: 0 };
      meters.set(labels, meter);
      advance(meter, amount);
      return [meter, amount];
    });
    charged.set(key, { charges, parts });
  }

  for (const workload of cache.watch(kinds.Workload).values()) follow(keyOf(workload));
  scheduling.listen(({ workloads }) => workloads.forEach(follow));
  supervisor.observe({ onRebuilt: () => [...charged.keys()].forEach(follow) });

  return (page) => {
    if (!scheduling.isRunning) return;
    const [clusterQueues, namespaces] = [cache.watch(kinds.ClusterQueue), cache.watch(kinds.Namespace)];
    for (const [labels, meter] of meters) {
      advance(meter, 0n);
      page.write(own.resourceSeconds, labels, meter.seconds);
      const canGoOn = clusterQueues.get(meter.clusterQueue) && namespaces.get(meter.namespace);
      if (!canGoOn && meter.held === 0n) meters.delete(labels);
    }
  };
}
