import { randomBytes } from 'node:crypto';
import { join, resolve } from 'node:path';
import { type Clock, systemClock } from '../platform/clock.ts';
import type { Host } from '../platform/host.ts';
import { localDestinations } from './aws/destinations.ts';
import { openStore } from './aws/dynalite-store.ts';
import { dynamoDbService } from './aws/dynamodb.ts';
import { serveAws } from './aws/endpoint.ts';
import { type Fauxqs, openFauxqs } from './aws/fauxqs.ts';
import { hasClientGone } from './aws/gateway.ts';
import { type Invoke, lambdaService } from './aws/lambda.ts';
import { createScheduler, type Scheduler } from './aws/scheduler.ts';
import { secretsService, type Vault } from './aws/secrets.ts';
import { createStream, type Stream } from './aws/stream.ts';
import { dummyClientOptions, localEnv } from './aws/environment.ts';
import { invoker, type Wrappers } from './functions.ts';
import { type LogSink, logTo, printEntry } from './log.ts';
import { type GivenSecrets, openVault } from './vault.ts';

export interface EmulatorOptions extends Wrappers {
  /** Where data is kept. Without it, all is in memory. */
  folder?: string;
  secrets?: GivenSecrets;
  /** Added to every function's environment. */
  env?: Host['env'];
  /** Takes the calls for SQS, SNS, EventBridge and S3 destinations, in place of this process. */
  destinationEndpoint?: string;
  clock?: Clock;
  onLog?: LogSink;
}

/** The AWS services, ready for SDK clients. Nothing triggers a function yet. */
export interface Emulators {
  /** A host for work that belongs to no Lambda function. */
  host: Host;
  invoke: Invoke;
  fauxqs: Fauxqs;
  stream: Stream;
  scheduler: Scheduler;
  vault: Vault;
  close(): Promise<void>;
}

export async function openEmulators(options: EmulatorOptions = {}): Promise<Emulators> {
  const { folder, destinationEndpoint, clock = systemClock, onLog = printEntry } = options;
  const log = logTo(onLog, 'runtime');
  const hostOf = (source: string): Host => ({
    env: { ...localEnv, ...options.env },
    clock,
    randomBytes,
    log: logTo(onLog, source),
    hasClientGone,
    clientOptions: (service) => endpoint.clientOptions(service),
    destinationOptions: destinationEndpoint
      ? dummyClientOptions(destinationEndpoint)
      : endpoint.destinationOptions,
  });
  const invoke = invoker(hostOf, options);
  const stream = createStream({ clock, log });
  const scheduler = createScheduler();

  await using opened = new AsyncDisposableStack();
  // Open the store first, because its lock keeps a second process out of the folder.
  const store = await openStore(folder && join(folder, 'tables'), stream.onWrite);
  opened.defer(() => store.db.close());
  const vault = openVault(folder, options.secrets);
  const fauxqs = await openFauxqs(folder && join(folder, 'queues'));
  opened.defer(() => fauxqs.close());
  const dynamodb = dynamoDbService(store);
  let isClosing = false;
  const endpoint = await serveAws(
    {
      // The store closes only when it is idle, so work that is still running gets no more answers.
      dynamodb: (request) => (isClosing ? new Promise(() => {}) : dynamodb(request)),
      scheduler: scheduler.service,
      secretsmanager: secretsService(vault, clock),
      lambda: lambdaService(invoke, log),
    },
    fauxqs.listener,
    localDestinations(folder && resolve(folder, 'destinations'), logTo(onLog, 'destinations')),
  );
  opened.defer(() => endpoint.close());
  opened.defer(() => void (isClosing = true));

  const kept = opened.move();
  const close = (): Promise<void> => kept.disposeAsync();
  return { host: hostOf('runtime'), invoke, fauxqs, stream, scheduler, vault, close };
}
