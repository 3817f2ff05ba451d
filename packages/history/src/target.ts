import { InputError } from '@sluice/api/errors';

export const isPostgres = (target: string): boolean => /^postgres(ql)?:\/\//i.test(target);

/** The target for a log, without a URL's password and parameters. Refuses one that is neither a file nor such a URL. */
export function describeTarget(target: string): string {
  if (target && !/^[a-z][\w+.:-]+:\/|password=/i.test(target.trim())) return target;
  const url = isPostgres(target) ? URL.parse(target) : undefined;
  // An unescaped "/", "?" or "#" in a password would make it pass for another part.
  if (url && !`${url.pathname}${url.search}${url.hash}`.includes('@')) return `postgres://${url.host}${url.pathname}`;
  throw new InputError(
    '--history: must be a file, or a URL such as postgres://USER@HOST:5432/DATABASE with its password in PGPASSWORD',
  );
}
