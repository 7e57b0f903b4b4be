import { render } from '../../../lib/payloads/render.ts';
import { sampleBody } from '../../../lib/payloads/templates/samples.ts';
import { PRESETS } from '../../../lib/webhooks/definition.ts';
import { median, repeated, REPEATS, report, sized, timed } from '../harness/report.ts';

/** Each is repeated to fill a comment. Those with unclosed marks are the transformer's slowest. */
const TEXTS = [
  'The checkout fails when a saved card has expired, and a new card works. ',
  '2027-03-01 09:30:00 ERROR [main] at com.example.Pay_Service.run(Pay.java:42) - failed\n',
  'h2. Steps\n* *one* [a link|https://example.com/a]\n** _two_ [~tester]\n\n||a||b||\n|c|{{d}}|\n\n',
  '*a _b ',
  '^a ~b *c _d -e +f ',
  '{{',
  '[',
  '{code}a\n',
];

function renderAll(text: string) {
  const body: any = sampleBody('event', 'avi:jira:commented:issue');
  body.comment.body = text;
  return timed(() =>
    Promise.all(
      PRESETS.map((preset) => render({ preset, contentType: 'application/json' }, body, {})),
    ),
  );
}

async function slowdownOf(piece: string) {
  const long = piece.repeat(30_000).slice(0, 30_000);
  const pairs = await repeated(sized(7, 3), async () => {
    const short = await renderAll(long.slice(0, 3000));
    return (await renderAll(long)) / short;
  });
  return median(pairs);
}

export async function run() {
  await renderAll('Loads the *transformer*');
  const samples = await repeated(REPEATS, async () =>
    Math.max(...(await repeated(TEXTS.length, (index) => slowdownOf(TEXTS[index])))),
  );
  report({
    name: 'Chat message for 30 KB of markup, against its first 3 KB (worst of 8 texts)',
    unit: '×',
    samples,
    basis: 'measured',
    atMost: 3,
  });
}
