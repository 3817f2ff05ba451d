// `npx nx generate @sluice/tools:adapter KIND --apiVersion GROUP/VERSION`. The code is that of examples/adapter, renamed.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import type { Tree } from 'nx/src/generators/tree';
import type { Manifest } from '../release/workspace.ts';

interface Options {
  kind: string;
  apiVersion: string;
  plural?: string;
}

const SOURCES = 'examples/adapter/src';
/** The adapter whose package.json and tsconfig.json a new one starts from. */
const MODEL = 'integrations/batch-job';

export default function generateAdapter(tree: Tree, { kind, apiVersion, plural }: Options): () => void {
  const lower = kind.toLowerCase();
  const [group = ''] = apiVersion.split('/');
  const [folder, name] = [`integrations/${lower}`, `@sluice/adapter-${lower}`];
  if (tree.exists(folder)) throw new Error(`${folder} exists already.`);

  const renamed = {
    'example.com/v1': apiVersion,
    'example.com': group,
    renderjobs: plural ?? `${lower}s`,
    renderjob: lower,
    RenderJob: kind,
    // The suffix keeps a kind such as Job or Function from taking a name that is in use.
    renderJob: `${lower}Adapter`,
  };
  const pattern = new RegExp(Object.keys(renamed).join('|'), 'g');
  const read = (file: string): string => readFileSync(`${tree.root}/${file}`, 'utf8');
  const rename = (text: string): string => text.replaceAll(pattern, (old) => renamed[old as keyof typeof renamed]);
  for (const file of tree.children(SOURCES)) tree.write(`${folder}/src/${file}`, rename(read(`${SOURCES}/${file}`)));

  const model = JSON.parse(read(`${MODEL}/package.json`)) as Manifest;
  const manifest = { ...model, name, version: '0.0.0', description: `Sluice's adapter for ${apiVersion} ${kind}` };
  tree.write(`${folder}/package.json`, `${JSON.stringify(manifest, null, 2)}\n`);
  tree.write(`${folder}/tsconfig.json`, read(`${MODEL}/tsconfig.json`));
  const summary = `Queues \`${apiVersion}\` ${kind}s.`;
  const usage = `Enable it with \`${name}\` in \`integrations.frameworks\`.`;
  tree.write(`${folder}/README.md`, `# ${name}\n\n${summary} ${usage}\n`);
  tree.write(`.changeset/${lower}.md`, `---\n'${name}': minor\n---\n\nAdd the adapter for ${kind}.\n`);

  return () => {
    execFileSync('npm', ['install'], { cwd: tree.root, stdio: 'inherit' });
    execFileSync('npx', ['oxfmt', folder], { cwd: tree.root, stdio: 'inherit' });
    console.log(`Describe your kind in ${folder}/src/adapter.ts, and test it with: npm test -w ${name}`);
  };
}
