import { copyFileSync, cpSync, mkdtempDisposableSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ROOT, publishedPackages, run, type Package } from './workspace.ts';

/** Makes every published package's folder ready for `npm pack`. It checks no types: `npm run typecheck` does. */
export function build(): Package[] {
  const packages = publishedPackages();
  console.error(`Building ${packages.length} packages`);
  // One program for all of them takes seconds, where one each reads the same sources again and again for minutes.
  using output = mkdtempDisposableSync(join(tmpdir(), 'sluice-build-'));
  run('tsc', '--project', '.', '--noEmit', 'false', '--noCheck', '--outDir', output.path);
  for (const { name, folder, scripts } of packages) {
    const dist = join(ROOT, folder, 'dist');
    rmSync(dist, { recursive: true, force: true });
    if (scripts?.build === 'tsc -p .') cpSync(join(output.path, folder, 'src'), dist, { recursive: true });
    else run('npm', 'run', 'build', `--workspace=${name}`);
    copyFileSync(join(ROOT, 'LICENSE'), join(ROOT, folder, 'LICENSE'));
  }
  return packages;
}
