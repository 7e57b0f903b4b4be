import { eachOf } from '../../../lib/platform/batches.ts';
import { SECOND, systemClock } from '../../../lib/platform/clock.ts';
import { createJira } from '../../../lib/local/jira/jira.ts';
import { editOf, rejectingFilter, standardIssue, takingFilter, turnsOf } from '../harness/load.ts';
import { ratios, repeated, report, sized, timed } from '../harness/report.ts';
import { startHookwell, startPeer } from '../harness/sides.ts';
import { startSink } from '../harness/sink.ts';

const ISSUES = sized(250, 25);
const ROUNDS = sized(5, 1);
const WARM_UP_ROUNDS = sized(2, 0);

/** Longer than the scenario, so that nothing is delivered while ingest is timed. */
const SETTINGS = { debounceSeconds: 280 };

/** One webhook in `oneIn` takes each event. */
async function hookwellWith(url: string, filters: number, oneIn = filters) {
  const service = await startHookwell(SETTINGS);
  await eachOf(Array(filters).keys(), 20, (index) => {
    const jql = (index % oneIn === 0 ? takingFilter : rejectingFilter)(index);
    const webhook = { name: `team ${index}`, url, events: ['issue'], jql };
    return service.ok('POST', '/api/webhooks', webhook);
  });
  return service;
}

export async function run() {
  await using sink = await startSink();
  await using one = await hookwellWith(sink.url, 1);
  await using many = await hookwellWith(sink.url, 200, 10);
  await using oneOfMany = await hookwellWith(sink.url, 200);
  await using floor = await startHookwell(SETTINGS, { floor: true });
  const windowMs = SETTINGS.debounceSeconds * SECOND;
  await using peer = await startPeer({ receiverUrl: sink.url, windowMs });
  const jira = createJira({ clock: systemClock });

  // The sides take turns with the same events, so that whatever else the machine does hits them all.
  const rounds = await repeated(WARM_UP_ROUNDS + ROUNDS, async () => {
    const turns = turnsOf({ ids: jira.populate(ISSUES, standardIssue), edits: 4, together: 250 });
    const events = [...turns].map(({ id, round }) => editOf(jira, id, round));
    const rates: Record<string, number> = {};
    for (const [name, side] of Object.entries({ one, floor, many, oneOfMany, peer })) {
      const signed = events.map(side.sign);
      rates[name] = (events.length * SECOND) / (await timed(() => side.flood(signed, (e) => e)));
    }
    return rates;
  });

  const of = (name: string) => rounds.slice(WARM_UP_ROUNDS).map((rates) => rates[name]);
  const percent = (base: string) => ratios(of('one'), of(base)).map((share) => share * 100);
  const basis = 'measured';
  report({ name: 'Ingest rate', unit: 'a second', samples: of('one'), basis });
  report({ name: '↳ of the floor', unit: '%', samples: percent('floor'), basis, atLeast: 85 });
  report({ name: '↳ of the peer', unit: '%', samples: percent('peer'), basis });
  report({
    name: '↳ time with 200 filtered webhooks, against one',
    unit: '×',
    samples: ratios(of('one'), of('many')),
    basis,
    atMost: 1.3,
  });
  report({
    name: '↳ time for an event that 1 of 200 webhooks takes, against 1 of 1',
    unit: '×',
    samples: ratios(of('one'), of('oneOfMany')),
    basis,
    atMost: 1.2,
  });
}
