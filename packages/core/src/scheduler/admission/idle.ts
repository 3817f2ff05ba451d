import type { AdmissionAttempt } from '../model/attempt.ts';
import { NO_POLICIES } from '../model/policies.ts';
import { NO_USAGE, withoutCaps } from '../quota/caps.ts';

/** The same attempt on a cluster where nothing runs, and where no policy has a say. */
export const onIdleCluster = (attempt: AdmissionAttempt): AdmissionAttempt => ({
  ...attempt,
  usage: withoutCaps(NO_USAGE),
  nodes: { ...attempt.nodes, view: attempt.nodes.capacity.empty },
  placementCache: undefined,
  policies: NO_POLICIES,
});
