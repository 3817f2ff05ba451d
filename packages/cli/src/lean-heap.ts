/**
 * On a large machine V8 takes 128 MiB for young objects, and lets the rest grow fourfold between collections. These
 * halve a manager's peak memory. So small a young generation is cheaper to sweep on one thread.
 */
const LEAN = ['--max-semi-space-size=8', '--heap-growing-percent=50', '--no-parallel-scavenge'];

/** Starts this process over with those settings, which V8 reads only once, unless the user has sized the heap. */
export function restartWithLeanHeap(): void {
  const { execPath, execArgv, argv, env } = process;
  if (/--max.semi.space.size/.test(`${execArgv.join(' ')} ${env.NODE_OPTIONS}`)) return;
  process.execve?.(execPath, [execPath, ...LEAN, ...execArgv, ...argv.slice(1)]);
}
