import { DEFAULT_SITE } from '../../jira/site.ts';
import { api } from '../api/client.ts';
import { askForm } from '../forms/form.tsx';
import { TextField } from '../forms/inputs.tsx';
import { SiteField } from '../forms/site-field.tsx';
import { idempotencyKeys, jsonOf, textOf } from '../forms/values.ts';

/** Asks for a custom event, and sends it. Resolves to what came of it, or to undefined if the dialog is dismissed. */
export function sendEvent(): Promise<string | undefined> {
  const idempotencyKeyOf = idempotencyKeys();
  return askForm({
    title: 'Send a custom event',
    submit: 'Send',
    initial: { eventType: 'custom:', elementId: '', data: '', site: '' },
    fields: (form) => (
      <>
        <div class="pair">
          <TextField {...form.bind('eventType')} label="Event type" hint="Such as custom:deploy." />
          <TextField
            {...form.bind('elementId')}
            label="Element id"
            placeholder="None"
            hint="Events about one element are merged."
          />
        </div>
        <SiteField {...form.bind('site')} value={form.values.site || DEFAULT_SITE} />
        <TextField
          {...form.bind('data')}
          label="Data"
          mono
          rows={6}
          placeholder='{ "version": "1.4.0" }'
          hint="Any JSON."
        />
      </>
    ),
    async send(values) {
      const idempotencyKey = idempotencyKeyOf(values);
      const body = {
        eventType: values.eventType.trim(),
        // An element of its own keeps the event from merging with any other.
        elementId: textOf(values.elementId) ?? idempotencyKey,
        data: textOf(values.data) ? jsonOf('data', values.data) : undefined,
        site: values.site || undefined,
      };
      const { outcome, reason } = await api('POST /events', { body, idempotencyKey });
      return outcome === 'ignored' ? `Nothing was queued: ${reason}` : 'The event is queued';
    },
  });
}
