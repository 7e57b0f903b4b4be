import type { VNode } from 'preact';
import { useCheck } from '../api/use-data.ts';
import { DurationField, TextField, Toggle } from '../forms/inputs.tsx';
import { SiteField } from '../forms/site-field.tsx';
import { Card } from '../ui/page.tsx';
import { type DraftForm, hasPreset } from './draft.ts';
import { EventPicker } from './event-picker.tsx';

function JqlField({ form }: { form: DraftForm }): VNode {
  const { jql, site, scheduled } = form.values;
  const { value, error } = useCheck('POST /jql/check', jql.trim() !== '' && { jql, site });
  const purpose = scheduled
    ? 'Required. The matching issues are sent in one delivery.'
    : 'Optional. Only events about matching issues are sent.';
  const evaluation = value?.needsJira
    ? 'Jira will be asked about each burst.'
    : 'Most events are evaluated without asking Jira.';
  return (
    <TextField
      {...form.bind('jql')}
      label="JQL"
      mono
      rows={2}
      placeholder="project = WEB AND priority = High"
      error={error}
      hint={
        value ? (
          <>
            <strong class="valid">Valid.</strong> {!scheduled && evaluation}{' '}
            {value.warnings.join(' ')}
          </>
        ) : (
          purpose
        )
      }
    />
  );
}

export const EventsCard = ({ form }: { form: DraftForm }): VNode =>
  form.values.scheduled ? (
    <Card title="Issues" about="What each run searches for.">
      <SiteField {...form.bind('site')} />
      <JqlField form={form} />
    </Card>
  ) : (
    <Card title="Events" about="What causes a delivery.">
      <SiteField {...form.bind('site')} />
      <EventPicker {...form.bind('events')} />
      <JqlField form={form} />
    </Card>
  );

export const NoiseCard = ({ form }: { form: DraftForm }): VNode => (
  <Card
    title="Less noise"
    about="Skip updates that the receiver does not need. Separate values with commas."
  >
    <div class="pair">
      <TextField
        {...form.bind('watchFields')}
        label="Watch only these fields"
        placeholder="status, assignee"
        hint="An update is sent only if one of them changed."
      />
      <TextField
        {...form.bind('ignoreActors')}
        label="Ignore edits by"
        placeholder="sync-bot@example.com"
        hint="Account ids, user names or e-mail addresses."
      />
      {hasPreset(form.values) && (
        <TextField
          {...form.bind('summaryAbove')}
          label="Summarise a backlog above"
          unit="held"
          placeholder="20"
          hint="A longer backlog is sent as one message, with a link to the issues."
        />
      )}
    </div>
  </Card>
);

export const MirrorCard = ({ form }: { form: DraftForm }): VNode => (
  <Card
    title="Mirroring"
    about="Keep another system in step with Jira. After saving, start a backfill to send the existing issues."
  >
    <Toggle
      {...form.bind('notifyOnLeave')}
      label="Notify when an issue leaves"
      hint="One notice goes out when a delivered issue stops matching the JQL."
    />
    <div class="pair">
      <DurationField
        {...form.bind('reconcileSeconds')}
        label="Reconcile every"
        placeholder="Off"
        hint="A duration such as 10m. Hookwell searches Jira for creates and updates that it missed."
      />
    </div>
  </Card>
);
