// A stand-in for a cluster, in virtual time. It is exported only under the source condition, and so not to users.
export { Metrics } from '../../src/metrics/metrics.ts';
export { seriesIn } from '../series.ts';
export { batchJobs, suspension } from './batch-job.ts';
export { Cluster } from './cluster.ts';
export { Dice } from './dice.ts';
export { allFaults } from './faults.ts';
export { hasEnded, isGated, isStarted } from './kubelets.ts';
export { FORBIDDEN_BY_FAULT, Network } from './network.ts';
export { controlledBy, JOB_LABEL, type JobKind, nobody, Operator, slotsOf } from './operator.ts';
export type { Change, Store, Stored } from './store.ts';
