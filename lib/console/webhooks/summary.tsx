import type { VNode } from 'preact';
import type { WebhookView } from '../../admin/webhooks/view.ts';
import { capitalised } from '../../platform/words.ts';
import { describeDestination } from '../../webhooks/destination.ts';
import { describeKind } from '../../webhooks/kinds.ts';
import { api } from '../api/client.ts';
import { useData } from '../api/use-data.ts';
import { familyTitle } from '../ui/format.tsx';
import { Icon } from '../ui/icon.tsx';
import { Badge, type Tone } from '../ui/states.tsx';

const STATES: Record<WebhookView['health']['state'], [Tone, string]> = {
  healthy: ['good', 'Healthy'],
  slow: ['warn', 'Slow'],
  failing: ['warn', 'Failing'],
  down: ['bad', 'Down'],
  'waiting-for-jira': ['bad', 'Waiting for Jira'],
  disabled: ['plain', 'Disabled'],
};

export function Health({ health, disabledReason, abandoned }: WebhookView): VNode {
  if (health.state === 'healthy' && abandoned > 0)
    return <Badge tone="bad">{abandoned.toLocaleString('en')} given up</Badge>;
  const [tone, title] = disabledReason ? (['bad', 'Auto-disabled'] as const) : STATES[health.state];
  return <Badge tone={tone}>{title}</Badge>;
}

function eventTitle(name: string): string {
  if (name === '*') return 'All events';
  return /[:_]/.test(name) ? name.replace(/^avi:jira:/, '') : familyTitle(name);
}

/** A schedule in words. The expression stands in until the API has described it. */
function ScheduleText({ cron, timeZone }: NonNullable<WebhookView['schedule']>): VNode {
  const { value } = useData(cron, (signal) =>
    api('POST /cron/preview', { body: { cron }, signal }),
  );
  return <>{`${value?.description ?? cron} (${timeZone})`}</>;
}

export function Trigger(webhook: WebhookView): VNode {
  const { schedule, mirror, events = [] } = webhook;
  const kind = describeKind(webhook);
  const taken = events.map(eventTitle).join(', ');
  if (schedule)
    return (
      <span class="with-icon">
        <Icon name="clock" />
        <ScheduleText {...schedule} />
      </span>
    );
  return (
    <span class="with-icon">
      <Icon name={mirror ? 'copy' : 'bolt'} />
      {kind === 'changes' ? taken : `${capitalised(kind)}: ${taken}`}
    </span>
  );
}

export const Destination = (webhook: WebhookView): VNode => (
  <span class="with-icon">
    <Icon name={webhook.script ? 'code' : 'send'} />
    <code>{webhook.script ?? describeDestination(webhook)}</code>
  </span>
);
