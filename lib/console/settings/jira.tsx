import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { ApiError } from '../../admin/client.ts';
import type { JiraCheck } from '../../admin/routes/jira-checks.ts';
import type { ConnectionView } from '../../admin/routes/jira.ts';
import type { SiteView } from '../../admin/routes/sites.ts';
import { connectionRouteOf, eventsPathOf, unlessDefault } from '../../jira/site.ts';
import { api, orNull } from '../api/client.ts';
import { type Data, REFRESH_MS, useData, useGet } from '../api/use-data.ts';
import { Form } from '../forms/form.tsx';
import { Segments, TextField } from '../forms/inputs.tsx';
import { saveChanges } from '../forms/save.ts';
import { type FormState, useForm } from '../forms/use-form.ts';
import { Action } from '../ui/button.tsx';
import { Copyable } from '../ui/code.tsx';
import { confirmed, showSecret } from '../ui/dialog.tsx';
import { relative } from '../ui/format.tsx';
import { Card } from '../ui/page.tsx';
import { Badge, Loaded, Notice, type Tone } from '../ui/states.tsx';
import { rotate } from './rotate.tsx';

const DEPLOYMENTS = [
  ['cloud', 'Cloud'],
  ['datacenter', 'Data Center'],
] as const;

type Saved = ConnectionView & { warnings?: string[] };

const SECRET_ADVICE = 'Put this in the Secret field of the webhook in Jira.';

async function reveal(site: string): Promise<void> {
  const { secret } = await api('GET /sites/{name}/secret', { name: site });
  void showSecret('Jira secret', secret, SECRET_ADVICE);
}

async function rotateSecret(name: string): Promise<void> {
  await rotate(
    await api('GET /sites/{name}/overlap', { name }),
    (body) => api('POST /sites/{name}/rotate-secret', { name, body }),
    'Jira secret',
    SECRET_ADVICE,
  );
}

/** A site counts as receiving events for this long after its last one. */
const RECENT_MS = 15 * 60_000;

function Flow({ lastEventAt }: Pick<SiteView, 'lastEventAt'>): VNode {
  if (!lastEventAt) return <Badge tone="plain">No event yet</Badge>;
  if (Date.now() - Date.parse(lastEventAt) < RECENT_MS)
    return <Badge tone="good">Receiving events</Badge>;
  return <Badge tone="plain">Last event about {relative(lastEventAt)}</Badge>;
}

function Incoming({ site }: { site: string }): VNode {
  const lastEventAt = useGet('GET /sites/{name}', { name: site, refreshMs: REFRESH_MS }).value
    ?.lastEventAt;
  return (
    <Card
      title="Events from Jira"
      about={`In Jira’s System settings, add a webhook with this URL and the secret, for all events. Or run “hookwell connect${unlessDefault(site) ? ` --site ${site}` : ''}”, which does it for you.`}
      actions={lastEventAt !== undefined && <Flow lastEventAt={lastEventAt} />}
    >
      <Copyable text={new URL(`.${eventsPathOf(site)}`, location.href).href} what="the URL" />
      <div class="row">
        <Action icon="key" run={() => reveal(site)}>
          Show secret
        </Action>
        <Action icon="refresh" run={() => rotateSecret(site)}>
          Rotate secret
        </Action>
      </div>
    </Card>
  );
}

interface Draft {
  baseUrl: string;
  deployment: ConnectionView['deployment'];
  email: string;
  token: string;
}

function draftOf(saved: ConnectionView | null): Draft {
  const { baseUrl = '', deployment = 'cloud', email = '' } = saved ?? {};
  return { baseUrl, deployment, email, token: '' };
}

/** Gives undefined if the connection is to another Jira, and the admin decides to keep the old one. */
async function saveConnection(site: string, form: FormState<Draft>): Promise<Saved | undefined> {
  const send = (replace: boolean): Promise<Saved> =>
    saveChanges(form, {
      path: connectionRouteOf(site),
      name: site,
      blank: draftOf(null),
      draftOf,
      bodyOf: (draft) => ({
        ...draft,
        email: (draft.deployment === 'cloud' && draft.email.trim()) || undefined,
        replace,
      }),
    });
  try {
    return await send(false);
  } catch (error) {
    if ((error as ApiError).code !== 'another-jira') throw error;
    const question = 'This is another Jira than the one that is connected. Leave that one?';
    const note =
      'Deliveries that still need the old Jira are given up, and its events are ignored. To use both, add a site.';
    return (await confirmed('Replace', question, note)) ? send(true) : undefined;
  }
}

async function disconnect(site: string, form: FormState<Draft>): Promise<string | void> {
  const question =
    'Forget the connection? Schedules will fail, and events that need Jira will be held.';
  if (!(await confirmed('Disconnect', question))) return;
  await api(`DELETE ${connectionRouteOf(site)}`, { name: site });
  form.reset(draftOf(null));
  return 'Disconnected';
}

function ConnectionForm({ site, saved }: { site: string; saved: ConnectionView | null }): VNode {
  const form = useForm(draftOf(saved), saved ?? undefined);
  const [warnings, setWarnings] = useState<string[]>([]);
  const isCloud = form.values.deployment === 'cloud';
  async function save(): Promise<string | void> {
    const reply = await saveConnection(site, form);
    if (!reply) return;
    setWarnings(reply.warnings ?? []);
    return 'Jira accepted the token';
  }
  return (
    <Form
      form={form}
      onSubmit={save}
      submit="Check and save"
      beside={saved && <Action run={() => disconnect(site, form)}>Disconnect</Action>}
    >
      {warnings.map((warning) => (
        <Notice key={warning} tone="warn">
          {warning}
        </Notice>
      ))}
      <Segments {...form.bind('deployment')} label="Deployment" options={DEPLOYMENTS} />
      <TextField
        {...form.bind('baseUrl')}
        label="Site URL"
        placeholder={isCloud ? 'https://your-site.atlassian.net' : 'https://jira.example.com'}
      />
      <div class="pair">
        {isCloud && (
          <TextField
            {...form.bind('email')}
            label="Account e-mail"
            placeholder="sync-bot@example.com"
          />
        )}
        <TextField
          {...form.bind('token')}
          label={isCloud ? 'API token' : 'Personal access token'}
          type="password"
          hint={
            saved
              ? 'A token is saved. To change anything here, type it again.'
              : 'It is stored encrypted, and never shown.'
          }
        />
      </div>
    </Form>
  );
}

const CHECKED: Record<JiraCheck['status'], [Tone, string]> = {
  ok: ['good', 'Connected'],
  refused: ['bad', 'Token refused'],
  unreachable: ['warn', 'Jira is not answering'],
};

function ConnectionBadge({ check: { value, error } }: { check: Data<JiraCheck> }): VNode {
  if (error) return <Badge tone="warn">Not checked</Badge>;
  const [tone, title] = value ? CHECKED[value.status] : (['plain', 'Checking…'] as const);
  return <Badge tone={tone}>{title}</Badge>;
}

export function Jira({ site }: { site: string }): VNode {
  const connection = useData(site, () => orNull(api('GET /sites/{name}/jira', { name: site })));
  const { value } = connection;
  const check = useGet('GET /sites/{name}/jira/check', { name: site, skip: !value });
  return (
    <>
      <Incoming site={site} />
      <Card
        title="Connection to Jira"
        about="Needed for schedules, backfill, reconciliation, and filters on data that events do not contain."
        actions={
          value === null ? (
            <Badge tone="plain">Not connected</Badge>
          ) : (
            <ConnectionBadge check={check} />
          )
        }
      >
        {check.value?.error && (
          <Notice tone={CHECKED[check.value.status][0]}>{check.value.error}</Notice>
        )}
        <Loaded data={connection}>{(saved) => <ConnectionForm site={site} saved={saved} />}</Loaded>
      </Card>
    </>
  );
}
