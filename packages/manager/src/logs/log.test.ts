import { Writable } from 'node:stream';
import { expect, test } from 'vitest';
import { createLog, withFields } from './log.ts';

function linesOf(options, use) {
  let text = '';
  const output = new Writable({ write: (chunk, _, done) => ((text += chunk), done()) });
  use(createLog({ ...options, output }));
  return text.split('\n').slice(0, -1);
}

function atEveryLevel(log) {
  log.error('e');
  log.warn('w');
  log.info('i');
  log.debug('d');
  log.at(3)?.('3');
}

test.each([
  ['panic', []],
  ['error', ['error']],
  [undefined, ['error', 'warn', 'info']],
  [2, ['error', 'warn', 'info', 'Level(-2)']],
  [6, ['error', 'warn', 'info', 'Level(-2)', 'Level(-3)']],
])('level %s shows %j', (level, want) => {
  expect(linesOf({ level }, atEveryLevel).map((line) => JSON.parse(line).level)).toEqual(want);
});

test("a line has Kueue's fields, with the role of the moment", () => {
  let role = 'follower';
  const lines = linesOf({ level: 3 }, (plain) => {
    const log = withFields(plain, () => ({ 'replica-role': role }));
    log.info('One.', { amount: 2n ** 64n });
    role = 'leader';
    log.at(3)('Two.', { logger: 'scheduler' });
  });
  const ts = expect.stringMatching(/^\d{4}-.*\.\d{3}Z$/);
  expect(lines.map((line) => JSON.parse(line))).toEqual([
    { level: 'info', ts, logger: 'sluice', msg: 'One.', 'replica-role': 'follower', amount: '18446744073709551616' },
    { level: 'Level(-3)', ts, logger: 'scheduler', msg: 'Two.', 'replica-role': 'leader' },
  ]);
});

test.each([
  ['epoch', /^\d{10}(\.\d+)?$/],
  ['millis', /^\d{13}$/],
  ['nano', /^\d{19}$/],
  ['rfc3339', /:\d\dZ$/],
])('time can be written as %s', (timeEncoding, pattern) => {
  expect(String(JSON.parse(linesOf({ timeEncoding }, (log) => log.info('i'))[0]).ts)).toMatch(pattern);
});

test.each([
  [undefined, [true, false]],
  ['info', [true, true]],
  ['panic', [false, false]],
])('with a stacktrace level of %s, an error and a warning keep their stacks: %j', (stacktraceLevel, want) => {
  const lines = linesOf(
    { stacktraceLevel },
    (log) => (log.error('e', { stack: 'here' }), log.warn('w', { stack: 'here' })),
  );
  expect(lines.map((line) => line.includes('here'))).toEqual(want);
});

test('a console line is plain to read', () => {
  const [line] = linesOf({ encoder: 'console' }, (log) =>
    log.warn('Late.', { object: 'a/b', cause: 'no room', none: undefined }),
  );
  expect(line).toMatch(/Z .*warn.* Late\. object=a\/b cause="no room"$/);
});

test.each(['json', 'console'])(
  'in %s, text from the cluster can neither break a line nor drive a terminal',
  (encoder) => {
    const hostile = 'a\n\u001b[2J\u009b\u202e\u2028';
    const lines = linesOf({ encoder }, (log) => log.info(hostile, { name: hostile }));
    expect(lines).toHaveLength(1);
    expect(lines[0].slice(lines[0].indexOf('a\\'))).toMatch(/^[ -~]+$/);
  },
);
