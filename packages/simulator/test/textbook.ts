/** The waits of jobs on one pool of processors, as the literature defines the three disciplines. It shares nothing with Sluice. */
export function textbookWaits(jobs, processors, discipline) {
  const [coming, waits] = [jobs.map((job, index) => ({ ...job, index })), []];
  let [line, running] = [[], []];
  while (coming.length + running.length > 0) {
    const now = Math.min(coming[0]?.arrival ?? Infinity, ...running.map(({ end }) => end));
    running = running.filter(({ end }) => end > now);
    while (coming[0]?.arrival === now) line.push(coming.shift());
    let free = processors - running.reduce((sum, { size }) => sum + size, 0);
    let shadow;
    line = line.filter((job) => {
      const isAllowed =
        !shadow ||
        discipline === 'BestEffortFIFO' ||
        (discipline === 'backfill' && (now + job.limit <= shadow.time || job.size <= shadow.extra));
      if (job.size > free || !isAllowed) {
        shadow ??= shadowOf(job, running, free);
        return true;
      }
      if (shadow && now + job.limit > shadow.time) shadow.extra -= job.size;
      free -= job.size;
      running.push({ size: job.size, end: now + Math.min(job.runtime, job.limit), due: now + job.limit });
      waits[job.index] = now - job.arrival;
      return false;
    });
  }
  return waits;
}

function shadowOf({ size }, running, free) {
  const freeAt = (time) => running.reduce((sum, job) => sum + (job.due <= time ? job.size : 0), free);
  const time = Math.min(...running.map(({ due }) => due).filter((due) => freeAt(due) >= size));
  return { time, extra: freeAt(time) - size };
}
