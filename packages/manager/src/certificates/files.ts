import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { createSecureContext } from 'node:tls';
import { InputError } from '@sluice/api';
import { messageOf, retry } from '@sluice/kube';
import type { Runtime } from '../runtime.ts';
import { Certificate, type Credentials } from './certificate.ts';

/** The kubelet swaps a mounted Secret by renaming a link, which file watches miss. */
const POLL_MS = 2000;

async function read(directory: string): Promise<Credentials> {
  const text = (file: string): Promise<string> => readFile(join(directory, file), 'utf8');
  const [cert, key] = [await text('tls.crt'), await text('tls.key')];
  // Throws if the files were read halfway through a renewal.
  createSecureContext({ cert, key });
  return { cert, key, authorities: '' };
}

/** The certificate in a folder that someone else, such as cert-manager, keeps up to date. */
export async function certificateInFiles(
  directory: string,
  { clock, log, signal }: Pick<Runtime, 'clock' | 'log' | 'signal'>,
): Promise<Certificate> {
  const certificate = new Certificate(
    await read(directory).catch((error: unknown) => {
      throw new InputError(
        `internalCertManagement is off, so ${directory} must hold tls.crt and tls.key: ${messageOf(error)}`,
      );
    }),
  );
  let reported: string | undefined;
  void retry({ clock, signal }, POLL_MS, async () => {
    try {
      if (certificate.replace(await read(directory))) log.info('Reloaded a certificate.', { directory });
      reported = undefined;
    } catch (error) {
      const problem = messageOf(error);
      if (problem !== reported) log.warn('Cannot reload a certificate; keeping the last.', { directory, problem });
      reported = problem;
    }
    return false;
  });
  return certificate;
}
