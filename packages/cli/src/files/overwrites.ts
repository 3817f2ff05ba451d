import { fstatSync, statSync } from 'node:fs';
import { InputError } from '@sluice/api';
import type { Overrides } from '@sluice/kube';
import { destinationOf } from './destination.ts';
import { filesAt, labelOf } from './text.ts';

/** The same for every name of one regular file. Writing to anything else, such as a terminal, destroys nothing. */
function identityOf(name: string, descriptor: 0 | 1): string | undefined {
  try {
    const stats = name === '-' ? fstatSync(descriptor, { bigint: true }) : statSync(name, { bigint: true });
    return stats.isFile() ? `${stats.dev}:${stats.ino}` : undefined;
  } catch {
    // The code that reads or writes the file reports the error.
    return undefined;
  }
}

const outputLabel = (name: string): string => (name === '-' ? 'the standard output' : name);

/**
 * Refuses an output that cannot be written, or that is the same file as an input or as another output.
 * `-` is the standard input or output, and an input may be a folder.
 */
export async function checkOutputs(
  outputs: readonly string[],
  inputs: readonly (string | undefined)[],
  connection: Overrides & { kubeconfig?: string } = {},
): Promise<void> {
  const taken = new Map<string | undefined, string>();
  for (const output of outputs) {
    destinationOf(output);
    const identity = identityOf(output, 1);
    const other = taken.get(identity);
    if (other) throw new InputError(`${other} and ${outputLabel(output)} are the same file. Name two different ones.`);
    if (identity) taken.set(identity, outputLabel(output));
  }
  if (taken.size === 0) return;

  const refuse = (files: readonly (string | undefined)[], describe: (file: string) => string): void => {
    for (const file of files) {
      const output = file && taken.get(identityOf(file, 0));
      if (output) throw new InputError(`cannot write ${output}: it is ${describe(file)}. Name another file.`);
    }
  };
  for (const input of inputs) {
    if (input) refuse(await filesAt(input), (file) => `the same file as an input, ${labelOf(file)}`);
  }
  const { kubeconfigFiles } = await import('@sluice/kube');
  const { kubeconfig, certificateAuthority, clientCertificate, clientKey } = connection;
  refuse(
    [...(await kubeconfigFiles(kubeconfig)), certificateAuthority, clientCertificate, clientKey],
    (file) => `the same file as ${file}, a kubeconfig or one of its credentials`,
  );
}
