import type { ConnectionView } from '../../admin/routes/jira.ts';
import type { Settings } from '../../webhooks/settings.ts';
import type { Api } from '../api.ts';
import { loadConnection } from '../registration.ts';
import type { Kind, Saved } from './kind.ts';
import { KINDS } from './kinds.ts';

/** The service's current configuration. */
export interface Live {
  settings: Settings;
  jira?: ConnectionView;
  /** The objects of one kind, by name. */
  of(kind: Kind): Map<string, Saved>;
}

async function loadKind(api: Api, kind: Kind): Promise<Map<string, Saved>> {
  const all = await (kind.load?.(api) ?? api.list(`GET /${kind.section}`));
  return new Map(all.map((each) => [each.name, each]));
}

export async function loadLive(api: Api): Promise<Live> {
  const [settings, jira, ...objects] = await Promise.all([
    api.call('GET /settings'),
    loadConnection(api),
    ...KINDS.map((kind) => loadKind(api, kind)),
  ]);
  return { settings, jira, of: (kind) => objects[KINDS.indexOf(kind)] as Map<string, Saved> };
}
