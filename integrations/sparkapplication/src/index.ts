export { sparkApplication as default, sparkApplication } from './adapter.ts';
export { SparkApplication } from './application.ts';
