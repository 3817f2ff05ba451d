// Publishes each package whose version the registry lacks, and tags it in git.
import { build } from './build.ts';
import { run } from './workspace.ts';

build();
console.log(run('changeset', 'publish'));
