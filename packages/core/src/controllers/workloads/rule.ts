import type { Configuration } from '@sluice/api';
import type { Standing } from '../../scheduler/model/standing.ts';
import type { Draft } from './draft.ts';

/** What the life cycle knows about a Workload besides the object. */
export interface RuleContext {
  readonly standing: Standing;
  readonly configuration: Configuration;
  /** Whether one of our adapters runs its job, and so reports on its Pods. */
  readonly hasManagedJob: boolean;
}

/** One rule of the life cycle. It sees what the rules before it did to the draft. */
export type Rule = (draft: Draft, context: RuleContext) => void;
