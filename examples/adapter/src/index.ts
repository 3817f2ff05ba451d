export { RenderJob, renderJob as default, renderJob } from './adapter.ts';
