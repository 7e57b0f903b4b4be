import type { slackApi } from '../support/slack-api.ts';
import type { Answer, Receiver } from '../support/world/network.ts';
import type { Random } from '../support/world/random.ts';
import type { World } from '../support/world/world.ts';
import type { HookPlan, Plan } from './plan.ts';
import type { Definition } from './purposes.ts';

/** A webhook's definition. It took effect at some moment between `from` and `to`. */
export interface Version extends Span {
  definition: Definition;
}

export interface SavedHook extends HookPlan, Receiver {
  id: string;
  savedAt: number;
  versions: Version[];
  /** The workspace that a bot posts to. */
  slack?: ReturnType<typeof slackApi>;
}

export const presentDefinitionOf = ({ versions }: SavedHook) => versions.at(-1)!.definition;

/** The state that the simulated users, admin and receivers of one site share. */
export interface Context {
  plan: Plan;
  world: World;
  site: Pick<World, 'jira' | 'post'> & { name: string };
  /**
   * Each actor has random choices of its own. So when the service makes one call more, the others
   * still do much the same, and a seed usually goes on showing the bug that it showed.
   */
  randomFor(this: void, actor: string): Random;
  hooks: SavedHook[];
  /** For this span, every receiver gives this answer to everything. */
  outage?: Span & { answer: Answer };
  /** Faults are injected only while this is true. */
  faultsActive: boolean;
  /** Runs `task` in the background after a delay. The run waits for it to finish. */
  later(this: void, ms: number, task: () => unknown): void;
  /** Adds a line to the trace. */
  note(this: void, text: string): void;
}

export interface Span {
  from: number;
  to: number;
}

export const overlaps = (a: Span, b: Span) => a.from <= b.to && b.from <= a.to;

/** Does `task` in the background again and again, until the faults stop. */
export function repeatDuringFaults(context: Context, task: () => Promise<unknown>) {
  context.later(0, async () => {
    while (context.faultsActive) await task();
  });
}
