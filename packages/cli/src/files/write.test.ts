import { chmodSync, chownSync, existsSync, lstatSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { gunzipSync, gzipSync } from 'node:zlib';

import { describe, expect, test } from 'vitest';

import { folderWith } from '../../test/shell.ts';
import { writeText } from './write.ts';

const SIMULATE = 'sluice simulate -f queues.yaml --trace jobs.csv';
const OLD = `# ${'long '.repeat(500)}\n{apiVersion: kueue.x-k8s.io/v1beta1, kind: ClusterQueue, metadata: {name: a}}\n`;
const isRoot = process.geteuid() === 0;
/** A write past one block stops short and then fails, as on a disk that fills. */
const SMALL_DISK = 'ulimit -f 1';

describe('a file', () => {
  test('keeps its mode, its owner and the links to it', async () => {
    const { path, read } = folderWith({ 'real/a': 'old' });
    chmodSync(path('real/a'), 0o664);
    if (isRoot) chownSync(path('real/a'), 1234, 5678);
    const { mode, uid, gid } = statSync(path('real/a'));
    symlinkSync('real/a', path('link'));
    symlinkSync('real/b', path('dangling'));
    await writeText(path('link'), ['n', 'ew']);
    await writeText(path('dangling'), ['made']);
    expect([read('real/a'), read('real/b')]).toEqual(['new', 'made']);
    expect(statSync(path('real/a'))).toMatchObject({ mode, uid, gid });
    expect(['link', 'dangling'].map((name) => lstatSync(path(name)).isSymbolicLink())).toEqual([true, true]);
  });

  test.each(['a', 'a.gz'])('%s stays as it was if making its text fails', async (name) => {
    const { path, read, list } = folderWith({ [name]: 'old' });
    const before = list();
    function* chunks() {
      yield 'half';
      throw new Error('on purpose');
    }
    await expect(writeText(path(name), chunks())).rejects.toThrow('on purpose');
    expect([read(name), list()]).toEqual(['old', before]);
  });

  test.each([
    ['absent/a', 'no such file or directory'],
    ['real', 'it names a folder'],
    ['new/', 'it names a folder'],
    ['loop', 'too many symbolic links'],
  ])('cannot be %s', async (name, cause) => {
    const { path } = folderWith({ 'real/a': '' });
    symlinkSync('loop', path('loop'));
    await expect(writeText(path(name), ['text'])).rejects.toThrow(`${path(name)}: ${cause}`);
  });

  test.each([`${SIMULATE} --report old.yaml`, 'sluice convert -i old.yaml'])('outlasts a full disk: %s', (line) => {
    const { run, read, list } = folderWith({ 'old.yaml': OLD });
    const before = list();
    expect(run(`${SMALL_DISK}; ${line}`)).toMatchObject({ status: 1, stderr: 'sluice: old.yaml: file too large\n' });
    expect([read('old.yaml'), list()]).toEqual([OLD, before]);
  });

  test('that is gzipped is still gzipped after convert -i', () => {
    const { run, path } = folderWith({ 'old.yaml.gz': gzipSync(OLD) });
    expect(run('sluice convert -i old.yaml.gz').status).toBe(0);
    expect(String(gunzipSync(readFileSync(path('old.yaml.gz'))))).toBe(OLD.replace('v1beta1', 'v1beta2'));
  });
});

test.each([
  ['a named pipe', `mkfifo pipe; cat pipe >> out & ${SIMULATE} --report pipe; wait; test -p pipe`],
  ['/dev/stdout', `${SIMULATE} --report /dev/stdout >> out`],
  ['-', `${SIMULATE} --report - | cat >> out`],
  ['a descriptor', `${SIMULATE} --report /dev/fd/3 3>> out`],
])('%s is written to, and not replaced', (_, script) => {
  const { run, read } = folderWith({ out: 'earlier\n' });
  expect(run(script).status).toBe(0);
  expect(read('out')).toMatch(/^earlier\n<!doctype html>.*<\/html>\s*$/is);
});

describe('an output is refused', () => {
  const kubeconfig = JSON.stringify({
    clusters: [{ name: 'c', cluster: { server: 'https://127.0.0.1:1', 'certificate-authority': 'ca.crt' } }],
    users: [{ name: 'u', user: { 'client-key': 'key.pem', tokenFile: 'token' } }],
  });
  const files = {
    '.kube/config': kubeconfig,
    'other/config': kubeconfig,
    'other/ca.crt': 'authority',
    'other/key.pem': 'key',
    'other/token': 'token',
    'more/a.yaml': OLD,
    'adapter.mjs': '// code',
    'sluice.yaml':
      '{apiVersion: config.kueue.x-k8s.io/v1beta2, kind: Configuration, integrations: {frameworks: [./adapter.mjs]}}',
  };
  test.each([
    ['jobs.csv', `${SIMULATE} --report more/../jobs.csv`],
    ['jobs.csv', `ln -s jobs.csv link; ${SIMULATE} --report link`],
    ['queues.yaml', `ln queues.yaml link; ${SIMULATE} --report link`],
    ['jobs.csv', 'sluice simulate -f queues.yaml --trace - --report jobs.csv < jobs.csv'],
    ['jobs.csv', `${SIMULATE} -o csv >> jobs.csv`],
    ['more/a.yaml', `${SIMULATE} --compare more --report more/a.yaml`],
    ['adapter.mjs', `${SIMULATE} --config sluice.yaml --report adapter.mjs`],
    ['more/a.yaml', `${SIMULATE} --report more/a.yaml >> more/a.yaml`],
    ['more/a.yaml', 'sluice convert more >> more/a.yaml'],
    ['sluice.yaml', 'sluice snapshot --config sluice.yaml sluice.yaml'],
    ['.kube/config', 'sluice snapshot ~/.kube/config'],
    ['other/config', 'KUBECONFIG=absent:.kube/config:other/config sluice snapshot other/config'],
    ['other/ca.crt', 'KUBECONFIG=other/config sluice snapshot other/ca.crt'],
    ['other/key.pem', 'sluice snapshot --kubeconfig other/config other/key.pem'],
    ['other/token', 'sluice snapshot --kubeconfig other/config other/token'],
    ['other/key.pem', 'sluice snapshot --client-key other/key.pem other/key.pem'],
  ])('that would change %s: %s', (file, script) => {
    const { run, read } = folderWith(files);
    const before = read(file);
    expect(run(script)).toMatchObject({ status: 1, stderr: expect.stringMatching(/^sluice: .* the same file.*\n$/) });
    expect(read(file)).toBe(before);
  });

  test.each([
    ['--report absent/a.html', 'absent/a.html: no such file or directory'],
    ['--report - -o json', '--report and -o cannot both use the standard output'],
  ])('before any trace is read: %s', (flags, message) => {
    const { stderr } = folderWith({ 'jobs.csv': 'no trace' }).run(`${SIMULATE} ${flags}`);
    expect(stderr).toBe(`sluice: ${message}\n`);
  });
});

describe('the standard output', () => {
  const KUBECTL = { 'bin/kubectl': '#!/bin/sh\nseq 1000\nexit 0\n' };

  test.each([
    'sluice manifests',
    'sluice --help',
    'sluice convert old.yaml',
    `${SIMULATE} --report -`,
    'chmod +x bin/kubectl; PATH=$PWD/bin:$PATH sluice get clusterqueue',
  ])('that fills up fails %s', (line) => {
    const result = folderWith({ 'old.yaml': OLD, ...KUBECTL }).run(`${SMALL_DISK}; ${line} > out`);
    expect(result).toMatchObject({ status: 1, stderr: 'sluice: cannot write the standard output: file too large\n' });
  });

  test.runIf(existsSync('/dev/full'))('that is full fails plan with the status of an error, not of a refusal', () => {
    expect(folderWith().run('sluice plan --offline -f queues.yaml > /dev/full')).toMatchObject({
      status: 2,
      stderr: 'sluice: cannot write the standard output: no space left on device\n',
    });
  });

  test.each(['sluice manifests', `${SIMULATE} -o csv`])('whose reader has left ends %s quietly', (line) => {
    expect(folderWith().run(`set -o pipefail; ${line} | true`)).toMatchObject({ status: 0, stderr: '' });
  });
});
