import { useEffect, useRef, useState } from 'react';
import { useSearchParams } from 'wouter';
import { request, sleep } from './feed.ts';

export interface Answer<T> {
  readonly value?: T;
  readonly problem?: string;
}

/**
 * Asks the server, and again whenever `version` changes, but at most every `everyMs`. Versions come from the feed, so
 * a caller who may not watch gets no updates this way either.
 */
export function useAnswer<T>(path: string | undefined, version: unknown, everyMs = 500): Answer<T> {
  const [answer, setAnswer] = useState<Answer<T> & { path?: string }>({});
  const isStale = useRef(true);
  useEffect(() => void (isStale.current = true), [version]);

  useEffect(() => {
    if (path === undefined) return undefined;
    const leaving = new AbortController();
    const ask = async (): Promise<Answer<T>> => {
      const response = await request(path, leaving.signal);
      if (response.status >= 429) isStale.current = true;
      return response.ok ? { value: (await response.json()) as T } : { problem: await response.text() };
    };
    async function follow(): Promise<void> {
      for (isStale.current = true; !leaving.signal.aborted; await sleep(everyMs)) {
        if (!isStale.current) continue;
        isStale.current = false;
        await ask().then(
          (fresh) => setAnswer({ ...fresh, path }),
          () => (isStale.current = true),
        );
      }
    }
    void follow();
    return () => leaving.abort();
  }, [path, everyMs]);
  return answer.path === path ? answer : {};
}

/** A value that is kept in the URL. */
export function useParameter(name: string, absent = ''): [string, (value: string) => void] {
  const [parameters, setParameters] = useSearchParams();
  function set(value: string): void {
    const next = new URLSearchParams(location.search);
    if (value === absent) next.delete(name);
    else next.set(name, value);
    setParameters(next, { replace: true });
  }
  return [parameters.get(name) ?? absent, set];
}
