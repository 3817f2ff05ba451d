import type { FieldErrors } from '../input/checks.ts';
import { errorIf } from '../input/field-error.ts';
import type { ClusterQueueSpec } from '../kueue/cluster-queue.ts';

const MAX_FLAVORS = 32;
const CONSTRAINTS = 'spec.concurrentAdmissionPolicy.migration.constraints';

export function* checkConcurrentAdmission(spec: ClusterQueueSpec): FieldErrors {
  if (!spec.concurrentAdmissionPolicy) return;
  const { mode, constraints } = spec.concurrentAdmissionPolicy.migration;
  const groups = spec.resourceGroups ?? [];
  const flavors = groups.flatMap((group) => group.flavors.map(({ name }) => name));
  const [last, because] = [constraints?.lastAcceptableFlavorName, 'with a concurrentAdmissionPolicy'];
  yield* errorIf(groups.length !== 1, 'spec.resourceGroups', `must have exactly one group ${because}`);
  yield* errorIf(flavors.length > MAX_FLAVORS, 'spec.resourceGroups', `may have ${MAX_FLAVORS} flavors ${because}`);
  yield* errorIf(spec.queueingStrategy === 'StrictFIFO', 'spec.queueingStrategy', `must be BestEffortFIFO ${because}`);
  yield* errorIf(constraints && mode !== 'TryPreferredFlavors', CONSTRAINTS, 'needs the mode TryPreferredFlavors');
  yield* errorIf(
    last !== undefined && !flavors.includes(last),
    `${CONSTRAINTS}.lastAcceptableFlavorName`,
    'must be a flavor of the ClusterQueue',
  );
}
