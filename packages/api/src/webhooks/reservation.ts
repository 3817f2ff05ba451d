import { checkAmount, checkLabelKey, checkLabels, type FieldErrors } from '../input/checks.ts';
import { entryPath, errorIf } from '../input/field-error.ts';
import type { ReservationSpec } from '../sluice/reservation.ts';
import { durationOf } from '../values/duration.ts';
import { parseQuantity } from '../values/quantity.ts';
import { isTimeZone, problemOfSchedule } from '../values/schedule.ts';

/** Without its offset a time would depend on the machine that reads it. */
const ENDS_IN_OFFSET = /T.*(Z|[+-]\d\d:\d\d)$/i;

export function* checkReservation(spec: ReservationSpec): FieldErrors {
  const { resources, nodeSelector, start, schedule, timeZone, duration, policy, drainFor } = spec;
  yield* exactlyOne(spec, 'resources', 'nodeSelector');
  yield* errorIf(resources && Object.keys(resources).length === 0, 'spec.resources', 'must name a resource');
  for (const [resource, amount] of Object.entries(resources ?? {})) {
    const path = entryPath('spec.resources', resource);
    yield* checkLabelKey(resource, path);
    yield* checkAmount(amount, path);
    yield* errorIf(parseQuantity(amount) === 0n, path, 'must be more than 0');
  }
  yield* checkLabels(nodeSelector, 'spec.nodeSelector');

  yield* exactlyOne(spec, 'start', 'schedule');
  const isTime = start === undefined || (ENDS_IN_OFFSET.test(start) && !Number.isNaN(Date.parse(start)));
  yield* errorIf(!isTime, 'spec.start', 'must be a time such as 2027-03-01T08:00:00Z');
  const problem = schedule === undefined ? undefined : problemOfSchedule(schedule);
  if (problem) yield { path: 'spec.schedule', message: problem };
  if (timeZone !== undefined) {
    yield* errorIf(schedule === undefined, 'spec.timeZone', 'needs spec.schedule. spec.start has its own offset');
    yield* errorIf(!isTimeZone(timeZone), 'spec.timeZone', 'must be the name of a time zone, such as Europe/Berlin');
  }
  yield* errorIf(!durationOf(duration), 'spec.duration', 'must be longer than 0s');
  yield* errorIf(drainFor !== undefined && policy !== 'Drain', 'spec.drainFor', 'needs spec.policy to be Drain');
}

function* exactlyOne(spec: ReservationSpec, first: keyof ReservationSpec, second: keyof ReservationSpec): FieldErrors {
  const [hasFirst, hasSecond] = [spec[first] !== undefined, spec[second] !== undefined];
  yield* errorIf(!hasFirst && !hasSecond, `spec.${first}`, `must be set, unless spec.${second} is`);
  yield* errorIf(hasFirst && hasSecond, `spec.${second}`, `must not be set together with spec.${first}`);
}
