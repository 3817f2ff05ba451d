export { pod as default, pod } from './adapter.ts';
export { inheritedLabels, reshapeRefusals, servingAdapter, servingUnit } from './serving.ts';
export type { ServingDescription, ServingGroup } from './serving.ts';
