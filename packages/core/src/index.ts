export * from './sdk/index.ts';

export { schedulerOptions, type SchedulerOptions } from './scheduler/model/options.ts';
export type { SchedulerInput } from './scheduler/cache/input.ts';
export { Scheduler } from './scheduler/scheduler.ts';
export type { Decision, Standing } from './scheduler/model/standing.ts';
export { describeVerdict, type Verdict } from './scheduler/model/waiting-reasons.ts';
