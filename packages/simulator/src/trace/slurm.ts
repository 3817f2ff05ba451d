// How Slurm's `sacct` writes what a job was given.
import { BadCell, wholeOf, type Dialect } from './cells.ts';
import { GPU } from './headings.ts';

/** Cores, bytes or GPUs: of the whole job, unless `per` says otherwise. */
export interface Amount {
  readonly resource: string;
  readonly amount: number;
  readonly per?: 'node' | 'cpu';
}

export interface Allocation {
  readonly amounts: readonly Amount[];
  readonly nodes?: number;
  readonly gpuTypes?: readonly string[];
  /** The entries that have no counterpart, such as `billing`. */
  readonly notRead?: readonly string[];
}

const MEMORY = /^(\d+(?:\.\d+)?) ?([KMGTP]?)(?:i?B?)([nc?]?)$/i;

function bytesOf(digits: string, unit: string | undefined): number {
  const bytes = Math.round(Number(digits) * 1024 ** ('KMGTP'.indexOf(unit?.toUpperCase() || 'M') + 1));
  if (bytes < 2 ** 63) return bytes;
  throw new BadCell('has more memory than the limit of 8Ei');
}

/** `cpu=8,gres/gpu=2,gres/gpu:a100=2,mem=64G,node=2`. GPUs may be listed in all, by type, or both ways. */
export function tresOf(text: string, dialect: Dialect): Allocation {
  const amounts: Amount[] = [];
  const typed = new Map<string, number>();
  const notRead: string[] = [];
  let [nodes, gpus] = [0, 0];
  for (const part of text.toLowerCase().split(',')) {
    const [, name, value = ''] = /^ *([^=]+)=(\S+) *$/.exec(part) ?? [];
    if (!name) throw new BadCell('is no list such as cpu=8,gres/gpu=2');
    if (name === 'cpu') amounts.push({ resource: 'cpu', amount: wholeOf(value.toUpperCase(), dialect) });
    else if (name === 'node') nodes = wholeOf(value.toUpperCase(), dialect);
    else if (name === 'mem') amounts.push(...memoryOf(value).amounts);
    else {
      const [isGpu, type] = /^(?:gres[/:])?gpu(?::(.+))?$/.exec(name) ?? [];
      if (!isGpu) notRead.push(name);
      else if (type) typed.set(type, wholeOf(value.toUpperCase(), dialect));
      else gpus = wholeOf(value.toUpperCase(), dialect);
    }
  }
  const ofTypes = typed.values().reduce((a, b) => a + b, 0);
  amounts.push({ resource: GPU, amount: Math.max(gpus, ofTypes) });
  return { amounts, nodes: nodes || undefined, gpuTypes: ofTypes >= gpus ? [...typed.keys()] : [], notRead };
}

/** Some releases write the number that stands for `gpu` in place of the name. */
const GPU_NAMES = new Set(['gpu', '7696487']);

/** `gpu:8` or `gpu:a100:8`, of releases before 20.11. What is allocated is a total, and what is requested is of each node. */
export const gresOf =
  (per: 'node' | undefined) =>
  (text: string, dialect: Dialect): Allocation => {
    const [gpuTypes, notRead]: [string[], string[]] = [[], []];
    let [amount, scope] = [0, per];
    for (const part of text
      .toLowerCase()
      .replaceAll(/\([^()]*\)/g, '')
      .split(',')) {
      const [, stated, name, type, count = '1'] =
        /^ *(?:per_([a-z]+):)?(?:gres[/:])?([\w-]+)(?::(?!\d+k? *$)([^:= ]+))?(?:[:=](\w+))? *$/.exec(part) ?? [];
      if (!name) throw new BadCell('is no list such as gpu:8 or gpu:a100:8');
      if (!GPU_NAMES.has(name)) {
        notRead.push(name);
        continue;
      }
      if (stated && stated !== 'job' && stated !== 'node')
        throw new BadCell(`counts GPUs for each ${stated}, so their total is unknown. Add AllocTRES to --format`);
      if (stated) scope = stated === 'node' ? stated : undefined;
      if (type) gpuTypes.push(type);
      amount += wholeOf(count.toUpperCase(), dialect);
    }
    return { amounts: [{ resource: GPU, amount, per: scope }], gpuTypes, notRead };
  };

/** `64G` for the job. Releases before 21.08 write `64Gn` for each node, and `4Gc` for each CPU. */
export function memoryOf(text: string): Allocation {
  const [, digits, unit, scope = ''] = MEMORY.exec(text) ?? [];
  if (!digits) throw new BadCell('has no amount of memory such as 64G');
  const per = ({ n: 'node', c: 'cpu' } as const)[scope.toLowerCase()];
  return { amounts: [{ resource: 'memory', amount: bytesOf(digits, unit), per }] };
}

export const cpusOf = (text: string, dialect: Dialect): Allocation => ({
  amounts: [{ resource: 'cpu', amount: wholeOf(text, dialect) }],
});

/** `7.batch` or `7_1.extern`, and in the output of `sacct` also `7.0` or one that was cut short. */
export const isStep = (id: string, isSlurm: boolean): boolean =>
  (isSlurm ? /^[\d_+]+\.\S+$/ : /^[\d_+]+\.(batch|extern|interactive)$/i).test(id);
