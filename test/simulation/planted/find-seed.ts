// Runs in the copy that has the bug. Prints the first of the seeds in which the check fails.
import '../../support/offline.ts';
import { runChecks } from '../checks/index.ts';
import { planOf } from '../plan.ts';
import { runSimulation } from '../run.ts';

const [check, ...seeds] = process.argv.slice(2);
const isExpected = new RegExp(`^(${check})/`);

for (const seed of seeds) {
  // A bug can give a body that some other check cannot read, and that must not end the search.
  const violations = await runSimulation(planOf(Number(seed)))
    .then((run) => runChecks(run).violations)
    .catch((error) => [`exception/${error}`]);
  if (!violations.some((violation) => isExpected.test(violation))) continue;
  console.log(seed);
  break;
}
