import type { Json } from '../../platform/json.ts';
import { invalid } from '../../platform/problem.ts';
import { refuseUnknownKeys, validated } from '../../platform/validate.ts';
import { DEFAULT_SETTINGS, loadConfig, publishConfig } from '../../webhooks/config.ts';
import { type Settings, settingsSchema } from '../../webhooks/settings.ts';
import type { Webhook } from '../../webhooks/webhook.ts';
import { FOR_ADMINS, FOR_READERS } from '../access/roles.ts';
import { outlastsRetention } from '../webhooks/check.ts';
import { patched } from '../webhooks/patch.ts';
import { patchOf, route } from './route.ts';

const NESTED = ['autoDisable'];

const patchedSettings = (before: Settings, patch: Json): Settings =>
  validated(settingsSchema, patched(DEFAULT_SETTINGS, patched(before, patch, NESTED), NESTED));

function checkRetention({ retentionDays }: Settings, webhooks: Webhook[]): void {
  const waiting = webhooks.find(
    ({ source }) => source.kind === 'entries' && outlastsRetention(source.afterMs, retentionDays),
  );
  if (waiting)
    throw invalid(
      'retentionDays',
      `must be longer than afterSeconds of the webhook "${waiting.name}"; shorten that first`,
    );
}

const shared = { path: '/api/settings', reply: settingsSchema, hasETag: true } as const;

export const settingsRoutes = [
  route(
    {
      ...shared,
      method: 'get',
      summary: 'Read the settings',
      access: FOR_READERS,
      action: 'read the settings',
      touches: 'deployment',
    },
    async ({ host, etag }) => etag.set((await loadConfig(host)).settings),
  ),
  route(
    {
      ...shared,
      method: 'patch',
      summary: 'Change settings; null restores a default',
      access: FOR_ADMINS,
      action: 'change the settings',
      touches: 'deployment',
      ...patchOf(settingsSchema),
    },
    async ({ host, body, etag }) => {
      refuseUnknownKeys(settingsSchema, body);
      for (;;) {
        const before = await loadConfig(host);
        etag.check(before.settings);
        const settings = patchedSettings(before.settings, body);
        if ('retentionDays' in body) checkRetention(settings, before.webhooks);
        // Only the keys given are written, so that the others keep following their defaults.
        const changed = Object.entries(settings).filter(([key]) => key in body);
        if (await publishConfig(host, Object.fromEntries(changed), before))
          return etag.set(settings);
      }
    },
  ),
];
