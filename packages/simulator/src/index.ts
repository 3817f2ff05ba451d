export { explain, type ExplainOptions } from './explain/explain.ts';
export { explainReads } from './explain/reads.ts';
export type { Explanation, Finding, QueuePosition, Remedy } from './explain/explanation.ts';
export { durationText } from './explain/explanation.ts';
export { endOfRun, explainFromStatus, type VisibleContext } from './explain/from-status.ts';
export { lastingCauses, type LastingCause } from './explain/lasting.ts';
export { hideNames, withoutHiddenNames } from './explain/names.ts';
export { whyPodIsStuck } from './explain/stuck-pods.ts';
export {
  type AppliedManifests,
  type ManifestOptions,
  type Manifest,
  type Submission,
  takeIn,
} from './manifests/take-in.ts';
export { type ClusterState, kubectlName, lastOfEach } from './model/state.ts';
export type { Notice } from './manifests/finding.ts';
export type { OpenApi } from './manifests/open-api.ts';
export { type PlanOptions, type PlanResult, plan, type Prediction } from './plan/plan.ts';
export type { QueueChange } from './plan/queues.ts';
export { type Replay, replay, type ReplayOptions, type Run } from './replay/replay.ts';
export { type RunStats, runsAsCsv, summarize, type Summary, type WaitStats } from './replay/summary.ts';
export { reportOf } from './report/page.ts';
export { columnLines, notesOf, tableOf } from './report/table.ts';
export { isSnapshot, parseSnapshot } from './snapshot/parse.ts';
export { type Snapshot, snapshotLines, snapshotOf } from './snapshot/snapshot.ts';
export { parseTrace } from './trace/parse.ts';
export { type ColumnUse, joinTraces, type Route, type Trace, type TraceJob, type TraceOptions } from './trace/trace.ts';
export { traceOfJobs } from './trace/workloads.ts';
export { explainLive, type JobExplanation, ownedBy, selectShown } from './live/explain-job.ts';
export { LiveCluster } from './live/live-cluster.ts';
export { countsOf, ownQuotasOf, policyInForce, type PolicyInForce } from './status/queue-facts.ts';
export {
  type ClusterStatus,
  type HeldForPods,
  type QueueStatus,
  statusOf,
  type StatusOptions,
  type WaitingWorkload,
} from './status/status.ts';
export { type ShareRow, type Shares, sharesIn } from './status/shares.ts';
export { planLive } from './live/plan-change.ts';
