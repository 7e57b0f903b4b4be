import type { VNode } from 'preact';
import { withQuery } from '../../admin/client.ts';
import type { Concern } from '../../admin/overview/attention.ts';
import type { Range } from '../../admin/overview/totals.ts';
import type { Overview } from '../../admin/routes/overview.ts';
import { describeCatchUp } from '../../admin/sites/catch-up-summary.ts';
import { counted } from '../../platform/words.ts';
import { client, path } from '../api/client.ts';
import { useTeam } from '../api/session.ts';
import { REFRESH_MS, useAll, useData, useGet } from '../api/use-data.ts';
import { withLabels } from '../words/labels.ts';
import { siteHref } from '../navigation/links.ts';
import { hrefIn } from '../state/team.ts';
import { useShowsAllTeams } from '../teams/parts.tsx';
import {
  DAY_AND_MINUTE,
  duration,
  number,
  relative,
  timeFormat,
  WithTimes,
} from '../ui/format.tsx';
import { Icon } from '../ui/icon.tsx';
import { Card, Figure, Page, Tabs } from '../ui/page.tsx';
import { Empty, Loaded, Notice } from '../ui/states.tsx';
import { Chart } from './chart.tsx';

interface Step {
  title: string;
  how: string;
  href: string;
  done: boolean;
}

/** There are no steps once Jira has sent an event and a delivery has succeeded. A team has none about Jira. */
async function loadSteps(isInTeam: boolean): Promise<Step[]> {
  const [sites, delivered] = await Promise.all([
    isInTeam ? [] : client.list('GET /sites'),
    client.list('GET /logs', { query: { status: 'success' }, most: 1 }),
  ]);
  const hasDelivered = delivered.length > 0;
  const hasEvent = sites.some(({ lastEventAt, jira }) => lastEventAt !== null || jira?.pollOnly);
  if ((isInTeam || hasEvent) && hasDelivered) return [];
  const hasWebhook = (await client.list('GET /webhook-names', { most: 1 })).length > 0;
  const jiraSteps = [
    {
      title: 'Point Jira at Hookwell',
      how: 'Give Jira the URL and the secret, or choose polling alone. This is ticked when its first event arrives.',
      href: '#/settings/jira',
      done: hasEvent,
    },
    {
      title: 'Connect to Jira (optional)',
      how: 'An API token lets Hookwell recover lost events, and search for schedules, backfill and any JQL.',
      href: '#/settings/jira',
      done: sites.some(({ jira }) => jira !== undefined),
    },
  ];
  return [
    ...(isInTeam ? [] : jiraSteps),
    {
      title: 'Create a webhook',
      how: 'Choose which events to send, and where.',
      href: '#/webhooks?new',
      done: hasWebhook,
    },
    {
      title: 'See a first delivery',
      how: 'Edit an issue in Jira, or open the webhook and choose Send test.',
      href: '#/webhooks',
      done: hasDelivered,
    },
  ];
}

function Checklist(): VNode | null {
  const isInTeam = useTeam() !== undefined;
  const { value: steps = [] } = useData('checklist', () => loadSteps(isInTeam), {
    refreshMs: (value) => (value?.length === 0 ? undefined : REFRESH_MS),
  });
  if (steps.length === 0) return null;
  const done = steps.filter((step) => step.done).length;
  return (
    <Card title="Get started" about={`${done} of ${steps.length} steps done`}>
      <ol class="steps">
        {steps.map(({ title, how, href, done }, n) => (
          <li key={title}>
            <a href={href}>
              <span
                class={done ? 'step done' : 'step'}
                role="img"
                aria-label={done ? 'Done:' : 'To do:'}
              >
                {done ? <Icon name="check" /> : n + 1}
              </span>
              <span>
                <strong>{title}</strong>
                <small>{how}</small>
              </span>
              <Icon name="next" />
            </a>
          </li>
        ))}
      </ol>
    </Card>
  );
}

const RANGES: Record<Range, string> = {
  '5m': '5 min',
  '1h': '1 hour',
  '24h': '24 hours',
  '7d': '7 days',
  '30d': '30 days',
};

const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
const rangeStart = timeFormat({ ...DAY_AND_MINUTE, weekday: 'short', timeZoneName: 'short' });

const share = (part: number, whole: number): string =>
  (whole && part / whole).toLocaleString('en', { style: 'percent', maximumFractionDigits: 1 });

function Figures({
  success,
  failed,
  abandoned,
  skipped,
  saved,
  durationMs,
  since,
}: Overview['totals'] & { since?: string }): VNode {
  const logsHref = (status: string): string => withQuery('#/logs', { status, since });
  return (
    <div class="figures">
      <Figure
        label="Delivered"
        value={number(success)}
        note={
          skipped > 0 ? <a href={logsHref('skipped')}>{number(skipped)} skipped</a> : 'None skipped'
        }
      />
      <Figure
        label="Failed attempts"
        value={number(failed)}
        note={
          <a href={logsHref('failed')}>
            {share(failed, success + failed)} of attempts, {number(abandoned)} given up
          </a>
        }
      />
      <Figure
        label="Edits saved"
        value={number(saved)}
        note={`${share(saved, saved + success)} fewer requests`}
      />
      <Figure
        label="Response time"
        value={success > 0 ? duration(durationMs / success) : '–'}
        note={`Mean of ${counted(success, 'delivery', 'deliveries')}`}
      />
    </div>
  );
}

function hrefOf({ about, id = '', team }: Concern): string {
  if (about === 'site') return siteHref(id);
  if (about === 'deployment') return '#/settings';
  return about === 'delivery-queue' ? '#/delivery-queue' : hrefIn(team, path`#/${about}s/${id}`);
}

function Attention({ concerns }: { concerns: Concern[] }): VNode {
  const showsTeams = useShowsAllTeams();
  if (concerns.length === 0) return <Empty icon="done" title="Nothing needs attention" />;
  return (
    <ul class="concerns">
      {concerns.map((concern) => (
        <li key={`${concern.code} ${concern.team} ${concern.id}`}>
          <a href={hrefOf(concern)} class={concern.severity === 'error' ? 'bad' : 'warn'}>
            <Icon name="alert" />
            <span>
              <strong>
                {concern.summary}
                {showsTeams && concern.team && `, in the team ${concern.team}`}
              </strong>
              <small>
                <WithTimes text={concern.cause} />
              </small>
            </span>
            <Icon name="next" />
          </a>
        </li>
      ))}
    </ul>
  );
}

function CatchUp(): VNode | null {
  const { value: sites = [] } = useAll('GET /sites', { refreshMs: REFRESH_MS });
  const connected = sites.flatMap(({ name, jira }) => (jira ? { name, jira } : []));
  if (connected.length === 0) return null;
  return (
    <Card
      title="Catch-up"
      about="Events that Jira did not send, and that were found in its history."
    >
      {connected.map(({ name, jira }) => (
        <p key={name}>
          {sites.length > 1 && <strong>{name}: </strong>}
          {withLabels(describeCatchUp(jira, relative))} <a href={siteHref(name)}>Settings</a>
        </p>
      ))}
    </Card>
  );
}

export function OverviewPage({ range }: { range?: string }): VNode {
  const overview = useGet('GET /overview', {
    query: { range: range as Overview['range'] | undefined, timeZone },
    refreshMs: (value) => (value?.complete === false ? 500 : REFRESH_MS),
  });
  const team = useTeam();
  const start = overview.value?.periods[0]?.at;
  return (
    <Page
      title="Overview"
      about={start ? `Deliveries since ${rangeStart(start)}` : 'Deliveries'}
      actions={
        <Tabs
          label="Time range"
          look="segments"
          links={Object.entries(RANGES).map(([each, title]) => [`#/?range=${each}`, title])}
          current={`#/?range=${range ?? overview.value?.range}`}
        />
      }
    >
      <Checklist />
      <Loaded data={overview}>
        {({ totals, attention, complete, ...series }) => (
          <>
            {!complete && (
              <Notice tone="info">
                The log is still being counted, so these figures will rise.
              </Notice>
            )}
            <Figures {...totals} since={start} />
            <Card title="Deliveries and failures">
              <Chart {...series} bars={{ success: 'Delivered', failed: 'Failed' }} />
            </Card>
            <div class="columns">
              <Card
                title="Edits saved by coalescing"
                about="Events that were merged into another event’s delivery."
              >
                <Chart {...series} bars={{ saved: 'Edits saved' }} />
              </Card>
              <Card title="Needs attention">
                <Attention concerns={attention} />
              </Card>
            </div>
            {!team && <CatchUp />}
          </>
        )}
      </Loaded>
    </Page>
  );
}
