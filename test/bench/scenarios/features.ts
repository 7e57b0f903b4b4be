import { LARGE, type Sizes, SMALL } from '../features/stock.ts';
import { tour } from '../features/tour.ts';
import { addRow, median, QUICK, shown, sized } from '../harness/report.ts';

const UNITS: Record<keyof Sizes, string> = {
  webhooks: 'webhooks',
  logRows: 'log rows',
  queueRows: 'queue rows',
  eventKb: 'KB',
  burst: 'events',
  jqlKeys: 'keys',
  templateKb: 'KB',
  messages: 'messages',
  held: 'deliveries',
  issues: 'issues',
  sites: 'sites',
  textKb: 'KB',
  requests: 'requests',
  storeKeys: 'keys',
  teams: 'teams',
  teamWebhooks: 'webhooks',
  sessions: 'sessions',
  comments: 'comments',
  edits: 'edits',
  lost: 'events',
};

function summaryOf(samples: number[]) {
  const spread = ` (${Math.round(Math.min(...samples))} to ${Math.round(Math.max(...samples))})`;
  return shown(Math.round(median(samples))) + (samples.length > 1 ? spread : '');
}

export async function run() {
  const sizes = sized(LARGE, SMALL);
  const small = await tour(SMALL);
  const large = QUICK ? small : await tour(sizes);
  for (const [name, { size, samples, calls, jiraCalls }] of small) {
    const atSize = size && large.get(name)!;
    addRow('Other features, measured in ms', {
      Feature: name.replace(/^(hookwell|[A-Z]+ \/)[^,]*|\/\S*#\/.*/, '`$&`'),
      Inputs: size ? `${shown(SMALL[size])} and ${shown(sizes[size])} ${UNITS[size]}` : '',
      Small: summaryOf(samples),
      Large: atSize ? summaryOf(atSize.samples) : '',
      'Calls to DynamoDB': shown(calls) + (atSize ? ` and ${shown(atSize.calls)}` : ''),
      'Calls to Jira': shown(jiraCalls) + (atSize ? ` and ${shown(atSize.jiraCalls)}` : ''),
    });
  }
}
