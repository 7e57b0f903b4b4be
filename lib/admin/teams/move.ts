// Moves objects into a team, out of one, or between two. A queue's messages and a script's runs are
// stored under its id, and a webhook's backlog under its own, so they follow without being copied.
//
// There are no transactions. Queues, scripts and connections are first copied, then the webhooks are
// saved in their new team, and only then are the originals deleted. So whatever an object names
// exists at every moment, and the same request finishes a move that was interrupted.
import { signal } from '../../due/watch.ts';
import {
  type DefinitionKind,
  type Definitions,
  definitions,
} from '../../features/queues/definitions.ts';
import { type Queue, wakeConsumer } from '../../features/queues/queue.ts';
import type { Connection } from '../../features/scripts/connection.ts';
import type { Script } from '../../features/scripts/store.ts';
import { siteOf } from '../../jira/site.ts';
import { eachOf } from '../../platform/batches.ts';
import type { Host } from '../../platform/host.ts';
import type { Json } from '../../platform/json.ts';
import { conflict, invalid, notFound, Problem } from '../../platform/problem.ts';
import { inTeam, qualifiedName, sharesNames } from '../../platform/team-scope.ts';
import { loadConfig, requireTeam } from '../../webhooks/config.ts';
import type { Team } from '../../webhooks/team.ts';
import type { Webhook } from '../../webhooks/webhook.ts';
import { listTokens } from '../access/tokens.ts';
import { type Named, splitByMove } from '../webhooks/in-use.ts';
import { draftChanges, updateWebhook } from '../webhooks/save.ts';

interface Stored {
  connection: Connection;
  script: Script;
  queue: Queue;
  webhook: Webhook;
}

type Kind = keyof Stored;
type Objects = { [K in Kind]: Stored[K][] };

/** The names of what to move, by kind. */
export type Names = Partial<Record<Kind, string[]>>;

/** Each kind comes before those that name it. */
const DEFINITION_KINDS = ['connection', 'script', 'queue'] as const;
const KINDS = [...DEFINITION_KINDS, 'webhook'] as const;

/** Each save makes the configuration be read again, and saves that overlap share those reads. */
const WEBHOOKS_AT_ONCE = 50;

const storeOf = <K extends DefinitionKind>(host: Host, kind: K): Definitions<Stored[K]> =>
  definitions(host, kind);

/** The objects of the host's team, or those that have no team. */
export async function loadObjects(host: Host): Promise<Objects> {
  const [connection, script, queue, { webhooks }] = await Promise.all([
    storeOf(host, 'connection').all(),
    storeOf(host, 'script').all(),
    storeOf(host, 'queue').all(),
    loadConfig(host),
  ]);
  return { connection, script, queue, webhook: webhooks.filter((each) => sharesNames(host, each)) };
}

const usedBy = ({ destination }: Webhook): Named[] =>
  destination.kind === 'script' || destination.kind === 'queue' ? [destination] : [];

/** Each pair is an object, and one that its definition names. */
function referencesAmong({ webhook, queue, script }: Objects): [Named, Named][] {
  const pairs = (kind: Kind, name: string, used: Named[]): [Named, Named][] =>
    used.map((each) => [{ kind, name }, each]);
  return [
    ...webhook.flatMap((each) => pairs('webhook', each.name, usedBy(each))),
    ...queue.flatMap(({ name, consumer }) =>
      pairs('queue', name, consumer ? [{ kind: 'script', name: consumer }] : []),
    ),
    ...script.flatMap(({ name, connections = [] }) =>
      pairs(
        'script',
        name,
        connections.map((each) => ({ kind: 'connection', name: each })),
      ),
    ),
  ];
}

/** What is still to be moved. A name that only the new team has is taken to have moved already. */
function choose(names: Names, here: Objects, there: Objects): Objects {
  const chosen = KINDS.map((kind) => [
    kind,
    [...new Set(names[kind])].flatMap((name) => {
      const [original, namesake] = [here, there].map((objects) =>
        objects[kind].find((each) => each.name === name),
      );
      if (!original && !namesake) throw notFound(`${kind} named ${JSON.stringify(name)}`);
      if (original && namesake && original.id !== namesake.id)
        throw conflict(
          'name-taken',
          `There is already a ${kind} named "${name}" where it would go`,
        );
      return original ?? [];
    }),
  ]);
  return Object.fromEntries(chosen) as Objects;
}

function checkNothingIsSplit(names: Names, here: Objects): void {
  const isMoving = ({ kind, name }: Named): boolean => names[kind as Kind]?.includes(name) ?? false;
  const split = referencesAmong(here).find(([user, used]) => isMoving(user) !== isMoving(used));
  if (split) throw splitByMove(...split);
}

function checkSites(scripts: Script[], team: Team | undefined): void {
  const stranger = team && scripts.find((script) => siteOf(script).site !== team.site);
  if (!stranger) return;
  const cause = `The script "${stranger.name}" calls the site "${siteOf(stranger).site}"`;
  throw conflict('crosses-teams', `${cause}, and the team is on the site "${team.site}"`);
}

/** Gives its script or queue again, since a move refuses to assume that the new team's is the same. */
const changesOf = (webhook: Webhook, to: Host): Json => ({
  team: to.team ?? null,
  ...Object.fromEntries(usedBy(webhook).map(({ kind, name }) => [kind, name])),
});

async function checkWebhook(webhook: Webhook, to: Host): Promise<void> {
  await draftChanges(to, changesOf(webhook, to), webhook).catch((error: unknown) => {
    if (!(error instanceof Problem)) throw error;
    const cause = `The webhook "${webhook.name}" cannot be moved. ${error.message}`;
    throw new Problem(error.status, cause, undefined, error.code);
  });
}

/** A script names queues and keys only as it runs, so its source can give no more than a hint. */
function scriptWarnings(here: Objects, moving: Objects, team: Team | undefined): string[] {
  return here.script.flatMap((script) => {
    const { name, source } = script;
    const isMoving = moving.script.includes(script);
    const parted = here.queue.filter(
      (queue) =>
        moving.queue.includes(queue) !== isMoving &&
        ["'", '"', '`'].some((quote) => source.includes(quote + queue.name + quote)),
    );
    const warnings = parted.map(
      (queue) => `seems to use the queue "${queue.name}", which is now in another team.`,
    );
    if (isMoving && /\bstore\./.test(source))
      warnings.push('uses the store. Each team has its own, and no keys were moved.');
    if (isMoving && team && !team.jira && /\brequestJira\b/.test(source))
      warnings.push('calls Jira, which fails until the team is given a token of its own.');
    return warnings.map((warning) => `The script "${name}" ${warning}`);
  });
}

/** A token stays in the team that it was made for. */
async function loadTokenWarnings(from: Host, moved: Queue[]): Promise<string[]> {
  const tokens = (await listTokens(from)).filter((token) => sharesNames(from, token));
  return tokens.flatMap((token) =>
    moved
      .filter(({ name }) => token.queues?.includes(name))
      .map(({ name }) => `The token "${token.name}" can no longer reach the queue "${name}".`),
  );
}

export interface Moved {
  /** Each with the address at which the API has it. */
  objects: { name: string; path: string }[];
  warnings: string[];
}

/** Moves objects from the host's team to another, or to none. */
export async function moveObjects(
  from: Host,
  teamName: string | undefined,
  names: Names,
  field: string,
): Promise<Moved> {
  const to = inTeam(from, teamName);
  const team = teamName === undefined ? undefined : await requireTeam(to, teamName, field);
  if (to.team === from.team) throw invalid(field, 'is where they already are');
  const [here, there] = await Promise.all([loadObjects(from), loadObjects(to)]);
  const moving = choose(names, here, there);
  checkNothingIsSplit(names, here);
  checkSites(moving.script, team);
  await eachOf(moving.webhook, WEBHOOKS_AT_ONCE, (webhook) => checkWebhook(webhook, to));

  for (const kind of DEFINITION_KINDS)
    for (const original of moving[kind]) await storeOf(to, kind).copyIn(original);
  // A queue's consumer and its watch are found by its team and its name, so both begin again.
  for (const queue of moving.queue.map((each) => ({ ...each, team: teamName }))) {
    await wakeConsumer(to, queue);
    await signal(to, 'queue', qualifiedName(queue));
  }
  const saved = await eachOf(moving.webhook, WEBHOOKS_AT_ONCE, (webhook) =>
    updateWebhook(to, webhook, changesOf(webhook, to)),
  );
  for (const kind of DEFINITION_KINDS.toReversed())
    for (const original of moving[kind]) await storeOf(from, kind).deleteOriginal(original);

  const objects = KINDS.flatMap((kind) =>
    moving[kind].map(({ id, name }) => ({
      name,
      path: `/api/${kind}s/${kind === 'webhook' ? id : name}`,
    })),
  );
  const warnings = [
    ...saved.flatMap((each) =>
      each.warnings.map((warning) => `Webhook "${each.webhook.name}": ${warning}`),
    ),
    ...scriptWarnings(here, moving, team),
    ...(await loadTokenWarnings(from, moving.queue)),
  ];
  return { objects, warnings };
}

/** Whether the body of a PATCH names another team than the one that its object is in. */
export const asksForMove = (host: Host, { team }: { team?: unknown }): boolean =>
  team !== undefined && (team ?? undefined) !== host.team;

/** A move and an edit cannot be made as one write, so such a PATCH may change nothing else. */
export async function moveByPatch<K extends DefinitionKind>(
  from: Host,
  kind: K,
  name: string,
  { team, name: _, ...others }: Json,
): Promise<Stored[K]> {
  const [other] = Object.keys(others);
  if (other) throw invalid(other, 'cannot be changed in the request that changes team');
  if (team !== null && typeof team !== 'string') throw invalid('team', "must be a team's name");
  await moveObjects(from, team ?? undefined, { [kind]: [name] }, 'team');
  return storeOf(inTeam(from, team ?? undefined), kind).get(name);
}
