import { DEFAULT_SITE } from '../../jira/site.ts';
import type { DefinitionInput } from '../../webhooks/definition.ts';
import type { WebhookView } from '../../admin/webhooks/view.ts';
import { type DestinationKind, destinationKindOf, rulesOf } from '../../webhooks/destination.ts';
import { formatDuration } from '../forms/durations.ts';
import { differs, type FormState } from '../forms/use-form.ts';
import { namesOf, numberOf, secondsOf, textOf } from '../forms/values.ts';
import { destinationDraftOf, destinationKeysOf } from './destination-fields.tsx';
import { headerRowsOf, headersOf } from './headers.tsx';
import { oauthDraftOf, oauthOf } from './oauth.tsx';
import { slackDraftOf, slackMentionsOf, slackOf } from './slack-draft.ts';

// To add a field to the form: read it in `draftOf`, write it in `definitionOf`, and bind an input
// to it in a card. A field that is in neither function is never sent, so a save leaves it alone.

export const DEFAULT_CRON = '0 0 9 ? * MON-FRI *';

const FIRST_TEMPLATES = {
  events: `{
  "event": "{{hookwell.eventType}}",
  "text": "{{issue.key}}: {{issue.fields.summary}}"
}
`,
  schedule: `{
  "count": {{issues | count}},
  "keys": "{{issues | map 'key' | join ', '}}"
}
`,
};

export type Destination = DestinationKind;

/** The form's values. Hidden inputs keep their values until the save, in case they are shown again. */
export type Draft = ReturnType<typeof draftOf>;
export type DraftForm = FormState<Draft>;

const typed = (value: string | number | string[] | undefined): string =>
  Array.isArray(value) ? value.join(', ') : String(value ?? '');

// oxlint-disable-next-line typescript/explicit-module-boundary-types
export function draftOf(saved: Partial<WebhookView> = {}) {
  const { schedule, oauth } = saved;
  return {
    name: typed(saved.name),
    site: saved.site ?? DEFAULT_SITE,
    destination: destinationKindOf(saved),
    url: typed(saved.url),
    script: typed(saved.script),
    ...destinationDraftOf(saved),
    ...slackDraftOf(saved.slack),
    scheduled: schedule !== undefined,
    'schedule.cron': schedule?.cron ?? DEFAULT_CRON,
    'schedule.timeZone': schedule?.timeZone ?? 'UTC',
    'schedule.sendIfEmpty': schedule?.sendIfEmpty ?? false,
    'schedule.catchUp': schedule?.catchUp ?? false,
    events: saved.events ?? ['issue'],
    immediate: saved.immediate ?? false,
    debounceSeconds: formatDuration(saved.debounceSeconds),
    maxWaitSeconds: formatDuration(saved.maxWaitSeconds),
    on: saved.on ?? 'change',
    afterSeconds: formatDuration(saved.afterSeconds),
    mergeCreate: String(saved.mergeCreate ?? ''),
    jql: typed(saved.jql),
    format: saved.preset ?? (saved.template ? ('template' as const) : ('jira' as const)),
    template: saved.template ?? FIRST_TEMPLATES[schedule ? 'schedule' : 'events'],
    contentType: saved.contentType ?? 'application/json',
    fields: typed(saved.fields),
    includeRestricted: saved.includeRestricted ?? false,
    groupBy: typed(saved.groupBy),
    summaryAbove: typed(saved.summaryAbove),
    watchFields: typed(saved.watchFields),
    ignoreActors: typed(saved.ignoreActors),
    notifyOnLeave: saved.notifyOnLeave ?? false,
    reconcileSeconds: formatDuration(saved.reconcileSeconds),
    method: saved.method ?? 'POST',
    headers: headerRowsOf(saved.headers),
    timeoutSeconds: formatDuration(saved.timeoutSeconds),
    ratePerSecond: typed(saved.ratePerSecond),
    oauth: oauth !== undefined,
    ...oauthDraftOf(oauth),
  };
}

/** Turns the schedule on or off. An unedited example template changes to suit the new body. */
export function scheduling({ template }: Draft, scheduled: boolean): Partial<Draft> {
  const first = FIRST_TEMPLATES[scheduled ? 'schedule' : 'events'];
  return {
    scheduled,
    template: Object.values(FIRST_TEMPLATES).includes(template) ? first : template,
  };
}

/** Null clears a key. */
type Body = { [Key in keyof DefinitionInput]?: unknown };

const onlyIf = (applies: boolean, body: Body): Body =>
  applies ? body : Object.fromEntries(Object.keys(body).map((key) => [key, null]));

const isChatFormat = (format: Draft['format']): boolean =>
  format !== 'jira' && format !== 'template';

export const hasPreset = ({ destination, format }: Draft): boolean =>
  destination === 'slack' || (destination === 'url' && isChatFormat(format));

export const takesTemplate = ({ destination }: Draft): boolean =>
  !rulesOf(destination).excludes.includes('template');

export const takesBatch = (draft: Draft): boolean =>
  !rulesOf(draft.destination).excludes.includes('batch') && !hasPreset(draft);

/** The keys that decide what a delivery's body looks like. */
const payloadFormatOf = (draft: Draft): Body => ({
  site: draft.site,
  events: draft.scheduled ? null : draft.events,
  schedule: draft.scheduled
    ? {
        cron: textOf(draft['schedule.cron']),
        timeZone: textOf(draft['schedule.timeZone']),
        sendIfEmpty: draft['schedule.sendIfEmpty'],
        catchUp: draft['schedule.catchUp'],
      }
    : null,
  fields: namesOf(draft.fields),
  includeRestricted: draft.includeRestricted,
  on: draft.scheduled ? null : draft.on,
  preset: hasPreset(draft) && draft.destination === 'url' ? draft.format : null,
  groupBy: draft.scheduled && hasPreset(draft) ? textOf(draft.groupBy) : null,
  jql: textOf(draft.jql),
  ...onlyIf(takesTemplate(draft) && draft.format === 'template', {
    template: draft.template,
    contentType: textOf(draft.contentType),
  }),
});

/** A preview needs the destination's host, since some chat services need more escaping. */
export const previewOf = (draft: Draft): Body => ({
  ...payloadFormatOf(draft),
  ...(draft.events.length === 0 && { events: null }),
  ...(draft.destination === 'url' && { url: URL.parse(draft.url.trim())?.origin }),
  ...(draft.destination === 'slack' && { slack: slackMentionsOf(draft) }),
});

export function definitionOf(draft: Draft): Body {
  const numberAt = (key: keyof Draft & keyof Body): number | null =>
    numberOf(key, draft[key] as string);
  const secondsAt = (key: keyof Draft & keyof Body): number | null =>
    secondsOf(key, draft[key] as string);
  const isHttp = draft.destination === 'url';
  return {
    name: textOf(draft.name),
    ...onlyIf(isHttp, {
      url: textOf(draft.url),
      headers: headersOf(draft.headers),
      oauth: draft.oauth ? oauthOf(draft) : null,
    }),
    script: draft.destination === 'script' ? draft.script : null,
    ...destinationKeysOf(draft, takesBatch(draft)),
    slack: draft.destination === 'slack' ? slackOf(draft) : null,
    ...payloadFormatOf(draft),
    ...onlyIf(!draft.scheduled, {
      immediate: draft.immediate,
      debounceSeconds: draft.immediate ? null : secondsAt('debounceSeconds'),
      maxWaitSeconds: draft.immediate ? null : secondsAt('maxWaitSeconds'),
      afterSeconds: draft.on === 'enter' ? secondsAt('afterSeconds') : null,
      mergeCreate: draft.mergeCreate ? draft.mergeCreate === 'true' : null,
      watchFields: namesOf(draft.watchFields),
      ignoreActors: namesOf(draft.ignoreActors),
      notifyOnLeave: draft.notifyOnLeave,
      reconcileSeconds: secondsAt('reconcileSeconds'),
      summaryAbove: hasPreset(draft) ? numberAt('summaryAbove') : null,
    }),
    method: draft.method,
    timeoutSeconds: secondsAt('timeoutSeconds'),
    ratePerSecond: numberAt('ratePerSecond'),
  };
}

/** Text that is hard to type again, and choices that limit what is sent, with the words that a question uses for it. */
const WORTH_ASKING: Partial<Record<keyof Draft, string>> = {
  url: 'the URL',
  'slack.token': 'the Slack token',
  'slack.users': 'the Slack members',
  format: 'the chat message format',
  template: 'the template',
  headers: 'the headers',
  'oauth.clientSecret': 'the OAuth credentials',
  watchFields: 'the watched fields',
  ignoreActors: 'the ignored users',
};

/** Names what saving would discard, because the options chosen no longer use it. */
export function discardedBySave(draft: Draft): string[] {
  const blank = { ...draftOf(), ...scheduling(draftOf(), draft.scheduled) };
  const definition = definitionOf(draft);
  function isGiven(key: keyof Draft): boolean {
    if (key === 'headers') return headersOf(draft.headers) !== null;
    // The Slack bot keeps a chat format, and a template is asked about under its own key.
    if (key === 'format') return isChatFormat(draft.format) && !hasPreset(draft);
    return differs(draft[key], blank[key]);
  }
  const isUnused = (key: keyof Draft): boolean =>
    !differs(definition, definitionOf({ ...draft, [key]: blank[key] }));
  return (Object.entries(WORTH_ASKING) as [keyof Draft, string][])
    .filter(([key]) => isGiven(key) && isUnused(key))
    .map(([, words]) => words);
}
