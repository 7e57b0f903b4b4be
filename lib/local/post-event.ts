import { randomUUID } from 'node:crypto';
import { hubSignature } from '../jira/events/signature.ts';
import { eventsPathOf } from '../jira/site.ts';

/** The headers with which Jira sends a webhook. With `null`, it has no identifier. */
export const eventHeaders = (
  secret: string,
  body: Buffer,
  identifier: string | null,
): Record<string, string> => ({
  'content-type': 'application/json',
  'x-hub-signature': hubSignature(secret, body),
  ...(identifier !== null && { 'x-atlassian-webhook-identifier': identifier }),
});

/** Posts an event to the service, as Jira would. */
export const postEvent = (
  { url, jiraSecret }: { url: string; jiraSecret: string },
  body: string,
  { identifier = randomUUID(), site }: { identifier?: string; site?: string } = {},
): Promise<Response> =>
  fetch(url + eventsPathOf(site), {
    method: 'POST',
    headers: eventHeaders(jiraSecret, Buffer.from(body), identifier),
    body,
  });
