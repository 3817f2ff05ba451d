import { globSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';

import { repository, sluice, succeed } from '../harness/cli.ts';

/** The code blocks of one language, joined for each section of the manual, by names such as `queues: Flavors`. */
export function blocksOf(language: string): Map<string, string> {
  const sections = new Map<string, string>();
  for (const page of globSync(['docs/*.md', 'examples/README.md'], { cwd: repository })) {
    const parts = readFileSync(join(repository, page), 'utf8').matchAll(/^#+ ([^\n]*)|```(\w*)\n(.*?)```/gms);
    let section = '';
    for (const [, heading, kind, code] of parts) {
      if (heading) section = `${basename(page, '.md')}: ${heading}`;
      if (kind === language) sections.set(section, (sections.get(section) ?? '') + code);
    }
  }
  return sections;
}

/** Runs commands in a shell that has `sluice` and points at the sandbox, and resolves with what they print. */
export function runInShell(commands: string, { directory, kubeconfig }, env = {}): Promise<string> {
  const script = `sluice() { ${sluice.map((word) => `'${word}'`).join(' ')} "$@"; }\n${commands}`;
  const cache = join(directory, 'cache');
  return succeed(['bash', '-eo', 'pipefail', '-c', script], directory, {
    KUBECONFIG: kubeconfig,
    KUBECACHEDIR: cache,
    HELM_CACHE_HOME: cache,
    ...env,
  });
}
