// An admin who makes the teams, and changes their projects.
import { MINUTE, SECOND } from '../../lib/platform/clock.ts';
import { type Context, presentDefinitionOf, repeatDuringFaults } from './context.ts';
import { UNPUBLISHED_MS } from './editing.ts';
import { asWritten, OTHER_PROJECTS, TEAMS, within } from './teams.ts';

export async function createTeams({ world }: Context) {
  for (const [name, projects] of Object.entries(TEAMS))
    await world.ok('POST', '/api/teams', { name, projects, allowRestricted: true });
}

/** Simulates an admin who keeps giving the team `product` other projects. */
export function startChangingProjects(context: Context) {
  const { world, hooks, note } = context;
  const random = context.randomFor('teams');
  const { clock } = world;
  repeatDuringFaults(context, async () => {
    await clock.sleep(random.spread(5 * SECOND, 3 * MINUTE));
    const projects = random.pick([TEAMS.product, ...OTHER_PROJECTS]);
    const from = clock.now();
    const save = async () => (await world.api('PATCH', '/api/teams/product', { projects })).status;
    let hasFailed = false;
    for (; (await save()) !== 200; hasFailed = true) await clock.sleep(10 * SECOND);
    note(`Admin: gives the team product [${projects.join()}]`);
    const to = clock.now() + (hasFailed ? UNPUBLISHED_MS : 0);
    for (const hook of hooks.filter(({ definition }) => definition.team === 'product')) {
      const definition = within(projects, asWritten(presentDefinitionOf(hook)));
      hook.versions.push({ definition, from, to });
    }
  });
}
