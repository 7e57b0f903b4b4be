import { timed } from '../harness/report.ts';
import { alerts } from './alerts.ts';
import { backlogs } from './backlogs.ts';
import { configuration, importing, sites } from './configuration.ts';
import { openCourse } from './course.ts';
import { erasure } from './erasure.ts';
import { customEvents, deliveryQueue, events } from './events.ts';
import { catchUp, historyBackfill } from './history.ts';
import { log } from './log.ts';
import { mirror } from './mirror.ts';
import { connections, queues, store } from './scripts.ts';
import type { Sizes } from './stock.ts';
import { sessions, teams, teamViews } from './teams.ts';

/** What one part leaves in the service stays for the next, so later parts run beside all of it. */
const PARTS = [
  events,
  alerts,
  queues,
  store,
  connections,
  configuration,
  importing,
  customEvents,
  sites,
  sessions,
  mirror,
  historyBackfill,
  catchUp,
  teams,
  backlogs,
  log,
  teamViews,
  deliveryQueue,
  erasure,
];

export async function tour(sizes: Sizes) {
  const course = await openCourse();
  await course.get('/openapi.json');
  await course.get('/');
  await course.command('--version');
  for (const part of PARTS) {
    const ms = await timed(() => part(course, sizes));
    console.error(`features: ${part.name} took ${Math.round(ms / 1000)} s`);
  }
  await course.stop();
  return course.results;
}
