import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { type Query, withQuery } from '../../admin/client.ts';
import { describeEdit } from '../../admin/explain/edit-summary.ts';
import type { TimelineItem } from '../../admin/explain/timeline.ts';
import { unlessDefault } from '../../jira/site.ts';
import { capitalised } from '../../platform/words.ts';
import { client, path } from '../api/client.ts';
import { REFRESH_MS, useData } from '../api/use-data.ts';
import { SelectField } from '../forms/inputs.tsx';
import { withLabels } from '../words/labels.ts';
import { logHref } from '../logs/table.tsx';
import type { TimelineQuery } from '../navigation/links.ts';
import { navigate } from '../navigation/route.ts';
import { useWebhookNames, type WebhookNames } from '../teams/parts.tsx';
import { Button, RefreshButton } from '../ui/button.tsx';
import { relative, Time, WithTimes } from '../ui/format.tsx';
import { Page } from '../ui/page.tsx';
import { Badge, Empty, Loaded, type Tone } from '../ui/states.tsx';

const TONES: Record<TimelineItem['outcome'], Tone> = {
  'not-subscribed': 'plain',
  filtered: 'plain',
  ignored: 'plain',
  skipped: 'plain',
  waiting: 'info',
  held: 'warn',
  retrying: 'warn',
  abandoned: 'bad',
  deleted: 'bad',
  delivered: 'good',
};

const FIRST_ITEMS = 100;

/** A reason quotes JQL between backticks. */
const Reason = ({ text }: { text: string }): VNode => (
  <>{text.split('`').map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part))}</>
);

interface Named {
  webhooks: WebhookNames;
}

function Outcome({ item, webhooks }: Named & { item: TimelineItem }): VNode {
  const { webhookId, outcome, reason, nextAttemptAt, logId, issueKey } = item;
  const name = webhooks.nameOf(webhookId);
  return (
    <li>
      <span>
        {webhooks.names.has(webhookId) ? <a href={path`#/webhooks/${webhookId}`}>{name}</a> : name}
      </span>
      <span>
        <Badge tone={TONES[outcome]}>{capitalised(outcome.replace('-', ' '))}</Badge>
      </span>
      <p>
        <Reason text={withLabels(reason)} />{' '}
        {nextAttemptAt && `The next attempt is ${relative(nextAttemptAt)}. `}
        {logId && <a href={logHref(logId, { issueKey, webhookId })}>See the log row</a>}
      </p>
    </li>
  );
}

function Event({ items, webhooks }: Named & { items: TimelineItem[] }): VNode {
  const { at, eventType, elementId, issueKey, site, recovered } = items[0] as TimelineItem;
  const edit = describeEdit(items);
  return (
    <li class="card stack tight">
      <div class="spread">
        <h2>
          <code>{eventType}</code> {recovered && <Badge tone="info">Recovered by catch-up</Badge>}
        </h2>
        <span class="muted">
          {unlessDefault(site) && `Site ${site} · `}
          {issueKey && `${issueKey} · `}Element {elementId} · <Time at={at} />
        </span>
      </div>
      {edit && <p>{capitalised(edit)}</p>}
      <ul class="outcomes">
        {items.map((item) => (
          <Outcome key={item.webhookId} item={item} webhooks={webhooks} />
        ))}
      </ul>
    </li>
  );
}

function Timeline({ search, webhooks }: Named & { search: Query<'GET /explain'> }): VNode {
  const [wanted, setWanted] = useState(FIRST_ITEMS);
  const data = useData(
    JSON.stringify(search),
    (signal) => client.pages('GET /explain', { query: search, signal, most: wanted }),
    {
      variant: wanted,
      refreshMs: wanted === FIRST_ITEMS ? REFRESH_MS : undefined,
    },
  );
  return (
    <Loaded data={{ ...data, isPaused: wanted > FIRST_ITEMS }}>
      {({ items, cursor, note }) =>
        items.length === 0 ? (
          <Empty icon="search" title="Nothing to show">
            <WithTimes text={note} />
          </Empty>
        ) : (
          <>
            <ol class="timeline stack" aria-label="Timeline">
              {[...Map.groupBy(items, ({ eventId }) => eventId)].map(([eventId, own]) => (
                <Event key={eventId} items={own} webhooks={webhooks} />
              ))}
            </ol>
            {cursor && (
              <div class="row centre">
                <Button busy={data.loading} onClick={() => setWanted(wanted * 3)}>
                  Load older events
                </Button>
              </div>
            )}
          </>
        )
      }
    </Loaded>
  );
}

export function ExplainPage({ query }: { query: TimelineQuery }): VNode {
  const { issueKey, elementId, webhookId, site } = query;
  const webhooks = useWebhookNames();
  const search = { issueKey, elementId, webhookId, site };
  if (!issueKey && !elementId)
    return (
      <Page title="Explain">
        <Empty icon="search" title="Which issue?">
          Type its key, or paste its link, into the search box.
        </Empty>
      </Page>
    );
  return (
    <Page
      title={issueKey?.toUpperCase() ?? `Element ${elementId}`}
      about="What happened to each event for each webhook, newest first. Choose a webhook to see the types of event that it did not take, too."
      actions={<RefreshButton busy={webhooks.loading} />}
    >
      <div class="filters">
        <SelectField
          name="webhookId"
          label="Webhook"
          value={webhookId ?? ''}
          options={[['', 'All webhooks'], ...webhooks.names]}
          onChange={(id) =>
            navigate(withQuery('#/explain', { ...query, webhookId: id }), { replace: true })
          }
        />
      </div>
      <Timeline key={JSON.stringify(search)} search={search} webhooks={webhooks} />
    </Page>
  );
}
