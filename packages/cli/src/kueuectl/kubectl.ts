import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';

import { InputError } from '@sluice/api';

import { canFillUp } from '../files/standard-output.ts';

const missingKubectl = (purpose: string, error: Error | undefined): InputError =>
  new InputError(`${purpose} needs kubectl on your PATH (${error?.message})`);

/** Hands the terminal to kubectl, and ends with its status. */
export async function passToKubectl(args: readonly string[]): Promise<void> {
  // kubectl exits with 0 when a table does not fit on the disk, so what goes to a file passes through here.
  const child = spawn('kubectl', args, { stdio: ['inherit', canFillUp() ? 'pipe' : 'inherit', 'inherit'] });
  child.stdout?.pipe(process.stdout);
  process.once('exit', () => child.kill());
  const [status] = (await once(child, 'close').catch((error: Error) => {
    throw missingKubectl(`"${args[0]}"`, error);
  })) as [number | null];
  process.exitCode = status ?? 1;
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
  const { status, signal, error, stdout, stderr } = spawnSync('kubectl', args, { input, maxBuffer: Infinity });
  if (status === null && !signal) throw missingKubectl(`-o ${language}`, error);
  if (status === 0) return String(stdout);
  const [cause] = String(stderr)
    .replace(/^error: /, '')
    .split('\n');
  throw new InputError(`-o ${language}: ${cause?.replace(template, text)}`);
}
