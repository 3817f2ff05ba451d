// `bundle.ts DIR` builds the command, and copies it to DIR/node_modules with all that it needs, at the locked versions.
// The image and an install from git are both made of this.
import { cpSync, existsSync, realpathSync, rmSync } from 'node:fs';
import { findPackageJSON } from 'node:module';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { build } from './build.ts';
import { ROOT, manifestOf } from './workspace.ts';

/** What only a compiler or a debugger reads. */
const NOT_RUN = /\.(d\.[cm]?ts|map)$/;

/** The folders of a package and of all that it depends on, from the root. */
function closureOf(start: string): Set<string> {
  const folders = new Set([start]);
  for (const folder of folders) {
    const { dependencies, peerDependencies = {}, peerDependenciesMeta } = manifestOf(folder);
    const peers = Object.keys(peerDependencies).filter((name) => !peerDependenciesMeta?.[name]?.optional);
    const names = [...Object.keys(dependencies ?? {}), ...peers].filter((name) => !name.startsWith('@types/'));
    for (const name of names) {
      const file = findPackageJSON(name, join(ROOT, folder, 'package.json'))!;
      folders.add(relative(ROOT, realpathSync(dirname(file))));
    }
  }
  return folders;
}

function copy(from: string, to: string): void {
  const filter = (file: string): boolean => basename(file) !== 'node_modules' && !NOT_RUN.test(file);
  if (existsSync(from)) cpSync(from, to, { recursive: true, filter });
}

const target = resolve(process.argv[2]!, 'node_modules');
const packages = build();
rmSync(target, { recursive: true, force: true });
for (const folder of closureOf('packages/cli')) {
  const own = packages.find((one) => `${folder}/`.startsWith(`${one.folder}/`));
  const to = join(target, own ? folder.replace(own.folder, own.name) : folder.replace(/^node_modules/, ''));
  const files = own?.folder === folder ? ['package.json', 'LICENSE', ...own.files!] : ['.'];
  for (const file of files) copy(join(ROOT, folder, file), join(to, file));
}
