import type { Configuration } from '@sluice/api';
import type { Standing } from '../../scheduler/model/standing.ts';
import type { Draft } from './draft.ts';

/** What the rules read besides the Workload itself. */
export interface RuleContext {
  readonly standing: Standing;
  readonly configuration: Configuration;
  /** Whether one of our adapters runs its job, and so reports on its Pods. */
  readonly hasManagedJob: boolean;
}

/** One step of `reconcileWorkload`. It sees the edits that earlier rules made to the draft. */
export type Rule = (draft: Draft, context: RuleContext) => void;
