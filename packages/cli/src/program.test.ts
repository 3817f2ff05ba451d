import { spawnSync } from 'node:child_process';
import { globSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

import { expect, test } from 'vitest';

import { documented, reference } from '../test/reference.ts';
import { withFlagsAfterCommand } from './arguments/flag-order.ts';
import { examplesOf } from './arguments/help.ts';
import { createProgram, nameOf } from './program.ts';

const program = await createProgram();

function sluice(words, nodeFlags = []) {
  const main = fileURLToPath(new URL('main.ts', import.meta.url));
  const env = { ...process.env, FORCE_COLOR: undefined, KUBECONFIG: '/no/such/kubeconfig' };
  return spawnSync(process.execPath, ['--conditions=@sluice/source', ...nodeFlags, main, ...words], {
    env,
    encoding: 'utf8',
  });
}

test('docs/cli.md is up to date', async () => {
  await expect(reference(program)).toMatchFileSnapshot('../../../docs/cli.md');
});

test('every command shows examples', () => {
  expect(program.commands.filter((command) => !examplesOf(command)).map((command) => command.name())).toEqual([
    '__complete',
  ]);
});

/** The command lines in the manual's code blocks. Those of docs/cli.md are the commands' own examples. */
function linesOfManual() {
  const root = fileURLToPath(new URL('../../..', import.meta.url));
  return globSync(['README.md', 'docs/*.md', '*/*/README.md'], { cwd: root, exclude: ['docs/cli.md', 'node_modules'] })
    .flatMap((page) => readFileSync(join(root, page), 'utf8').match(/```(sh|console)\n.*?```/gs) ?? [])
    .flatMap((block) => block.match(/(?<=^(\$ )?(sluice|npm run -s sluice --) )[a-z].*?(?= +#|$)/gm) ?? []);
}

test('every example, and every line of the manual, is a command line that parses', async () => {
  const lines = documented(program).flatMap((command) => examplesOf(command).match(/(?<=^sluice ).*/gm) ?? []);
  for (const line of [...lines, ...linesOfManual()]) {
    const inert = await createProgram();
    const reached = [];
    const disarm = (command) => {
      command.exitOverride().commands.forEach(disarm);
      if (command.commands.length === 0) command.action(() => void reached.push(line));
    };
    disarm(inert);
    const words = line
      .replace(/ [>|].*/, '')
      .match(/"[^"]*"|'[^']*'|\S+/g)
      .map((word) => word.replace(/^(["'])(.*)\1$/, '$2'));
    await inert.parseAsync(words, { from: 'user' });
    expect(reached).toEqual([line]);
  }
});

test('--help loads no package but commander', () => {
  const hook = `import { registerHooks } from 'node:module';
    registerHooks({ resolve: (name, context, next) => (/^[@a-z][^:]*$/.test(name) && console.error(name), next(name, context)) });`;
  const { stdout, stderr } = sluice(
    ['list', 'workload', '--help'],
    [`--import=data:text/javascript,${encodeURIComponent(hook)}`],
  );
  expect(stdout).toContain('Examples:');
  expect(new Set(stderr.trim().split('\n'))).toEqual(new Set(['commander']));
});

test.each(['--help', 'help stop', 'stop cq --help'])(
  '%s is the same with only the named commands loaded',
  async (line) => {
    const words = line.split(' ');
    const helpOf = ({ commands }) =>
      commands.filter((one) => words.includes(one.name())).map((one) => one.helpInformation());
    const partial = await createProgram('sluice', words);
    expect([partial.helpInformation(), helpOf(partial)]).toEqual([program.helpInformation(), helpOf(program)]);
    expect(partial.commands.find((one) => one.name() === 'list').commands).toEqual([]);
  },
);

test('the usage of delete workload shows several names or --all, and -A only with that', () => {
  expect(sluice(['delete', 'workload', '--help']).stdout.split('\n')[0]).toContain('(NAME... | --all [-A])');
});

test.each([
  ['lsit', /unknown command 'lsit' \(Did you mean list\?\)/],
  ['list workload --status running', /'running' is invalid.* pending/],
  ['list pods', /required option '--for/],
  ['list cq -o xml', /'xml' is invalid/],
  ['list cq', /\/no\/such\/kubeconfig/],
  ['list cq --request-timeout soon', /--request-timeout: "soon"/],
  ['stop cq', /missing required argument/],
  ['stop cq a --dry-run maybe', /none, client, server/],
  ['create cq Team', /"Team" is not a name/],
  ['create cq a --nominal-quota f:cpu=1 --borrowing-limit f:cpu=1', /ClusterQueue a: .*borrowingLimit/],
  ['delete workload a -A', /only with --all/],
  ['delete workload a --all', /or else give --all/],
  ['import -n a --queuelabel team', /--queuemapping/],
  ['convert missing\u001B.yaml', /missing\\u001b\.yaml: no such file/],
])('a mistake gets one line and status 1: %j', (line, message) => {
  const { status, stdout, stderr } = sluice(line.split(' '));
  expect({ status, stdout, lines: stderr.trimEnd().split('\n') }).toEqual({
    status: 1,
    stdout: '',
    lines: [expect.stringMatching(message)],
  });
});

test.each([
  ['-n list list -A workload -o json', 'list workload -n list -A -o json'],
  ['--context=a stop --dry-run client cq b', 'stop cq --context=a --dry-run client b'],
  ['list lq -o=json -l=a=b -A=true --insecure-skip-tls-verify=false', 'list lq --output=json --selector=a=b -A'],
  ['get lq -o=json', 'get lq -o=json'],
  ['submit -n=a -- run -n=b --dry-run=false', 'submit --namespace=a -- run -n=b --dry-run=false'],
  ['--help', '--help'],
  ['-n a lsit cq', 'lsit cq'],
])('"%s" is read as "%s"', (line, want) => {
  expect(withFlagsAfterCommand(program, line.split(' ')).join(' ')).toBe(want);
});

test.each([
  ['/lib/dist/main.js', 'sluice', []],
  ['/bin/kueuectl', 'kueuectl', []],
  ['/bin/kubectl-kueue', 'kubectl kueue', []],
  ['/bin/kubectl_complete-sluice', 'kubectl sluice', ['__complete']],
])('%s calls itself %s', (executable, name, leadingArguments) => {
  expect(nameOf(executable)).toEqual({ name, leadingArguments });
});
