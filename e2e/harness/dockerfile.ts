// Emulates a Docker build with a folder for each stage, where there is no container engine. Supports only what ours use.
import { cpSync, globSync, mkdirSync, readFileSync } from 'node:fs';
import { basename, join, posix } from 'node:path';

import { succeed } from './cli.ts';

export interface Image {
  /** The folder that stands for `/`. */
  root: string;
  workdir: string;
  user?: string;
  env?: string[];
  entrypoint?: string[];
}

/** This machine stands in for each base image, except for those in `bases`. Returns the stages, with the last as `image`. */
export async function playDockerfile(context: string, directory: string, bases: Record<string, Image> = {}) {
  const stages: Record<string, Image> = {};
  let stage: Image;
  const inStage = (path: string) => join(stage.root, posix.resolve(stage.workdir, path));

  const instructions = {
    ARG() {},
    CMD() {},
    FROM([base, , name = 'image']) {
      stage = stages[name] = { workdir: '/', ...bases[base], root: join(directory, name) };
      if (bases[base]) cpSync(bases[base].root, stage.root, { recursive: true });
    },
    WORKDIR([path]) {
      stage.workdir = path;
      mkdirSync(inStage('.'), { recursive: true });
    },
    COPY(words) {
      const from = /^--from=(.*)/.exec(words[0])?.[1];
      const [source, target] = words.slice(-2);
      if (source === '/usr/local/bin/node') return;
      for (const file of globSync(join(from ? stages[from].root : context, source))) {
        const to = target.endsWith('/') ? join(inStage(target), basename(file)) : inStage(target);
        cpSync(file, to, { recursive: true });
      }
    },
    RUN: (words) => succeed(['sh', '-c', words.join(' ')], inStage('.')),
    ENV: (words) => void (stage.env = [...(stage.env ?? []), ...words]),
    USER: ([user]) => void (stage.user = user),
    ENTRYPOINT: (words) => void (stage.entrypoint = JSON.parse(words.join(' '))),
  };
  const lines = readFileSync(join(context, 'Dockerfile'), 'utf8').split('\n');
  for (const [verb, ...words] of lines.filter((line) => /^[A-Z]/.test(line)).map((line) => line.split(' '))) {
    await instructions[verb](words);
  }
  return stages;
}

/** The command line that runs an image's entry point in its working folder. */
export function commandOf({ root, workdir, entrypoint }: Image): string[] {
  const words = entrypoint!.map((word) => (word.startsWith('/') ? join(root, word) : word));
  return ['sh', '-c', 'cd "$0" && exec "$@"', join(root, workdir), ...words];
}
