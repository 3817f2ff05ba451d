import { z } from 'zod';
import { conditionList } from '../kubernetes/conditions.ts';
import { customKind } from '../kueue/header.ts';
import { atomicList, int32, objectName, objectWithRules, optionalObject, rules, time } from '../schema/fields.ts';
import { Quantity } from '../values/quantity.ts';

export const SLUICE_API_VERSION = 'sluice.dev/v1alpha1';

export const duration = z
  .string()
  .min(2)
  .max(20)
  .regex(/^([0-9]{1,6}h)?([0-9]{1,7}m)?([0-9]{1,9}s)?$/, 'must be a duration such as 90s, 5m or 1h30m');
export const positiveDuration = duration.meta(rules({ 'must be longer than 0s': "duration(self) > duration('0s')" }));

const kind = z.enum(['ClusterQueue', 'Cohort']).describe('Whether it is a ClusterQueue or a Cohort.');
export const targetRef = z.object({ kind, name: objectName.describe('Its name.') });
const hours = z.record(z.string(), Quantity);

/** The dashboard shows each setting under its `title`. */
export const QueuePolicySpec = z.object({
  targetRef: targetRef.describe(
    'What the policy applies to. The settings of a Cohort pass down its tree, and the nearest one wins.',
  ),
  backfill: z
    .boolean()
    .optional()
    .describe('Reserve a start for the first Workload that does not fit, and let only those pass that cannot delay it.')
    .meta({ title: 'Backfill' }),
  runtime: objectWithRules(
    {
      default: positiveDuration
        .optional()
        .describe('The time limit of a Workload that states none. Unset means max.')
        .meta({ title: 'Default time limit' }),
      max: positiveDuration
        .optional()
        .describe('A Workload that asks for more time than this is not admitted.')
        .meta({ title: 'Longest time limit' }),
    },
    {
      'default must not be longer than max':
        '!has(self.default) || !has(self.max) || duration(self.default) <= duration(self.max)',
    },
  )
    .optional()
    .describe('Time limits.'),
  minRuntime: optionalObject({
    withinQueue: duration
      .optional()
      .describe('Before a Workload of the same ClusterQueue may preempt it.')
      .meta({ title: 'Safe from its own queue for' }),
    reclaim: duration
      .optional()
      .describe('Before a Workload of another ClusterQueue may preempt it.')
      .meta({ title: 'Safe from other queues for' }),
  }).describe('How long a Workload runs before it may be preempted.'),
  budget: optionalObject({
    period: z.enum(['Day', 'Week', 'Month']).describe('Periods begin at midnight UTC, and weeks on Monday.'),
    hours: hours.describe('The resource-hours that may be spent in each period, by resource.'),
  }).describe('Shared by all queues under the target. A Workload waits while it does not cover what that may spend.'),
  history: optionalObject({
    halfLife: positiveDuration
      .describe('After this long, past borrowing counts half.')
      .meta({ title: 'Half-life of past borrowing' }),
  }).describe('Makes fair sharing weigh what was borrowed in the past.'),
  perUser: optionalObject({
    maxRunning: int32
      .min(1)
      .optional()
      .describe('How many Workloads of one user may hold quota at once.')
      .meta({ title: 'Running jobs of each user' }),
    resources: z
      .record(z.string(), Quantity)
      .optional()
      .describe('How much one user may hold at once, by resource, over all flavors.')
      .meta({ title: 'Resources of each user' }),
    takeTurns: z
      .boolean()
      .optional()
      .describe('Among equal priorities in a ClusterQueue, the user who holds least goes first.')
      .meta({ title: 'Users take turns' }),
  }).describe('Limits and turns for each user, counted over all queues under the target.'),
});
export type QueuePolicySpec = z.infer<typeof QueuePolicySpec>;

export const QueuePolicyStatus = z.object({
  conditions: conditionList.describe('Active, and for a policy with a budget, BudgetSpent.'),
  budget: optionalObject({
    periodStart: time.describe('When the period began.'),
    countedSince: time
      .optional()
      .describe('Since when use is counted. It is after periodStart if the budget was set later.'),
    countedUntil: time.describe('All use up to this time is in spent, and none after it.'),
    spent: hours.describe('The resource-hours used in the period, by resource.'),
    totals: atomicList(
      z.object({
        since: time.describe('When this count began.'),
        spent: hours.describe('The resource-hours used from then until countedUntil, by resource.'),
      }),
    )
      .optional()
      .describe('The use of all resources in this day, week and month, from which an edited budget goes on.'),
  }).describe('What has been spent.'),
  history: atomicList(
    z.object({
      kind,
      name: z.string().describe('Its name.'),
      average: z.number().describe('Its decayed borrowing, in thousandths of what its Cohort can lend.'),
      inForce: z.number().describe('The average as of its last revision, which is what fair sharing weighs.'),
    }),
  )
    .optional()
    .describe('What each ClusterQueue and Cohort has borrowed in the past.'),
  reservedStarts: atomicList(
    z.object({
      clusterQueue: z.string().describe('Where the Workload waits.'),
      workload: z.string().describe('Its namespace and name.'),
      time: time.optional().describe('When it starts at the latest. Unset if it waits for Workloads with no limit.'),
    }),
  )
    .optional()
    .describe('The starts that backfill has reserved.'),
  perUser: optionalObject({
    users: int32.describe('How many users hold quota under the target.'),
    atLimit: int32.describe('How many of them have reached a limit.'),
  }).describe('The users that perUser counts.'),
});
export type QueuePolicyStatus = z.infer<typeof QueuePolicyStatus>;

export const QueuePolicy = customKind(SLUICE_API_VERSION, 'QueuePolicy', {
  spec: QueuePolicySpec.describe('The target and its settings.'),
  status: QueuePolicyStatus.optional().describe('What the policy has counted and reserved.'),
}).describe(
  'A QueuePolicy adds time limits, backfill, budgets, limits for users and more to a ClusterQueue or Cohort.',
);
export type QueuePolicy = z.infer<typeof QueuePolicy>;
