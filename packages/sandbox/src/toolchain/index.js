// This folder is plain JavaScript with no dependency: it runs on Node 20, before anything has been installed.
export { cacheDirectory, withLock } from './cache.js';
export { SetupError, runStep } from './steps.js';
export { which } from './path.js';
export { programNames } from './programs.js';
export { providePrograms } from './provide.js';
export { fail, handOver } from './hand-over.js';
