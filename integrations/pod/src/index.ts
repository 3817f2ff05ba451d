export { pod as default, pod } from './adapter.ts';
export { inheritedLabels, validateSameShape, servingAdapter, servingUnit } from './serving.ts';
export type { ServingDescription, ServingGroup } from './serving.ts';
