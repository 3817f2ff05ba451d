import { isDeepStrictEqual } from 'node:util';

import { InputError, parseDocuments } from '@sluice/api';
import { getIn } from '@sluice/core';
import { type Document, parseDocument } from 'yaml';

import { upgradeIn } from '../files/manifests.ts';
import { AS_TEXT, rewrite } from './rewrite.ts';

export interface Converted {
  text: string;
  /** What the user should check, since v1beta2 has no direct equivalent. */
  notes: string[];
}

export const mentionsV1beta1 = (text: string): boolean => text.includes('kueue.x-k8s.io/v1beta1');

const OLD_CONFIGURATION = /^apiVersion: *["']?config\.kueue\.x-k8s\.io\/v1beta1/m;

/** A YAML or JSON file with its v1beta1 objects as v1beta2. Documents that hold none stay as they are, to the byte. */
export function convertText(text: string, source: string): Converted {
  // Parsing the whole text first applies the size limits, and gives an error its line number in the file.
  parseDocuments(text, source);
  const notes: string[] = [];
  const convert = (part: string): string => {
    const [before] = mentionsV1beta1(part) ? parseDocuments(part, source) : [];
    const after = withEmbedded(upgradeIn(source, before), (embedded) => {
      const converted = convertText(embedded, `${source}: the Configuration in it`);
      notes.push(...converted.notes);
      return converted.text;
    });
    if (isDeepStrictEqual(before, after)) return part;
    notes.push(...notesOn(before, after).map((note) => `${source}: ${note}`));
    const written = write(part, before, after);
    if (isDeepStrictEqual(parseDocuments(written, source), [after])) return written;
    throw new InputError(
      `${source}: an alias shares a field that has to change. Write that field out, and convert again.`,
    );
  };
  const lineEnd = /\r\n?|\n/.exec(text)?.[0] ?? '\n';
  const parts = text.split(/(^(?:---|\.\.\.)(?:[ \t]+#.*|[ \t]*)(?:\r\n?|\n|$))/m);
  const converted = parts.map((part) => {
    const plain = part.replaceAll(/\r\n?/g, '\n');
    const result = convert(plain);
    return result === plain ? part : result.replaceAll('\n', lineEnd);
  });
  return { text: converted.join(''), notes };
}

/** A Configuration is mostly kept as a string: in a ConfigMap, or in Helm values. */
function withEmbedded(value: unknown, convert: (text: string) => string): unknown {
  if (typeof value === 'string') return OLD_CONFIGURATION.test(value) ? convert(value) : value;
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => withEmbedded(item, convert));
  return Object.fromEntries(Object.entries(value).map(([name, field]) => [name, withEmbedded(field, convert)]));
}

function write(part: string, before: unknown, after: unknown): string {
  const indent = /^( +|\t)[^\s#]/m.exec(part)?.[1] ?? '  ';
  if (/^\s*\{\s*"/.test(part)) return `${JSON.stringify(after, (_, value: unknown) => value ?? null, indent)}\n`;
  const document: Document = parseDocument(part, AS_TEXT);
  document.contents = rewrite(document.contents, before, after) as Document['contents'];
  return document.toString({
    indent: indent.length,
    indentSeq: !/^( *)[\w-]+:\n\1- /m.test(part),
    flowCollectionPadding: /[[{] \S/.test(part),
    lineWidth: 0,
    verifyAliasOrder: false,
  });
}

const NOTES = [
  [['spec', 'retryDelayMinutes'], 'has no successor, and was dropped'],
  [['queueVisibility'], 'was dropped: the visibility API lists waiting Workloads'],
  [['integrations', 'podOptions'], 'was dropped: managedJobsNamespaceSelector says where Pods are managed'],
  [['featureGates', 'DisableWaitForPodsReady'], 'was added, since v1beta2 waits for Pods unless it is told not to'],
] as const;

function notesOn(before: unknown, after: unknown): string[] {
  return NOTES.filter(([path]) => getIn(before, path) !== getIn(after, path)).map(
    ([path, note]) => `${path.join('.')} ${note}`,
  );
}
