import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { extendBurst, foldBurst } from '../../lib/events/fold.ts';
import { EVENT_TYPES } from '../../lib/jira/events/catalogue.ts';
import { eventsIn } from '../../lib/jira/events/naming.ts';
import { compileFilter } from '../../lib/jira/jql/compile.ts';
import { ORIGINAL_SITE } from '../../lib/jira/site.ts';
import { redact } from '../../lib/payloads/redaction.ts';
import { render } from '../../lib/payloads/render.ts';
import { PRESETS } from '../../lib/webhooks/definition.ts';
import { evaluatorFor } from '../../lib/webhooks/filter.ts';
import { parseWebhook } from '../../lib/webhooks/webhook.ts';
import { serverComment, SIX_EDITS } from '../support/bodies.ts';
import { startEmulators } from '../support/emulators.ts';

const WHOLE = {
  ...serverComment()[1],
  ...SIX_EDITS[3],
  worklog: { id: 1 },
  issues: [SIX_EDITS[0].issue],
};
Object.assign(WHOLE.issue.fields, {
  labels: ['a'],
  status: { name: 'Done' },
  security: null,
  comment: { comments: [{}] },
  subtasks: [{}],
  issuelinks: [{}],
});

const pathsIn = (value, path: string[] = []) =>
  typeof value === 'object' && value
    ? Object.keys(value).flatMap((key) => [[...path, key], ...pathsIn(value[key], [...path, key])])
    : [];

const oddValue = fc.constantFrom(
  null,
  '',
  'text',
  '\ud800',
  0,
  -1,
  1e300,
  true,
  [],
  [null],
  [[]],
  {},
  { toString: null },
  { id: { toString: null } },
);

function withOdd(name, replacements) {
  const body = structuredClone({ ...WHOLE, webhookEvent: name });
  for (const [path, value] of replacements) {
    const parent = path.slice(0, -1).reduce((at, key) => at?.[key], body);
    if (typeof parent === 'object' && parent) parent[path.at(-1)] = structuredClone(value);
  }
  return JSON.parse(JSON.stringify(body));
}

test('whatever stands in place of any part of a body, it is evaluated, folded and rendered', async () => {
  const emulators = await startEmulators();
  const { filter } = await compileFilter(
    emulators.host,
    ORIGINAL_SITE,
    'project = WEB AND status = Done OR labels = a',
  );
  await emulators.stop();
  const names = fc.oneof(
    fc.constant('jira:issue_updated'),
    fc.constantFrom(...EVENT_TYPES.map(({ eventType }) => eventType), 'custom:a', 'widget'),
  );
  const replacements = fc.array(fc.tuple(fc.constantFrom(...pathsIn(WHOLE)), oddValue), {
    minLength: 1,
    maxLength: 4,
  });
  const property = fc.asyncProperty(names, replacements, async (name, odd) => {
    for (const { body, ...named } of eventsIn(withOdd(name, odd))) {
      evaluatorFor({ ...named, body }).result(
        parseWebhook({ events: ['*'], filter, ignoreActors: ['bot'] } as any),
      );
      const event = { meta: { ...named, at: named.at ?? 1 }, body };
      const payload = foldBurst(
        [event, event].reduce(extendBurst, undefined),
        { deliveryId: 'msg_1', sequence: 1 },
        body,
      );
      for (const preset of [undefined, ...PRESETS]) {
        const limited = redact(payload, {
          fields: preset ? undefined : ['summary'],
          includeRestricted: false,
        });
        expect(
          JSON.parse(await render({ preset, contentType: 'application/json' }, limited, {})),
        ).toBeTruthy();
      }
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 1500 });
});
