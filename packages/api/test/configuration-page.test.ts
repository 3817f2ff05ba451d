import { readFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { expect, test } from 'vitest';
import { z } from 'zod';

import { Settings } from '../src/configuration/settings.ts';
import { defaultConfiguration, gates, gatesNeededBy, parseConfiguration } from '../src/index.ts';
import { meanings } from './field-meanings.ts';

const template = readFileSync(new URL('configuration-page.md', import.meta.url), 'utf8');
const code = (text) => `\`${text}\``;
const table = (head, rows) =>
  [head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');

/** Each field that has a meaning of its own, or nothing within it. */
function fieldsOf(schema, value, path = '') {
  if (Object.hasOwn(meanings, path) || !schema.properties) return [{ path, schema, value }];
  return Object.entries(schema.properties).flatMap(([name, field]) =>
    fieldsOf(field, value?.[name], path ? `${path}.${name}` : name),
  );
}
const schema = z.toJSONSchema(Settings, { io: 'input', unrepresentable: 'any' });
const fields = fieldsOf(schema, defaultConfiguration({ admissionFairSharing: {} }));

function defaultOf({ schema, value }) {
  const isDuration = typeof value === 'number' && (schema.type === 'string' || schema.anyOf);
  if (isDuration && value >= 86_400_000) return code(`${value / 3_600_000}h`);
  if (isDuration) return code(value > 0 && value % 60_000 === 0 ? `${value / 60_000}m` : `${value / 1000}s`);
  if (Array.isArray(value)) return value.map(code).join(', ');
  return value === undefined || typeof value === 'object' ? '' : code(String(value).replace(tmpdir(), '$TMPDIR'));
}

test('every field is explained, and nothing else', () => {
  expect(fields.map(({ path }) => path).sort()).toEqual(Object.keys(meanings).sort());
});

test("the page's example is valid", () => {
  expect(parseConfiguration(/```yaml\n(.*?)```/s.exec(template)[1], 'example').waitForPodsReady.timeout).toBe(600_000);
});

test('docs/configuration.md is up to date', async () => {
  const fieldRows = fields.map((field) => [code(field.path), defaultOf(field), meanings[field.path]]);
  const gateRows = Object.entries(gates).map(([name, gate]) => [
    code(name),
    gate.default ? 'on' : 'off',
    gate.otherValue,
    gatesNeededBy(name).map(code).join(', '),
  ]);
  const page = template
    .replace('{{fields}}', () => table(['Field', 'Default', 'Meaning'], fieldRows))
    .replace('{{gates}}', () => table(['Gate', 'Default', 'The other value', 'Needs'], gateRows));
  await expect(page).toMatchFileSnapshot('../../../docs/configuration.md');
});

test('docs/compatibility.md lists the features that are not built, and no others', () => {
  const page = readFileSync(new URL('../../../docs/compatibility.md', import.meta.url), 'utf8');
  const listed = page.slice(page.indexOf('| Area')).match(/(?<=`)\w+(?=`)/g);
  const missing = Object.keys(gates).filter((name) => !gates[name].default && gates[name].otherValue === 'refused');
  expect(listed.sort()).toEqual(missing.sort());
});
