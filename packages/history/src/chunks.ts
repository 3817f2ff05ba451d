export function* chunksOf<T>(all: Iterable<T>, size: number): Iterable<T[]> {
  const items = [...all];
  for (let start = 0; start < items.length; start += size) yield items.slice(start, start + size);
}
