import { z } from 'zod';
import { conditionList } from '../kubernetes/conditions.ts';
import { customKind } from '../kueue/header.ts';
import { atomicList, int32, objectName, optionalObject, setList, stringMap, text, time } from '../schema/fields.ts';
import { Quantity } from '../values/quantity.ts';
import { duration, positiveDuration, SLUICE_API_VERSION, targetRef } from './queue-policy.ts';

const amounts = z.record(z.string(), Quantity);

export const ReservationSpec = z.object({
  targetRef: targetRef.describe('The ClusterQueue or Cohort out of whose quota the amount is taken.'),
  flavor: objectName.describe('The ResourceFlavor of the quota or the nodes.'),
  resources: amounts.optional().describe('The quota to set aside, by resource. Set this or nodeSelector.'),
  nodeSelector: stringMap.optional().describe('The labels of the nodes to set aside. The flavor needs a Topology.'),
  start: time.optional().describe('When its only window opens. Set this or schedule.'),
  schedule: text(200).optional().describe('When its windows open, in the cron format of a CronJob.'),
  timeZone: text(100).optional().describe('The zone of the schedule, such as Europe/Berlin. Unset means UTC.'),
  duration: positiveDuration.describe('How long each window lasts.'),
  clusterQueues: setList(objectName)
    .max(256)
    .optional()
    .describe('Who may use it. With none it is for maintenance, and nobody may.'),
  policy: z
    .enum(['Drain', 'Evict'])
    .default('Drain')
    .describe(
      'Drain holds back the Workloads that would be in the way. Evict lets them start, and stops them in time.',
    ),
  drainFor: duration
    .optional()
    .describe('Under Drain, for how long before a window Workloads without a time limit are held. Unset means 24h.'),
});
export type ReservationSpec = z.infer<typeof ReservationSpec>;

const window = { start: time.describe('When it opens.'), end: time.describe('When it closes.') };

const workloads = optionalObject({
  count: int32.describe('How many there are.'),
  workloads: atomicList(z.string()).describe('The first 100, each as namespace/name.'),
});

export const ReservationStatus = z.object({
  conditions: conditionList.describe('Active says whether the next window can be met, and Open whether it has begun.'),
  nextWindow: optionalObject(window).describe('The window that is open, or else the next one.'),
  windows: atomicList(
    z.object({ ...window, unmet: z.string().optional().describe('Why it cannot be met. It then has no effect.') }),
  )
    .optional()
    .describe('That window and those after it, up to 32.'),
  resources: amounts.optional().describe('The quota that it sets aside.'),
  nodes: int32.optional().describe('How many nodes it sets aside.'),
  inTheWay: workloads.describe('The Workloads that must end for the next window to be met in full.'),
  waiting: workloads.describe('The Workloads that wait because of it.'),
});
export type ReservationStatus = z.infer<typeof ReservationStatus>;

export const Reservation = customKind(SLUICE_API_VERSION, 'Reservation', {
  spec: ReservationSpec.describe('What is set aside, when, and for whom.'),
  status: ReservationStatus.optional().describe('Its windows, and the Workloads that they bear on.'),
}).describe(
  'A Reservation sets quota or nodes aside, once or on a schedule, for some ClusterQueues or for maintenance.',
);
export type Reservation = z.infer<typeof Reservation>;
