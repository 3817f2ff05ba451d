import { randomBytes } from 'node:crypto';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startPostgres } from '@sluice/sandbox';
import * as fc from 'fast-check';
import { sql } from 'kysely';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { connect } from './database.ts';
import { migrate, MIGRATIONS } from './migrations.ts';
import { DAY } from './record.ts';
import { HistoryStore } from './store.ts';

const T0 = Date.UTC(2027, 0, 1) / 1000;
const NOW = T0 + 10 * DAY;
const HOUR = 3600;
const gpus = (count) => [['h100', 'gpu', count]];

const run = (workloadUid, from, to?, rest = {}) => ({
  workloadUid,
  attempt: 1,
  workload: `job-${workloadUid}`,
  job: `job/${workloadUid}`,
  kind: 'Job',
  namespace: 'team',
  user: 'ada',
  localQueue: 'main',
  clusterQueue: 'vision',
  priority: 0,
  labels: {},
  pods: 1,
  charges: gpus(2),
  changes: [],
  submitted: T0,
  admitted: T0 + from,
  released: to === undefined ? undefined : T0 + to,
  state: to === undefined ? 'Running' : 'Succeeded',
  estimated: false,
  ...rest,
});

const directory = mkdtempSync(join(tmpdir(), 'sluice-history-'));
let [postgres, databases] = [undefined, 0];
beforeAll(async () => void (postgres = await startPostgres()));
afterAll(async () => {
  await postgres?.[Symbol.asyncDispose]();
  rmSync(directory, { recursive: true });
});

async function execute(target, text) {
  const { tables } = await connect(target);
  return (
    await sql
      .raw(text)
      .execute(tables)
      .finally(() => tables.destroy())
  ).rows;
}

const targets = {
  SQLite: async () => join(directory, `${databases++}.db`),
  async PostgreSQL() {
    const schema = `test${databases++}`;
    await execute(postgres.url, `create schema ${schema}`);
    return `${postgres.url}?options=-csearch_path%3D${schema}`;
  },
};

async function allPages(store, method, question) {
  const [items, field] = [[], method === 'runs' ? 'runs' : 'rows'];
  for (let page; !page || page.continue !== undefined;) {
    page = await store[method]({ limit: 3, ...question, continue: page?.continue }, NOW);
    items.push(...page[field]);
  }
  return items;
}
const total = async (store, question = {}) =>
  (await allPages(store, 'usage', { by: [], ...question }))[0]?.hours.gpu ?? 0;

describe.each(Object.entries(targets))('%s', (name, newTarget) => {
  const open = async () => HistoryStore.open(await newTarget());

  test('a run comes back as it was saved, with its hours', async () => {
    await using store = await open();
    const preemptedBy = { namespace: 'other', workload: 'job-urgent', job: 'job/urgent' };
    const charges = [
      ['small', 'cpu', 1500],
      ['small', 'memory', 2 ** 30],
    ];
    await store.save([run('a', 0, 2 * HOUR, { state: 'Preempted', preemptedBy, charges, borrowed: true })]);
    expect(await allPages(store, 'runs', {})).toMatchObject([
      {
        job: 'job/a',
        admitted: '2027-01-01T00:00:00Z',
        released: '2027-01-01T02:00:00Z',
        resources: { cpu: '1500m', memory: '1Gi' },
        hours: { cpu: 3, memory: 2 ** 31 },
        flavors: ['small'],
        borrowed: true,
        preemptedBy,
      },
    ]);
    expect(JSON.stringify(await allPages(store, 'runs', { readable: ['team'] }))).not.toMatch(/urgent|other/);
  });

  test('pages and hours agree with a plain count, for any runs and period', async () => {
    await using store = await open();
    const time = fc.oneof(
      fc.nat(4 * DAY),
      fc.nat(4).map((day) => day * DAY),
    );
    const length = fc.oneof(fc.nat(3 * DAY), fc.nat(70), fc.constantFrom(16, 64, DAY));
    const shape = fc.record({
      from: time,
      length: fc.option(length),
      shrinks: fc.option(length),
      user: fc.constantFrom('a', 'b'),
    });
    let round = 0;
    const property = fc.asyncProperty(fc.array(shape, { maxLength: 12 }), time, time, async (shapes, x, y) => {
      const namespace = `n${round++}`;
      const [since, until] = [T0 + Math.min(x, y), T0 + Math.max(x, y) + 1];
      const runs = shapes.map(({ from, length, shrinks, user }, index) =>
        run(`${namespace}-${index}`, from, length === null ? undefined : from + length, {
          namespace,
          user,
          changes: shrinks === null ? [] : [{ at: T0 + from + shrinks, charges: gpus(1) }],
        }),
      );
      await store.save(runs.map((each) => ({ ...each, released: undefined, changes: [] })));
      await store.save(runs);
      await store.save(runs);

      const question = { namespaces: round % 2 ? [namespace] : [namespace, 'none'], since, until };
      const wanted = runs.filter(
        ({ admitted, released = NOW }) => admitted < until && (admitted >= since || released > since),
      );
      const listed = await allPages(store, 'runs', question);
      expect(listed.map(({ job }) => job).sort()).toEqual(wanted.map(({ job }) => job).sort());
      const starts = listed.map(({ admitted }) => admitted);
      expect(starts).toEqual(starts.toSorted().reverse());

      const overlap = (from, to) => Math.max(0, Math.min(to, until) - Math.max(from, since));
      const secondsOf = ({ admitted, released = NOW, changes }) =>
        overlap(admitted, released) + overlap(admitted, Math.min(released, changes[0]?.at ?? released));
      const rows = await allPages(store, 'usage', { ...question, by: ['user', 'day'] });
      for (const user of ['a', 'b']) {
        const seconds = runs.filter((each) => each.user === user).reduce((sum, each) => sum + secondsOf(each), 0);
        expect(rows.reduce((sum, row) => sum + (row.user === user ? row.hours.gpu : 0), 0)).toBeCloseTo(
          seconds / HOUR,
          9,
        );
      }
    });
    await fc.assert(property, { seed: 24, numRuns: 40 });
  });

  test('it groups by each name, and filters by each', async () => {
    await using store = await open();
    await store.save([
      run('a', 23 * HOUR, 25 * HOUR, { labels: { team: 'x' } }),
      run('b', 0, HOUR, { user: 'bo', namespace: 'lab', clusterQueue: 'speech', localQueue: 'own', state: 'Failed' }),
    ]);
    const by = ['label:team', 'queue', 'namespace', 'flavor', 'day', 'label:toString'];
    expect(await allPages(store, 'usage', { by })).toMatchObject([
      { 'label:team': '', queue: 'speech', namespace: 'lab', flavor: 'h100', day: '2027-01-01', hours: { gpu: 2 } },
      { 'label:team': 'x', queue: 'vision', day: '2027-01-01', 'label:toString': '', hours: { gpu: 2 } },
      { 'label:team': 'x', queue: 'vision', day: '2027-01-02', hours: { gpu: 2 } },
    ]);
    for (const filter of [{ user: 'bo' }, { queue: 'speech' }, { queue: 'own' }, { namespaces: ['lab', 'none'] }])
      expect(await total(store, filter)).toBe(2);
    for (const filter of [{ state: 'Failed' }, { job: 'job/b' }, { workload: 'job-b' }])
      expect(await allPages(store, 'runs', filter)).toMatchObject([{ job: 'job/b' }]);
    expect([await total(store, { namespaces: [] }), await store.namespaces()]).toEqual([0, ['lab', 'team']]);
  });

  const found = (hour, count) => ({ isResumed: true, changes: [{ at: T0 + hour * HOUR, charges: gpus(count) }] });
  const shrunk = { changes: [{ at: T0 + HOUR, charges: gpus(1) }] };
  test.each([
    [
      'a new leader keeps the changes that the old one saw',
      [
        [undefined, shrunk],
        [4, found(2, 1)],
      ],
      5,
      false,
    ],
    [
      'a change that nobody saw is estimated',
      [
        [undefined, {}],
        [4, found(2, 1)],
      ],
      6,
      true,
    ],
    ['a run that was never stored counts from its admission', [[4, found(4, 2)]], 8, false],
    [
      'a run that has ended is not counted again',
      [
        [4, shrunk],
        [4, found(4, 1)],
      ],
      5,
      false,
    ],
    [
      "a former leader's late write does not reopen it",
      [
        [4, {}],
        [undefined, {}],
      ],
      8,
      false,
    ],
    [
      'a true end replaces an estimated one',
      [
        [1, { estimated: true }],
        [4, {}],
      ],
      8,
      false,
    ],
    [
      'Pods that turn up after the end are charged from then',
      [
        [1, {}],
        [undefined, found(3, 2)],
        [4, found(3, 2)],
      ],
      4,
      false,
    ],
  ])('%s', async (_, versions, hours, estimated) => {
    await using store = await open();
    for (const [end, rest] of versions)
      for (const _ of [1, 2]) await store.save([run('a', 0, end && end * HOUR, rest)]);
    expect(await allPages(store, 'runs', {})).toMatchObject([{ hours: { gpu: hours }, estimated }]);
    expect(await total(store)).toBe(hours);
  });

  test('any text stays text', async () => {
    await using store = await open();
    const users = [
      "'; drop table sluice_runs; --",
      '%',
      '\\',
      '$1?',
      'Zoë 😀',
      'a\0b',
      randomBytes(9000).toString('hex'),
    ];
    await store.save(users.map((user, index) => run(`${index}`, 0, HOUR, { user, message: user })));
    for (const user of users) {
      expect(await allPages(store, 'runs', { user })).toMatchObject([{ message: user }]);
      expect(await total(store, { user })).toBe(2);
    }
  });

  test('retention removes runs that have ended, with their hours', async () => {
    const target = await newTarget();
    await using store = await HistoryStore.open(target);
    const old = Array.from({ length: 600 }, (_, index) => run(`old-${index}`, index, DAY + HOUR, { user: 'bo' }));
    await store.save([...old, run('long', 0, 3 * DAY), run('open', 9 * DAY)]);
    expect([await store.prune(T0 + 2 * DAY), await store.prune(T0 + 2 * DAY)]).toEqual([true, false]);
    expect(await allPages(store, 'usage', { by: ['user'] })).toEqual([{ user: 'ada', hours: { gpu: 2 * 4 * 24 } }]);
    expect(await execute(target, 'select day from sluice_days')).toHaveLength(3);
    expect(await store.unreleased([])).toMatchObject([{ job: 'job/open' }]);
    expect((await store.runs({ since: T0, limit: 1 }, NOW)).gaps).toEqual([{ until: '2027-01-03T00:00:00Z' }]);
  });

  test('an answer names the gaps that touch its period', async () => {
    await using store = await open();
    const at = (hour) => hour && T0 + hour * HOUR;
    const progress = [[1, 1], [2], [3, 3], [4, 4], [6], [7, 7], [9]];
    for (const [until, gapUntil] of progress) await store.noteProgress({ recordedUntil: at(until) }, at(gapUntil));
    async function gapsIn(since, until, now = 9) {
      const question = { since: at(since), until: at(until), by: [], limit: 1 };
      const { gaps } = await store.runs(question, at(now));
      expect((await store.usage(question, at(now))).gaps).toEqual(gaps);
      return gaps?.map((gap) => [gap.since, gap.until].map((time) => time && new Date(time).getUTCHours()).join('-'));
    }
    expect(await gapsIn(undefined, undefined)).toEqual(['2-4', '6-7']);
    expect(await gapsIn(0.5, 2)).toEqual(['-1']);
    expect(await gapsIn(3, 6)).toEqual(['2-4']);
    expect(await gapsIn(5, 6)).toBeUndefined();
    expect(await gapsIn(8, undefined, 10)).toEqual(['9-']);
    expect(await gapsIn(8, 9, 10)).toBeUndefined();
  });

  test('a migration keeps the runs, and one that fails changes nothing', async () => {
    const target = await newTarget();
    await using store = await HistoryStore.open(target);
    await store.save([run('a', 0, HOUR)]);
    const database = await connect(target);
    const addColumn = ({ schema }) => schema.alterTable('sluice_runs').addColumn('more', 'text').execute();
    await expect(migrate(database, [...MIGRATIONS, addColumn, () => Promise.reject(new Error('no'))])).rejects.toThrow(
      'no',
    );
    expect(await total(store)).toBe(2);
    await migrate(database, [...MIGRATIONS, addColumn]);
    await database.tables.destroy();
    expect(await execute(target, 'select job, more from sluice_runs')).toEqual([{ job: 'job/a', more: null }]);
    await expect(store.save([run('b', 0, HOUR)])).rejects.toThrow('schema has the version 2');
  });

  test('a newer schema is refused and left untouched', async () => {
    const target = await newTarget();
    await execute(target, 'create table sluice_history (schema_version integer)');
    await execute(target, 'insert into sluice_history values (99)');
    const contents = async () =>
      name === 'SQLite' ? readFileSync(target) : execute(target, 'select xmin::text, * from sluice_history');
    const before = await contents();
    await expect(HistoryStore.open(target)).rejects.toThrow(
      'schema has the version 99, and this Sluice knows only up to 1',
    );
    expect(await contents()).toEqual(before);
    await expect(execute(target, 'select * from sluice_runs')).rejects.toThrow('sluice_runs');
  });

  test('what version 1 stored still opens', async () => {
    const target = await newTarget();
    const statements = readFileSync(new URL('../test/version-1.sql', import.meta.url), 'utf8').split(';\n');
    for (const statement of statements.filter(Boolean)) await execute(target, statement);
    await using store = await HistoryStore.open(target);
    expect(await allPages(store, 'runs', {})).toMatchObject([
      { job: 'job/train', user: 'ada', hours: { gpu: 3 }, labels: { team: 'x' } },
    ]);
    expect(await total(store)).toBe(3);
    expect((await store.runs({ until: T0 + HOUR, limit: 1 }, NOW)).gaps).toEqual([
      { since: '2027-01-01T00:06:40Z', until: '2027-01-01T00:07:00Z' },
    ]);
    await store.prune(NOW);
    expect(await execute(target, 'select day from sluice_days')).toEqual([]);
  });
});
