// This entry loads no database driver. `@sluice/history/store` does.
export { type Grouping, GROUPINGS, isGrouping, preemptorText, type Run, type RunsPage } from './questions.ts';
export { type Gap, gapsText, type Page, type UsagePage, type UsageRow } from './questions.ts';
export { chunksOf } from './chunks.ts';
export {
  type Charge,
  keyOfRun,
  lastChangeOf,
  type Preemptor,
  RUN_STATES,
  type RunRecord,
  type RunState,
  sameCharges,
} from './record.ts';
export { describeTarget, isPostgres } from './target.ts';
export { HistoryThread } from './thread.ts';
