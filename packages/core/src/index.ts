export { type Misfit, type Obstacle, type Remedy, remedyFor, type Shortfall } from './flavors/misfit.ts';
export type { SchedulerOptions } from './scheduler/options.ts';
export type {
  Activity,
  Changes,
  ClusterQueueReport,
  CohortReport,
  Decision,
  LocalQueueReport,
  Preemption,
  PreemptionReason,
  QueueFacts,
  Standing,
} from './scheduler/standing.ts';
export { describeVerdict, type Verdict } from './scheduler/verdict.ts';
