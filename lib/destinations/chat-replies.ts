// Two chat services report a failure in their own way.
import type { Outcome } from '../delivery/index.ts';
import type { Preset } from '../webhooks/presets.ts';

const TEAMS_FAILURE = /^(Webhook message delivery failed|Microsoft Teams endpoint returned HTTP)/;

const SERVICE_HOSTS: [host: RegExp, service: Preset][] = [
  [/(^|\.)discord(app)?\.com$/, 'discord'],
  [/(^|\.)office(365)?\.com$/, 'teams'],
];

/** Corrects the outcome of a request to Discord or Teams. Without a preset, the URL names the service. */
export function correctChatOutcome(outcome: Outcome, url: string, preset?: Preset): Outcome {
  if (outcome.kind === 'not-sent') return outcome;
  const service = preset ?? SERVICE_HOSTS.find(([host]) => host.test(new URL(url).hostname))?.[1];
  const { response = '' } = outcome;
  if (service === 'discord' && outcome.kind === 'refused' && outcome.statusCode === 404)
    return {
      ...outcome,
      kind: 'gone',
      error: 'Discord answered 404: its webhook has been deleted',
    };
  if (service !== 'teams' || outcome.kind !== 'accepted' || !TEAMS_FAILURE.test(response))
    return outcome;
  const status = /HTTP error (\d{3})/.exec(response)?.[1];
  return {
    ...outcome,
    kind: status === '429' ? 'unavailable' : 'refused',
    code: 'refused',
    error: `Teams took the request, but then failed${status ? ` with ${status}` : ''}`,
  };
}
