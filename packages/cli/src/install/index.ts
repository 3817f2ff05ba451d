// For the chart's generator and tests. It is exported only under the source condition, and so not to users.
export { BUNDLED } from '../adapters/bundled.ts';
export { loadAdapters } from '../adapters/load.ts';
export { populatorSchema } from '../populate/settings.ts';
export { version } from '../version.ts';
export { manifests } from './manifests.ts';
export { commonParts, partsByEntry } from './parts.ts';
export { PLACEHOLDERS } from './placeholders.ts';
export { toYaml } from '../files/yaml.ts';
