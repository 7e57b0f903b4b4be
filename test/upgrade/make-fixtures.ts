// Runs a release, stops it in mid-work, and saves all that it has stored.
// Usage: node test/upgrade/make-fixtures.ts <format> <a checkout, with its packages installed>
import assert from 'node:assert/strict';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import '../support/offline.ts';
import { writeFixture } from './fixture.ts';
import { recordDeliveries } from './scenarios/deliveries.ts';
import { recordFeatures } from './scenarios/features.ts';
import { recordRuntime } from './scenarios/runtime.ts';

const RELEASES = {
  1: { resources: 'lib/aws/resources.ts', scenarios: { deliveries: recordDeliveries } },
  2: {
    resources: 'lib/platform/aws/resources.ts',
    scenarios: { deliveries: recordDeliveries, features: recordFeatures, runtime: recordRuntime },
  },
};

const [format, checkout] = process.argv.slice(2);
assert(
  format in RELEASES && checkout,
  'Give 1 and a checkout of da63e9b, or 2 and a checkout of 2a20adf',
);
const { resources, scenarios } = RELEASES[format];
const load = (path: string) => import(pathToFileURL(resolve(checkout, path)).href);
const tableNames = Object.keys((await load(resources)).tables);
for (const [name, record] of Object.entries<any>(scenarios))
  writeFixture(
    `format-${format}-${name}`,
    await record({ format: Number(format), load, tableNames }),
  );
