// Finds the imports between the files of one source folder.
import { globSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { parseSync, Visitor } from 'oxc-parser';

/** Both paths are relative to the source folder. */
export interface Import {
  readonly from: string;
  readonly to: string;
}

/** Includes type imports, re-exports and dynamic imports. Leaves out packages, and files outside the source folder. */
export function importsOf(file: string, text: string): Import[] {
  const { program, errors } = parseSync(file, text);
  if (errors[0]) throw new Error(`${file}: ${errors[0].message}`);
  const specifiers: unknown[] = [];
  const add = ({ source }: { source: object | null }): void => {
    if (source && 'value' in source) specifiers.push(source.value);
  };
  new Visitor({
    ImportDeclaration: add,
    ImportExpression: add,
    TSImportType: add,
    ExportAllDeclaration: add,
    ExportNamedDeclaration: add,
  }).visit(program);
  return [...new Set(specifiers)]
    .flatMap((specifier) => (typeof specifier === 'string' && specifier.startsWith('.') ? specifier : []))
    .map((specifier) => ({ from: file, to: join(dirname(file), specifier) }))
    .filter(({ to }) => !to.startsWith('../'));
}

/** The imports of every file in a folder and below it, except the tests. */
export function importsUnder(folder: string): Import[] {
  return globSync('**/*.{ts,tsx,js}', { cwd: folder, exclude: ['**/*.test.*', '**/node_modules'] })
    .sort()
    .flatMap((file) => importsOf(file, readFileSync(join(folder, file), 'utf8')));
}
