import type { VNode } from 'preact';
import type { SiteView } from '../../admin/routes/sites.ts';
import { REFRESH_MS, useData } from '../api/use-data.ts';
import { listOf } from '../api/use-list.ts';
import { Icon } from '../ui/icon.tsx';
import { Card } from '../ui/page.tsx';

interface Step {
  title: string;
  how: string;
  href: string;
  done: boolean;
}

const hasAny = async (list: string): Promise<boolean> =>
  (await listOf(list, undefined, 1)).items.length > 0;

/** There are no steps once Jira has sent an event and a delivery has succeeded. */
async function loadSteps(): Promise<Step[]> {
  const [{ items: sites }, hasDelivered] = await Promise.all([
    listOf<SiteView>('sites'),
    hasAny('logs?status=success'),
  ]);
  const hasEvent = sites.some(({ lastEventAt }) => lastEventAt !== null);
  if (hasEvent && hasDelivered) return [];
  const hasWebhook = await hasAny('webhook-names');
  return [
    {
      title: 'Point Jira at Hookwell',
      how: 'Give Jira the URL and the secret. This is ticked when its first event arrives.',
      href: '#/settings/jira',
      done: hasEvent,
    },
    {
      title: 'Connect to Jira (optional)',
      how: 'An API token lets Hookwell search, for schedules, backfill and any JQL.',
      href: '#/settings/jira',
      done: sites.some(({ jira }) => jira !== undefined),
    },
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

export function Checklist(): VNode | null {
  const { value: steps = [] } = useData('checklist', loadSteps, {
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
