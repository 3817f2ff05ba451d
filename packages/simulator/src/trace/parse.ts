import { findHeader, parseCsv } from './csv.ts';
import { renameOf } from './headings.ts';
import { parseSwf } from './swf.ts';
import type { Trace, TraceOptions } from './trace.ts';

const BEGINNING = 100_000;

/** Reads SWF or a table, whichever the text is. Returns undefined for manifests and snapshots. */
export function parseTrace(text: string, source: string, options: TraceOptions = {}): Trace | undefined {
  const beginning = text.slice(0, BEGINNING);
  if (/\.(ya?ml|json)(\.gz)?$/i.test(source) || /^(apiVersion:|[ \t]*\{\s*")/m.test(beginning)) return undefined;
  const renames = (options.columns ?? []).map(renameOf);
  const header = findHeader(beginning, renames);
  const hasHeader = header !== undefined && !header.isPartial;
  const isSwf = /\.swf(\.gz)?$/i.test(source) || (!hasHeader && /^[ \t]*(-?[\d.]+[ \t]+){8}-?[\d.]+/m.test(beginning));
  return isSwf ? parseSwf(text, source, renames) : parseCsv(text, source, renames);
}
