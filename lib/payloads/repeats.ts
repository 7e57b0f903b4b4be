// Decides whether a retry may have the same body as the earlier request, and so keep its id.
import { isDeepStrictEqual } from 'node:util';
import type { BodySource, DeliveryView, Permission } from '../delivery/index.ts';
import type { Body } from '../jira/events/body.ts';
import type { Host } from '../platform/host.ts';
import { loadFormat } from '../webhooks/format.ts';
import type { Webhook } from '../webhooks/webhook.ts';
import { buildPayload, isRendered, limitsOf, renderPayload } from './body.ts';
import { loadParts } from './kinds/index.ts';
import { type Inputs, inputsOf } from './kinds/policy.ts';
import { mayRepeatNames } from './names.ts';
import { redact } from './redaction.ts';

/**
 * Whether a request that may have landed shows nothing that would be left out now. `source` holds
 * that request, and `inputs` are the ones that a new request would have.
 */
export async function isStillAllowed(
  host: Host,
  webhook: Webhook,
  source: BodySource,
  inputs: Inputs,
): Promise<boolean> {
  const before = inputsOf(source.request);
  if (inputs.idsOnly && !before.idsOnly) return false;
  if (!(await mayRepeatNames(host, webhook, before))) return false;
  const isSame = (key: keyof Inputs): boolean => isDeepStrictEqual(inputs[key], before[key]);
  if (source.request.formatId === webhook.formatId && isSame('hidden') && isSame('openIssues'))
    return true;

  const format = await loadFormat(host, source.request.formatId, webhook);
  const asSent = (body: Body): Body => redact(body, limitsOf(format, before));
  const asAllowed = (body: Body): Body => redact(asSent(body), limitsOf(webhook.format, inputs));
  if (isRendered(format)) {
    const renderWith = async (redacted: (body: Body) => Body): Promise<string> =>
      renderPayload(host, format, await buildPayload(host, format, source, redacted));
    return (await renderWith(asSent)) === (await renderWith(asAllowed));
  }
  for await (const part of loadParts(host, source))
    if (!isDeepStrictEqual(asSent(part), asAllowed(part))) return false;
  return true;
}

const entriesBesideSite = (inputs: Inputs): Set<unknown> =>
  new Set(Object.entries(inputs).filter(([key, value]) => key !== 'omitsSite' && value));

/**
 * A request that was prepared before bodies had `hookwell.site` keeps its id only if it is retried
 * without that key. So this gives the refused request's inputs, unless anything else has changed.
 */
export function withRefusedInputs(
  webhook: Webhook,
  delivery: DeliveryView,
  permission: Permission,
): Permission {
  const { refused } = delivery;
  if (!refused || !inputsOf(refused).omitsSite) return permission;
  const isSame =
    refused.formatId === webhook.formatId &&
    refused.destinationVersion === webhook.destinationVersion &&
    refused.stateId === permission.stateId &&
    isDeepStrictEqual(
      entriesBesideSite(inputsOf(refused)),
      entriesBesideSite(inputsOf(permission)),
    );
  return isSame ? { ...permission, inputs: refused.inputs } : permission;
}
