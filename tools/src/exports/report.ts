// What a package promises its users: the declaration of each name that it exports, without comments.
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { parseSync, type Statement } from 'oxc-parser';

/** The declarations of each name. A schema and its type share one. */
type Declarations = Map<string, string[]>;

/** The types that are inferred from schemas take pages. The CRDs and the Configuration's reference state the same. */
const abridged = (declaration: string): string =>
  declaration
    .replace(/^(const \w+): .*?\bZod[A-Z]\w*<.*/s, '$1: /* a zod schema */;')
    .replaceAll(/^( +)(\w+: Kind<)\{\n.*?\n\1\}(, [^>]+)?>;/gms, '$1$2…$3>;');

function namesIn(statement: Statement): string[] {
  if (statement.type === 'VariableDeclaration') {
    return statement.declarations.flatMap(({ id }) => (id.type === 'Identifier' ? [id.name] : []));
  }
  return 'id' in statement && statement.id?.type === 'Identifier' ? [statement.id.name] : [];
}

function exportsOf(file: string): Declarations {
  const text = readFileSync(file, 'utf8');
  const { program, module } = parseSync(file, text);
  const local: Declarations = new Map();
  for (const statement of program.body) {
    const declaration = statement.type === 'ExportNamedDeclaration' ? statement.declaration : statement;
    if (!declaration) continue;
    const written = text.slice(declaration.start, declaration.end).replace(/^declare /, '');
    for (const name of namesIn(declaration)) {
      local.set(name, [...(local.get(name) ?? []), abridged(written)]);
    }
  }

  const exported: Declarations = new Map();
  for (const { moduleRequest, importName, localName, exportName } of module.staticExports.flatMap((s) => s.entries)) {
    const from = moduleRequest?.value;
    const source = from?.startsWith('.') ? exportsOf(join(dirname(file), from.replace(/\.[jt]s$/, '.d.ts'))) : local;
    const [inner, outer] = [importName.name ?? localName.name, exportName.name ?? 'default'];
    if (!inner) for (const [name, declarations] of source) exported.set(name, declarations);
    else if (inner !== outer) exported.set(outer, [`// ${outer} is ${inner}`]);
    else exported.set(outer, source.get(inner) ?? [`// ${outer} is that of ${from}`]);
  }
  return exported;
}

/** `entry` is a declaration file that was built without comments. */
export function reportOf(entry: string): string {
  const sorted = [...exportsOf(entry)].sort(([a], [b]) => a.localeCompare(b, 'en'));
  return sorted.map(([, declarations]) => `${declarations.join('\n')}\n`).join('\n');
}
