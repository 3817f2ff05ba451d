import { readFileSync } from 'node:fs';
import { parseDocuments } from '@sluice/api';
import { expect, test } from 'vitest';

import { families, hasRole, ownerLabelsOf } from '../src/metrics/catalog.ts';

const read = (file) => readFileSync(new URL(file, import.meta.url), 'utf8');
const code = (text) => `\`${text}\``;

function rowOf(family) {
  const { name, type, labels, help, bounds, local, needs, byWorkload } = family;
  const marks = [byWorkload && 'W', local && (local.byWorkload ? 'L(W)' : 'L')].filter(Boolean).join(' ');
  const range = ({ bounds }) => `${bounds[0]} to ${bounds.at(-1)} s`;
  const notes = [
    bounds && `Buckets: ${range(family)}${local && local.bounds !== bounds ? ` (L: ${range(local)})` : ''}.`,
    needs && `Needs ${code(needs)}.`,
  ];
  const cells = [`${code(name)} ${marks}`.trim(), type, [...ownerLabelsOf(family), ...labels].map(code).join(', ')];
  return `| ${cells.join(' | ')} | ${[help, ...notes].filter(Boolean).join(' ')} |`;
}

function tableOf(isWanted) {
  const twins = new Set(families.map(({ local }) => local));
  const rows = families.filter((family) => !twins.has(family) && isWanted(family.name)).map(rowOf);
  return ['| Name | Type | Labels | Meaning |', '| --- | --- | --- | --- |', ...rows].join('\n');
}

test('docs/metrics.md is up to date', async () => {
  const isKueues = (name) => /^(multi)?kueue_/.test(name);
  const page = read('metrics-page.md')
    .replace('{{kueue}}', tableOf(isKueues))
    .replace(
      '{{own}}',
      tableOf((name) => !isKueues(name)),
    );
  await expect(page).toMatchFileSnapshot('../../../docs/metrics.md');
});

const { panels, templating } = JSON.parse(read('../monitoring/dashboard.json'));
const [{ spec }] = parseDocuments(read('../monitoring/alerts.yaml'), 'alerts.yaml');
const queries = [
  ...panels.flatMap(({ title, targets = [] }) => targets.map(({ expr }) => [title, expr])),
  ...templating.list.filter(({ type }) => type === 'query').map(({ name, query }) => [name, query]),
  ...spec.groups.flatMap(({ rules }) => rules.map(({ alert, expr }) => [alert, expr])),
];

test.each(queries)('"%s" names only series and labels that exist', (_, query) => {
  const served = families.flatMap((family) =>
    (family.bounds ? ['_bucket', '_count', '_sum'] : ['']).map((suffix) => ({ family, name: family.name + suffix })),
  );
  const selectors = [...query.matchAll(/\b((?:kueue|sluice|process|nodejs|leader)_\w+)(?:\{(.*?)\})?/g)];
  expect(selectors).not.toEqual([]);
  const labels = ['job', 'instance', 'le'];
  for (const [, name] of selectors) {
    expect(served.map((one) => one.name)).toContain(name);
    const { family } = served.find((one) => one.name === name);
    labels.push(...ownerLabelsOf(family), ...family.labels, ...(hasRole(family) ? ['replica_role'] : []));
  }
  const matched = query.match(/\w+(?=[=!]+~?")/g) ?? [];
  const grouped = [...query.matchAll(/\b(?:by|on|ignoring) \((.*?)\)/g)].flatMap(([, list]) => list.split(', '));
  expect(labels).toEqual(expect.arrayContaining([...matched, ...grouped]));
});
