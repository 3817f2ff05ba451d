import type { IncomingMessage } from 'node:http';

/** Returns undefined as soon as the body proves too large. */
export async function bodyOf(message: IncomingMessage, mostBytes: number): Promise<string | undefined> {
  if (Number(message.headers['content-length']) > mostBytes) return undefined;
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of message.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > mostBytes) return undefined;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}
