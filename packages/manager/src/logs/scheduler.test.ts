import { Writable } from 'node:stream';
import { expect, test } from 'vitest';
import { flavor, queue, workload } from '../../../core/test/manifests.ts';
import { simulatedManager } from '../../test/simulated-manager.ts';
import { createLog } from './log.ts';

const PER_WORKLOAD = ['Workload was given quota.', 'Workload is skipped from admission.'];

test.each([
  { level: 0, isQuiet: false, want: [] },
  { level: 2, isQuiet: false, want: PER_WORKLOAD },
  { level: 2, isQuiet: true, want: [] },
  { level: 3, isQuiet: true, want: PER_WORKLOAD },
  { level: 5, isQuiet: false, want: [...PER_WORKLOAD, 'ClusterQueue has changed.'] },
])(
  'at level $level with LogLevelForSchedulerMainLoop=$isQuiet, the scheduler says $want',
  async ({ level, isQuiet, want }) => {
    const lines = [];
    const output = new Writable({ write: (line, _, done) => (lines.push(JSON.parse(line)), done()) });
    const manager = await simulatedManager(
      { featureGates: { LogLevelForSchedulerMainLoop: isQuiet } },
      createLog({ level, output }),
    );
    await manager.create(
      flavor('f'),
      queue('a', { f: { cpu: 1 } }),
      workload('w1', 'a', { cpu: 1 }),
      workload('w2', 'a', { cpu: 1 }),
    );
    expect(new Set(lines.filter(({ logger }) => logger === 'scheduler').map(({ msg }) => msg))).toEqual(new Set(want));
  },
);
