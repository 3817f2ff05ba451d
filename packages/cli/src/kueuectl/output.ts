import { groupOf, InputError, type KubeObject } from '@sluice/api';
import { stringify } from 'yaml';
import { readText } from '../files/text.ts';
import { KUBERNETES_YAML } from '../files/yaml.ts';
import { sanitize, sanitizeLines } from '../terminal/text.ts';
import type { ChangeFlags, DryRun, OutputFlags } from './flags.ts';
import { fillTemplate } from './kubectl.ts';

/** `clusterqueue.kueue.x-k8s.io/main`, or `pod/train`. */
export const fullName = ({ apiVersion, kind, metadata }: KubeObject): string =>
  sanitize(`${[kind.toLowerCase(), groupOf(apiVersion)].filter(Boolean).join('.')}/${metadata.name}`);

export const dryRunNote = (dryRun: DryRun): string => (dryRun === 'none' ? '' : ` (${dryRun} dry run)`);

/** Turns an object or a list into text. Undefined if the flags ask for a table or for names. */
export async function documentFormat(flags: OutputFlags): Promise<((document: object) => string) | undefined> {
  const { output = flags.template ? 'go-template' : 'wide', allowMissingTemplateKeys: allowMissingKeys = true } = flags;
  if (output === 'wide' || output === 'name') return undefined;
  if (output === 'json') return (document) => `${JSON.stringify(document, undefined, 4)}\n`;
  if (output === 'yaml')
    return (document) => stringify(document, { ...KUBERNETES_YAML, indentSeq: false, sortMapEntries: true });
  if (output === 'kyaml') return (document) => `---\n${kyaml(document)}\n`;

  const [, format = '', argument = flags.template] = /^([^=]*)(?:=(.*))?$/s.exec(output) ?? [];
  if (!argument) throw new InputError(`-o ${format} needs a template, as in -o ${format}=TEMPLATE`);
  const text = format.endsWith('file') ? await readText(argument, 1) : argument;
  const language = format === 'jsonpath-as-json' ? format : format.startsWith('jsonpath') ? 'jsonpath' : 'go-template';
  return (document) => fillTemplate({ language, text, allowMissingKeys }, document);
}

/** YAML in braces, with every string quoted. */
function kyaml(value: unknown, indent = ''): string {
  if (typeof value !== 'object' || value === null) return JSON.stringify(value);
  const keyOf = (key: string): string =>
    stringify(key, { version: '1.1' }) === `${key}\n` && /^[\w./-]+$/.test(key) ? key : JSON.stringify(key);
  const lines = Object.entries(value)
    .filter(([, field]) => field !== undefined)
    .map(
      ([key, field]) => `${indent}  ${Array.isArray(value) ? '' : `${keyOf(key)}: `}${kyaml(field, `${indent}  `)},\n`,
    );
  const inside = lines.length > 0 ? `\n${lines.join('')}${indent}` : '';
  return Array.isArray(value) ? `[${inside}]` : `{${inside}}`;
}

export function printDocument(text: string): void {
  process.stdout.write(sanitizeLines(text));
}

export function shown<T extends KubeObject>(object: T, { showManagedFields }: OutputFlags): T {
  return showManagedFields ? object : { ...object, metadata: { ...object.metadata, managedFields: undefined } };
}

/** Makes a change and reports it. A mistake in `-o` shows before anything is changed. */
export async function reportChange(flags: ChangeFlags, done: string, change: () => Promise<KubeObject>): Promise<void> {
  const format = await documentFormat(flags);
  const object = await change();
  if (format) printDocument(format(shown(object, flags)));
  else
    console.log(flags.output === 'name' ? fullName(object) : `${fullName(object)} ${done}${dryRunNote(flags.dryRun)}`);
}
