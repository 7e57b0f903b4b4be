import type { Answer } from '../support/world/network.ts';
import type { Random } from '../support/world/random.ts';
import type { World } from '../support/world/world.ts';
import type { Definition, HookPlan, Plan } from './plan.ts';

/** A webhook's definition. It took effect at some moment between `from` and `to`. */
export interface Version extends Span {
  definition: Definition;
}

export type SavedHook = HookPlan & Awaited<ReturnType<World['webhook']>> & { versions: Version[] };

/** The state that the simulated users, admin and receivers of one site share. */
export interface Context {
  plan: Plan;
  world: World;
  site: Pick<World, 'jira' | 'post'> & { name: string };
  random: Random;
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
