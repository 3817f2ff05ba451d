import { styleText } from 'node:util';

import type { Overview, JobRow, QueueRow } from './overview.ts';

const header = ['QUEUE', 'GPU QUOTA IN USE', 'JOB', 'GPUS', 'STATE'];
const colors = { waiting: 'yellow', admitted: 'green', stopping: 'red', finished: 'gray' } as const;
const gap = '  ';

/** One row for each Job, under its queue. The last column wraps, so that the table fits `width`. */
export function drawOverview({ queues, jobs }: Overview, width = Math.min(process.stdout.columns || 100, 100)): string {
  const rows = queues.flatMap((queue): { cells: string[]; job?: JobRow }[] => {
    const own = jobs.filter((job) => job.queue === queue.name);
    const lead = [queue.name, describeUsage(queue)];
    if (own.length === 0) return [{ cells: lead }];
    return own.map((job, index) => ({
      cells: [...(index === 0 ? lead : ['', '']), job.name, `${job.gpus}`, job.state],
      job,
    }));
  });
  const widths = header.map((title, column) =>
    Math.max(title.length, ...rows.map(({ cells }) => cells[column]?.length ?? 0)),
  );
  const align = (cells: string[]): string =>
    gap + widths.map((size, column) => (cells[column] ?? '').padEnd(size) + gap).join('');
  const indent = align([]);

  const lines = rows.map(({ cells, job }) => {
    if (!job) return align(cells).trimEnd();
    const colored = align(cells).replace(/\w+(?= +$)/, (state) => styleText(colors[job.state], state));
    return colored + wrap(job.why, Math.max(20, width - indent.length)).join(`\n${indent}`);
  });
  return [styleText('dim', `${align(header)}WHY`), ...lines].join('\n');
}

function describeUsage({ used, quota, borrowed }: QueueRow): string {
  return borrowed > 0 ? `${used - borrowed} of ${quota}, ${borrowed} borrowed` : `${used} of ${quota}`;
}

function wrap(text: string, width: number): string[] {
  return text.match(new RegExp(`\\S.{0,${width - 1}}(?=\\s|$)|\\S+`, 'g')) ?? [];
}
