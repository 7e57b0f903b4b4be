import type { VNode } from 'preact';
import { TextField, Toggle } from '../forms/inputs.tsx';
import type { DraftForm } from './draft.ts';

export const SlackFields = ({ form }: { form: DraftForm }): VNode => (
  <>
    <div class="pair">
      <TextField
        {...form.bind('slack.token')}
        label="Bot token"
        mono
        placeholder="xoxb-…"
        hint="It is kept secret, and is not shown again."
      />
      <TextField
        {...form.bind('slack.channel')}
        label="Channel"
        mono
        placeholder="C0123456789"
        hint="Invite the bot to a private channel first."
      />
    </div>
    <Toggle
      {...form.bind('slack.thread')}
      label="One thread for each issue"
      hint="Later messages are replies, and the first one is kept up to date."
    />
    <div class="pair">
      <TextField
        {...form.bind('slack.mention')}
        label="Mention the people in"
        placeholder="assignee, reporter"
        hint="User fields, by name or id."
      />
      <TextField
        {...form.bind('slack.users')}
        label="Slack members"
        mono
        rows={2}
        placeholder="Jira account id = U0123456789"
        hint="One a line, for people whose e-mail address Jira hides."
      />
    </div>
  </>
);
