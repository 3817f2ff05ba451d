export { createLog, type LogOptions } from './logs/log.ts';
export { Controller, type ControllerOptions, withRequired } from './controller.ts';
export { type ManagerOptions, runManager } from './manager.ts';
export type { HistoryOptions, HistoryStatus } from './history/history.ts';
export { namesOf } from './names.ts';
export { rolesAndWebhooks } from './install/objects.ts';
export type { Installation } from './install/rights.ts';
export { type TakeoverAction, previewTakeover } from './takeover/preview.ts';
export type { AdapterLoader } from './query/protocol.ts';
