import { parseQuantity, type Quantity, type QueuePolicy } from '@sluice/api';
import type { Recorder } from './registry.ts';
import { own } from './families/own.ts';

export const numberOf = (quantity: Quantity): number => Number(parseQuantity(quantity)) / 1e9;

/** From the stored status, so that every replica tells the same. */
export function gaugePolicies(policies: Iterable<QueuePolicy>, set: Recorder): void {
  for (const { metadata, spec, status } of policies) {
    for (const [resource, hours] of Object.entries(spec.budget?.hours ?? {})) {
      const labels = { policy: metadata.name, resource };
      set(own.budgetHours, labels, numberOf(hours));
      set(own.budgetSpentHours, labels, numberOf(status?.budget?.spent[resource] ?? 0));
    }
    for (const { clusterQueue, time } of status?.reservedStarts ?? []) {
      set(own.reservedStart, { cluster_queue: clusterQueue }, time ? Date.parse(time) / 1000 : Infinity);
    }
    if (status?.perUser) {
      set(own.users, { policy: metadata.name }, status.perUser.users);
      set(own.usersAtLimit, { policy: metadata.name }, status.perUser.atLimit);
    }
    for (const { kind, name, inForce } of status?.history ?? []) set(own.pastShare, { kind, name }, inForce);
  }
}
