export { appWrapper as default, appWrapper } from './adapter.ts';
export { AppWrapper } from './app-wrapper.ts';
