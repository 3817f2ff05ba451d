import { spawnSync, type SpawnSyncOptions } from 'node:child_process';

import { InputError } from '@sluice/api';

function runKubectl(args: readonly string[], options: SpawnSyncOptions, purpose: string): ReturnType<typeof spawnSync> {
  const result = spawnSync('kubectl', args, options);
  if (result.status !== null || result.signal) return result;
  throw new InputError(`${purpose} needs kubectl on your PATH (${result.error?.message})`);
}

/** Hands the terminal to kubectl, and ends with its status. */
export function passToKubectl(args: readonly string[]): void {
  process.exitCode = runKubectl(args, { stdio: 'inherit' }, `"${args[0]}"`).status ?? 1;
}

export interface Template {
  language: 'jsonpath' | 'jsonpath-as-json' | 'go-template';
  text: string;
  allowMissingKeys: boolean;
}

/** kubectl fills in the template, with no cluster, so that both languages mean exactly what they mean to it. */
export function fillTemplate({ language, text, allowMissingKeys }: Template, data: object): string {
  // kubectl would take a list apart, so the data travels as one field of another object.
  const input = JSON.stringify({ apiVersion: 'v1', kind: 'Output', metadata: { name: 'output' }, data });
  const template = language === 'go-template' ? `{{block "data" .data}}${text}{{end}}` : `{range .data}${text}{end}`;
  const args = [
    'patch',
    '--local',
    '--kubeconfig=/dev/null',
    '--filename=-',
    '--type=merge',
    '--patch={}',
    `--allow-missing-template-keys=${allowMissingKeys}`,
    `--output=${language}=${template}`,
  ];
  const { status, stdout, stderr } = runKubectl(args, { input, maxBuffer: Infinity }, `-o ${language}`);
  if (status === 0) return String(stdout);
  const [cause] = String(stderr)
    .replace(/^error: /, '')
    .split('\n');
  throw new InputError(`-o ${language}: ${cause?.replace(template, text)}`);
}
