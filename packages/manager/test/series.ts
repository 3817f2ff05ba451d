/** The series of a scrape: all, or those of one name that have these labels. */
export function seriesIn(text: string, wanted?: string, having = {}) {
  const lines = text.matchAll(new RegExp(String.raw`^(${wanted ?? String.raw`\w+`})\{(.*)\} (\S+)$`, 'gm'));
  const all = Array.from(lines, ([, name, labels, value]) => ({
    name,
    labels: Object.fromEntries(
      labels.matchAll(/(\w+)=("(?:\\.|[^"])*")/g).map(([, key, json]) => [key, JSON.parse(json)]),
    ),
    value: Number(value.replace('Inf', 'Infinity')),
  }));
  return all.filter(({ labels }) => Object.entries(having).every(([key, value]) => labels[key] === value));
}
