import { interruption } from '../interrupt.ts';
import { addSampleData, keepEditing } from './activity.ts';
import { showBurst } from './burst.ts';
import { startStage } from './stage.ts';

/** Runs the demo. Outside a terminal nobody can press Ctrl-C, so it ends after the first burst. */
export async function demo({ once = !process.stdout.isTTY }: { once?: boolean }): Promise<void> {
  const interrupted = interruption();
  await using started = new AsyncDisposableStack();
  const stage = await startStage(started);
  await showBurst(stage, interrupted);
  if (once || interrupted.aborted) return;

  const issueKeys = await addSampleData(stage);
  console.log(`
The demo goes on, with more webhooks, a schedule, queues and scripts. Watch it in the console:

  ${stage.consoleUrl}

Ctrl-C stops it, and removes its data.`);
  await keepEditing(stage, issueKeys, interrupted);
}
