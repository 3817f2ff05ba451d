// Where a trace's jobs go: their queues, flavors and nodes, and the time limits that they get there.
import { describe, expect, test } from 'vitest';
import { flavor, GPU, localQueue, NOW, pods, policy, queue, stateOf, workload } from '../../test/states.ts';
import {
  notesOf,
  parseSnapshot,
  parseTrace,
  replay,
  snapshotLines,
  snapshotOf,
  summarize,
  tableOf,
  traceOfJobs,
} from '../index.ts';

const table = (header, ...rows) =>
  parseTrace([`submit,runtime,${header}`, ...rows.map((row) => `0,60,${row}`)].join('\n'), 'jobs.csv');
const startsOf = ({ runs }) => runs.map(({ start }) => start);

describe('accounts and partitions', () => {
  const inNamespace = (namespace, name, clusterQueue) => ({
    ...localQueue(name, clusterQueue),
    metadata: { name, namespace },
  });
  const state = stateOf([
    flavor('f'),
    ['a', 'b', 'c'].map((name) => queue(name, { f: { cpu: 8 } })),
    inNamespace('bio', 'gpu', 'a'),
    inNamespace('chem', 'gpu', 'b'),
  ]);
  const options = { queue: 'c' };

  test.each([
    ['b', 'a', {}, 'a'],
    ['b', 'batch', {}, 'b'],
    ['chem', 'gpu', {}, 'b'],
    ['bio', 'batch', {}, 'a'],
    ['Physics', 'a', { PHYSICS: 'chem/gpu' }, 'b'],
    ['b', 'batch', { batch: 'a' }, 'a'],
  ])('the account %s in the partition %s, with the map %j, goes to %s', (account, partition, map, clusterQueue) => {
    const { runs, assumed } = replay(state, table('cpu,Account,Partition', `1,${account},${partition}`), {
      ...options,
      map,
    });
    expect([runs[0].clusterQueue, assumed.size]).toEqual([clusterQueue, 0]);
  });

  test('a job that matches no queue goes to the default one, and that is said', () => {
    const summary = summarize(replay(state, table('cpu,Account', '1,physics'), options));
    expect(notesOf(new Map([['queues', summary]]), [])).toEqual([
      'Assumed for 1: a job goes to LocalQueue default/c, since none matches its partition or account',
    ]);
  });

  test.each([
    [{ phisics: 'a' }, '--map phisics=a: no job has the queue, partition, account or GPU type phisics'],
    [{ physics: 'f' }, '--map physics=f: there is no LocalQueue f'],
  ])('the map %j is refused', (map, message) => {
    expect(() => replay(state, table('cpu,Account', '1,physics'), { ...options, map })).toThrow(message);
  });
});

describe('GPU types', () => {
  const state = stateOf([
    flavor('old', { nodeLabels: { 'nvidia.com/gpu.product': 'NVIDIA-A100-SXM4-80GB' } }),
    flavor('h100'),
    flavor('spot-a10', { nodeTaints: [{ key: 'spot', effect: 'NoSchedule' }] }),
    queue('main', { old: { [GPU]: 8 }, h100: { [GPU]: 8 }, 'spot-a10': { [GPU]: 8 } }),
  ]);

  test.each([
    [['A100', 'a100'], {}, [0, 60]],
    [['h100', 'h100', ''], {}, [0, 0, 60]],
    [['a10', 'a100', 'h100'], {}, [0, 0, 0]],
    [['a100|h100', 'a100|h100'], {}, [0, 0]],
    [['', '', 'a10', ''], {}, [0, 0, 0, 60]],
    [['v100', 'v100'], { v100: 'h100' }, [0, 60]],
  ])('jobs of the types %j, with the map %j, start at %j', (types, map, starts) => {
    const result = replay(state, table('gpu,gpu_type', ...types.map((type) => `8,${type}`)), { map });
    expect([startsOf(result), result.assumed.size]).toEqual([starts, 0]);
  });

  test('a type that no flavor has may have any, and that is said', () => {
    const result = replay(state, table('gpu,gpu_type', '8,v100', '8,v100'));
    expect(startsOf(result)).toEqual([0, 0]);
    expect([...result.assumed]).toEqual([[expect.stringContaining('--map v100=FLAVOR'), 2]]);
  });
});

describe('topology', () => {
  const [RACK, HOST] = ['example.com/topology-rack', 'kubernetes.io/hostname'];
  const node = (name) => ({
    apiVersion: 'v1',
    kind: 'Node',
    metadata: { name, labels: { [RACK]: name[0], [HOST]: name, pool: 'gpu' } },
    status: { allocatable: { [GPU]: 4, pods: 9 }, conditions: [{ type: 'Ready', status: 'True' }] },
  });
  const levels = [RACK, HOST].map((nodeLabel) => ({ nodeLabel }));
  const state = stateOf([
    { ...flavor('t'), kind: 'Topology', spec: { levels } },
    flavor('a100', { topologyName: 't', nodeLabels: { pool: 'gpu' } }),
    queue('main', { a100: { [GPU]: 24 } }),
    ['a1', 'a2', 'a3', 'b1', 'b2', 'b3'].map(node),
  ]);

  test.each([
    ['topology', 'rack', [0, 0, 60]],
    ['topology', RACK, [0, 0, 60]],
    ['topology', '', [0, 0, 0]],
    ['preferred_topology', 'rack', [0, 0, 0]],
  ])('three jobs of two nodes in two racks of three, with %s %j, start at %j', (heading, level, starts) => {
    const rows = Array(3).fill(`2,4,a100,${level}`);
    expect(startsOf(replay(state, table(`nodes,gpu,gpu_type,${heading}`, ...rows)))).toEqual(starts);
  });

  test('a job with an unknown level is left out, and no wait is stated for no job', () => {
    const summary = summarize(replay(state, table('gpu,topology', '1,row')));
    expect(summary.leftOut).toEqual({ 'no Topology has the level row': 1 });
    expect(tableOf(new Map([['queues', summary]])).rows[0].slice(1, 6)).toEqual(['0', '-', '-', '-', '-']);
  });
});

describe("a snapshot's jobs", () => {
  const settings = [flavor('f'), queue('main', { f: { cpu: 8 } })];
  const jobs = ['runs', 'waits'].map((name) => workload(name, 'main', pods(1, { cpu: 8 })));
  const limited = (runtime) => policy('main', { runtime });
  function replayed(then, now = then) {
    const text = [...snapshotLines(snapshotOf(stateOf([settings, then, jobs]).objects, NOW))].join('');
    const saved = parseSnapshot(text, 'snapshot').objects.filter(({ kind }) => kind === 'Workload');
    const trace = traceOfJobs(
      saved.map((job) => ({ job, workloads: [job] })),
      'snapshot',
      NOW,
    );
    return replay(stateOf([settings, now]), trace);
  }
  const lengthsOf = ({ runs }) => runs.map(({ start, end, outcome }) => `${end - start} ${outcome}`);

  test.each([{ default: '1h' }, { max: '1h' }])('run until the time limit of their policy, %j', (runtime) => {
    const result = replayed(limited(runtime));
    expect(lengthsOf(result)).toEqual(['3600 finished', '3600 finished']);
    expect([...result.assumed]).toEqual([[expect.stringContaining('until its time limit'), 2]]);
  });

  test('keep the limit that their run started with', () => {
    expect(lengthsOf(replayed(limited({ default: '1h' }), limited({ default: '2h' })))).toEqual([
      '3600 finished',
      '7200 finished',
    ]);
  });

  test('are left out if nothing limits them', () => {
    const { leftOut, assumed } = replayed([]);
    expect([[...leftOut], [...assumed]]).toEqual([[['no run time', 2]], []]);
  });
});
