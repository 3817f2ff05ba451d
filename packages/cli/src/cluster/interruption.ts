/** Aborts on SIGINT or SIGTERM, so that a command which runs until it is stopped can exit with status 0. */
export function interruption(): AbortSignal {
  const stopping = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM']) process.on(name, () => stopping.abort());
  return stopping.signal;
}
