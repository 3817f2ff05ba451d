export * from './sdk/index.ts';

export { schedulerOptions, type SchedulerOptions } from './scheduler/model/options.ts';
export type { SchedulerInput } from './scheduler/cache/cache.ts';
export { Scheduler } from './scheduler/scheduler.ts';
export type { Decision, Standing } from './scheduler/model/standing.ts';
export { describeVerdict } from './scheduler/cycle/verdicts.ts';
export { type Verdict } from './scheduler/model/waiting-reasons.ts';
