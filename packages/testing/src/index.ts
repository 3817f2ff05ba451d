export { testContract } from './contract.ts';
export { grouped, manifest, podOf, template } from './manifests.ts';
export type { ExpectedPodSet, Sample } from './sample.ts';
export { Stage, type StageOptions } from './stage.ts';
