export { type Intake, type Manifest, type Rejection, type Submission, takeIn } from './model/intake.ts';
export { type ClusterState, handleOf } from './model/state.ts';
export { type Replay, replay, type ReplayOptions, type Run } from './replay/replay.ts';
export { type Figures, runsAsCsv, summarize, type Summary, type Waits } from './replay/summary.ts';
export { parseCsv } from './trace/csv.ts';
export { parseSwf } from './trace/swf.ts';
export { joinTraces, type Route, type Trace, type TraceJob } from './trace/trace.ts';
export { traceOfJobs } from './trace/workloads.ts';
