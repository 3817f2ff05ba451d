// Whatever the manual points at exists: files, headings, scripts and examples.
import { existsSync, globSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT, manifestOf } from '../release/workspace.ts';

const pages = globSync(['*.md', 'docs/*.md', '{packages,integrations,examples}/{,*/}README.md'], { cwd: ROOT }).sort();
const read = (page) => readFileSync(join(ROOT, page), 'utf8');
const found = (text, pattern) => Array.from(text.matchAll(pattern), ([, match]) => match);
const proseOf = (page) => read(page).replaceAll(/```.*?```/gs, '');

/** As GitHub makes them. */
const anchorsOf = (page) =>
  found(proseOf(page), /^#+ (.*)/gm).map((heading) =>
    heading
      .toLowerCase()
      .replaceAll(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

function leadsSomewhere(page, link) {
  const [file, anchor] = link.split('#');
  const target = file ? join(dirname(page), file) : page;
  return existsSync(join(ROOT, target)) && (!anchor || anchorsOf(target).includes(anchor));
}

test.each(pages)('%s points at nothing that is missing', (page) => {
  const { scripts } = manifestOf('.');
  expect([
    ...found(proseOf(page), /\]\((?!https?:)([^)\s]+)\)/g).filter((link) => !leadsSomewhere(page, link)),
    ...found(read(page), /npm run (?:-s )?([\w:]+)(?![\w:]| -w| --workspaces)/g).filter((name) => !(name in scripts)),
    ...found(read(page), /[ `](examples\/[\w./-]*\w)/g).filter((path) => !existsSync(join(ROOT, path))),
  ]).toEqual([]);
});
