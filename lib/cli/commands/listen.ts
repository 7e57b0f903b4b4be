import { createHmac } from 'node:crypto';
import type { Command } from 'commander';
import type { Copy } from '../../admin/listen/copies.ts';
import { signatureHeaders, signingSecretOf } from '../../destinations/signing.ts';
import { isoTime, SECOND } from '../../platform/clock.ts';
import { usageError } from '../failure.ts';
import { liveCopies } from '../live-copies.ts';
import { send } from '../send.ts';
import type { Session } from '../session.ts';
import { shortTime } from '../text.ts';
import { findWebhookId } from '../webhook-names.ts';

/** Long enough to stop at a breakpoint. */
const TIMEOUT_MS = 120 * SECOND;

interface Forwarding {
  url: string;
  secret: string;
}

function parseForwardUrl(typed: string): string {
  const text = typed.trim();
  const url = /^[\w.[\]:-]+:\d+(\/|$)/.test(text) ? URL.parse(`http://${text}`) : URL.parse(text);
  if (!url || !['http:', 'https:'].includes(url.protocol))
    throw usageError(`--forward needs a URL such as http://localhost:3000/hook, not "${typed}".`);
  if (url.username || url.password)
    throw usageError('--forward cannot have a user name or password.');
  return url.href;
}

/**
 * The webhook's own secret would let a copy be passed off to the real receiver, so it is never used.
 * This one is the same in each run with the same token, and does not reveal that token.
 */
const secretFor = (token: string, webhookId: string): string =>
  signingSecretOf(createHmac('sha256', token).update(`listen ${webhookId}`).digest());

async function forward(
  session: Session,
  { url, secret }: Forwarding,
  { request, whyNot }: Copy,
): Promise<{ statusCode?: number; error?: string }> {
  if (!request) return { error: `Not forwarded: ${whyNot}` };
  const { deliveryId, method, contentType, body } = request;
  const headers = {
    'user-agent': 'Hookwell',
    'content-type': contentType,
    ...signatureHeaders({ secret }, deliveryId, body, session.terminal.clock.now()),
  };
  const reply = await send({ url, method, headers, body, timeoutMs: TIMEOUT_MS, maxReplyBytes: 0 });
  return reply.kind === 'reply'
    ? { statusCode: reply.status }
    : { error: `Could not be forwarded (${reply.cause})` };
}

async function listen(session: Session, name: string, url: string): Promise<void> {
  const id = await findWebhookId(session.api, name);
  const secret = secretFor((await session.target()).token, id);

  function announce(): void {
    session.note(`Forwarding copies of "${name}" to ${url}. Ctrl-C stops.`);
    session.print(session.wantsJson ? JSON.stringify({ secret }) : `Signing secret: ${secret}`);
  }

  for await (const copy of liveCopies(session, id, announce)) {
    const { eventType, elementId, issueKey } = copy;
    const at = isoTime(session.terminal.clock.now());
    const result = await forward(session, { url, secret }, copy);
    const deliveryId = copy.request?.deliveryId;
    const cells = [
      shortTime(at),
      eventType.replace(/^avi:jira:/, ''),
      issueKey ?? elementId,
      result.statusCode ?? result.error,
    ];
    const row = { at, deliveryId, eventType, elementId, issueKey, ...result };
    session.print(session.wantsJson ? JSON.stringify(row) : cells.join('  '));
  }
}

export function listenCommand(program: Command, session: Session): void {
  program
    .command('listen <name>')
    .description("forward a signed copy of a webhook's deliveries to this machine")
    .requiredOption('--forward <url>', 'your receiver, such as http://localhost:3000/hook')
    .action((name: string, options: { forward: string }) =>
      listen(session, name, parseForwardUrl(options.forward)),
    );
}
