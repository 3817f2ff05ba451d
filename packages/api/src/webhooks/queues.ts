import { checkAmount, checkLabelKey, checkSelector, type FieldErrors, repeats } from '../input/checks.ts';
import { errorIf } from '../input/field-error.ts';
import type { ClusterQueueSpec } from '../kueue/cluster-queue.ts';
import type { CohortSpec } from '../kueue/cohort.ts';
import type { ResourceGroup, ResourceQuota } from '../kueue/quota.ts';
import { isEquivalent } from '../values/equivalence.ts';
import { parseQuantity } from '../values/quantity.ts';
import { asInvalid } from './refusal.ts';

const MAX_FLAVORS = 256;
const MAX_RESOURCES = 256;
const MAX_PAIRS_IN_GROUP = 512;

const GROUPS = 'spec.resourceGroups';

export function* checkCohort(spec: CohortSpec): FieldErrors {
  yield* checkGroups(spec.resourceGroups);
  if (!spec.parentName) {
    yield* refuseLimit('borrowingLimit', spec.resourceGroups, 'spec.parentName');
    yield* refuseLimit('lendingLimit', spec.resourceGroups, 'spec.parentName');
  }
  yield* checkWeight(spec);
}

export function* checkClusterQueue(spec: ClusterQueueSpec, old: ClusterQueueSpec | undefined): FieldErrors {
  yield* checkGroups(spec.resourceGroups);
  yield* checkSize(spec.resourceGroups);
  if (spec.cohortName) {
    yield* checkLending(spec.resourceGroups);
  } else {
    yield* asInvalid(refuseLimit('borrowingLimit', spec.resourceGroups, 'spec.cohortName'));
    yield* refuseLimit('lendingLimit', spec.resourceGroups, 'spec.cohortName');
  }
  yield* checkWeight(spec);
  yield* checkSelector(spec.namespaceSelector, 'spec.namespaceSelector');
  yield* checkOnFlavors(spec);
  if (old && !isEquivalent(spec.concurrentAdmissionPolicy, old.concurrentAdmissionPolicy)) {
    yield { path: 'spec.concurrentAdmissionPolicy', message: 'is immutable' };
  }
}

function* quotasOf(
  groups: readonly ResourceGroup[],
): Iterable<{ quota: ResourceQuota; path: string; covered?: string }> {
  for (const [g, { flavors, coveredResources }] of groups.entries()) {
    for (const [f, { resources }] of flavors.entries()) {
      for (const [r, quota] of resources.entries()) {
        yield { quota, path: `${GROUPS}[${g}].flavors[${f}].resources[${r}]`, covered: coveredResources[r] };
      }
    }
  }
}

function* checkGroups(groups: readonly ResourceGroup[]): FieldErrors {
  const resources = groups.flatMap(({ coveredResources }, g) =>
    coveredResources.map((name, r) => [`${GROUPS}[${g}].coveredResources[${r}]`, name] as const),
  );
  for (const [path, name] of resources) yield* checkLabelKey(name, path);
  yield* repeats(resources);
  yield* repeats(
    groups.flatMap(({ flavors }, g) => flavors.map(({ name }, f) => [`${GROUPS}[${g}].flavors[${f}].name`, name])),
  );

  for (const { quota, path, covered } of quotasOf(groups)) {
    if (quota.name !== covered) {
      yield { path: `${path}.name`, message: 'must be the resource at the same position in coveredResources' };
    }
    yield* checkAmount(quota.nominalQuota, `${path}.nominalQuota`);
    yield* checkAmount(quota.borrowingLimit, `${path}.borrowingLimit`);
    yield* checkAmount(quota.lendingLimit, `${path}.lendingLimit`);
  }
}

function* refuseLimit(
  limit: 'borrowingLimit' | 'lendingLimit',
  groups: readonly ResourceGroup[],
  parentField: string,
): FieldErrors {
  for (const { quota, path } of quotasOf(groups)) {
    if (quota[limit] !== undefined) yield { path: `${path}.${limit}`, message: `needs ${parentField} to be set` };
  }
}

function* checkLending(groups: readonly ResourceGroup[]): FieldErrors {
  for (const { quota, path } of quotasOf(groups)) {
    if (quota.lendingLimit !== undefined && parseQuantity(quota.lendingLimit) > parseQuantity(quota.nominalQuota)) {
      yield { path: `${path}.lendingLimit`, message: 'must not exceed nominalQuota' };
    }
  }
}

function* checkSize(groups: readonly ResourceGroup[]): FieldErrors {
  const flavorCount = groups.flatMap(({ flavors }) => flavors).length;
  const resourceCount = groups.flatMap(({ coveredResources }) => coveredResources).length;
  yield* errorIf(flavorCount > MAX_FLAVORS, GROUPS, `must not have more than ${MAX_FLAVORS} flavors in all`);
  yield* errorIf(resourceCount > MAX_RESOURCES, GROUPS, `must not cover more than ${MAX_RESOURCES} resources in all`);
  for (const [g, { flavors, coveredResources }] of groups.entries()) {
    const message = `must not have more than ${MAX_PAIRS_IN_GROUP} pairs of flavor and resource`;
    yield* errorIf(flavors.length * coveredResources.length > MAX_PAIRS_IN_GROUP, `${GROUPS}[${g}]`, message);
  }
}

function* checkWeight({ fairSharing }: Pick<CohortSpec, 'fairSharing'>): FieldErrors {
  if (!fairSharing) return;
  const path = 'spec.fairSharing.weight';
  yield* checkAmount(fairSharing.weight, path);
  // Quantities round up to a billionth, so this is every weight above 0 and up to 1n.
  if (parseQuantity(fairSharing.weight) === 1n) yield { path, message: 'must be 0 or more than 1n' };
}

function* checkOnFlavors({ resourceGroups, admissionChecksStrategy }: ClusterQueueSpec): FieldErrors {
  const known = new Set(resourceGroups.flatMap(({ flavors }) => flavors.map(({ name }) => name)));
  for (const [c, { onFlavors = [] }] of (admissionChecksStrategy?.admissionChecks ?? []).entries()) {
    for (const [f, flavor] of onFlavors.entries()) {
      const path = `spec.admissionChecksStrategy.admissionChecks[${c}].onFlavors[${f}]`;
      yield* errorIf(!known.has(flavor), path, `${flavor} is not a flavor of this ClusterQueue`);
    }
  }
}
