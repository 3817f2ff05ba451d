export { Controller, type ControllerOptions } from './controller.ts';
export { jsonLog } from './log.ts';
export { type ManagerOptions, runManager } from './manager.ts';
