import { fstatSync, writeFileSync } from 'node:fs';
import { isatty } from 'node:tty';
import { getSystemErrorMessage } from 'node:util';

/** Whether the standard output is a file or a device, which unlike a pipe or a terminal can be full. */
export function canFillUp(): boolean {
  const stats = fstatSync(1);
  return !isatty(1) && !stats.isFIFO() && !stats.isSocket();
}

/** Ends the command with a message and a status other than 0 as soon as any of its output is lost. */
export function guardStandardOutput(name: string): void {
  const fail = ({ code, errno, message }: NodeJS.ErrnoException): never => {
    // A reader such as `head` may leave before the output ends.
    if (code === 'EPIPE') process.exit();
    console.error(`${name}: cannot write the standard output: ${errno ? getSystemErrorMessage(errno) : message}`);
    process.exit(process.exitCode || 1);
  };
  process.stdout.on('error', fail);
  if (!canFillUp()) return;
  // Node's own stream takes a partial write for a whole one, and reports an error too late for `--help`, which exits.
  process.stdout._write = (chunk: Buffer, _, done): void => {
    try {
      writeFileSync(1, chunk);
    } catch (error) {
      fail(error as NodeJS.ErrnoException);
    }
    done();
  };
}
