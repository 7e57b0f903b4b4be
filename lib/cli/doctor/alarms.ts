import type { Status } from '../../admin/routes/overview.ts';
import { UNWATCHED_ALARMS } from '../../platform/aws/unwatched-alarms.ts';
import { type Outcome, warn } from './outcome.ts';

export const checkAlarms = ({ alarmsUnwatched }: Status): Outcome[] =>
  alarmsUnwatched ? [warn(`${UNWATCHED_ALARMS.summary}.`, UNWATCHED_ALARMS.advice)] : [];
