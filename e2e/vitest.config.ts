import { defineConfig } from 'vitest/config';

/** What `npm test` runs. Together they must stay under three minutes on two cores. */
const quick = ['first-job', 'api-rules', 'manager-restart', 'bad-input', 'examples'].map(
  (name) => `suites/${name}.test.ts`,
);

const fromSource = { resolve: { conditions: ['@sluice/source', 'node'] } };

export default defineConfig({
  ssr: fromSource,
  // A global setup runs in an environment of its own.
  environments: { __vitest__: fromSource },
  test: {
    // Each file has a control plane to itself, and its scenarios share it in namespaces of their own.
    fileParallelism: false,
    sequence: { concurrent: true },
    maxConcurrency: 4,
    // The first scenarios of a file also wait for its control plane to start.
    testTimeout: 300_000,
    hookTimeout: 60_000,
    // The control planes are short-lived, so they may trade memory for less time in Go's collector.
    env: { GOGC: '300' },
    tags: [
      { name: 'simulated-nodes', description: 'Adds nodes, or decides when Pods run and end.' },
      { name: 'own-manager', description: 'Configures, starts or stops a manager or a control plane.' },
    ],
    projects: [
      {
        extends: true,
        test: {
          name: 'kube',
          include: ['kube/*.test.ts'],
          globalSetup: 'kube/setup.ts',
          isolate: false,
          maxConcurrency: 10,
          testTimeout: 60_000,
          expect: { poll: { timeout: 30_000 } },
        },
      },
      { extends: true, test: { name: 'simulation', include: ['simulation/*.test.ts'] } },
      { extends: true, test: { name: 'kueue', include: ['kueue/*.test.ts'] } },
      { extends: true, test: { name: 'operators', include: ['operators/*.test.ts'] } },
      { extends: true, test: { name: 'quick', include: quick } },
      {
        extends: true,
        test: {
          name: 'slow',
          include: ['suites/*.test.ts'],
          exclude: quick,
          // A file waits about half of its time, so two at once fill two cores.
          fileParallelism: true,
          maxWorkers: 2,
          sequence: { groupOrder: 1 },
        },
      },
    ],
  },
});
