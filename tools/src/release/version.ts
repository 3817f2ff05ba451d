// Turns the pending changesets into versions and changelogs, and updates all that names a version.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT, manifestOf, publishedPackages, run } from './workspace.ts';

const EXAMPLE = 'examples/adapter';

console.log(run('changeset', 'version'));

const example = manifestOf(EXAMPLE);
for (const { name, version, folder } of publishedPackages()) {
  // Changesets repeats this line for each changeset of each dependency.
  const changelog = join(ROOT, folder, 'CHANGELOG.md');
  const text = readFileSync(changelog, 'utf8');
  writeFileSync(changelog, text.replaceAll(/^(- Updated dependencies \[\w+\]\n)+/gm, '- Updated dependencies\n'));
  for (const ranges of [example.devDependencies, example.peerDependencies])
    if (ranges?.[name]) ranges[name] = `^${version}`;
}
writeFileSync(join(ROOT, EXAMPLE, 'package.json'), `${JSON.stringify(example, null, 2)}\n`);

run('npm', 'install', '--package-lock-only', '--ignore-scripts');
run('npm', 'run', 'generate');
