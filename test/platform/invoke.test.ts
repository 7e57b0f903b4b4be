import { createServer, type RequestListener } from 'node:http';
import { afterEach, expect, test } from '@jest/globals';
import { localClientOptions, localEnv } from '../../lib/local/aws/environment.ts';
import { invokeScriptFunction } from '../../lib/platform/aws/lambda.ts';
import type { Host } from '../../lib/platform/host.ts';
import { listen, type Listening } from '../../lib/platform/http/listen.ts';

let lambda: Listening;
afterEach(() => lambda.close());

/** Starts a stand-in for Lambda's API, and gives a function that invokes through it. */
async function invokerFor(listener: RequestListener, options = {}) {
  lambda = await listen(createServer(listener));
  const host = {
    env: localEnv,
    clientOptions: () => ({ ...localClientOptions(lambda.url, ''), ...options }),
  } as Host;
  return () => invokeScriptFunction(host, '{}');
}

test('a connection that died while the instance was frozen is not used again', async () => {
  const used = new WeakSet();
  const invoke = await invokerFor(({ socket }, response) => {
    if (used.has(socket)) socket.resetAndDestroy();
    else response.end('1');
    used.add(socket);
  });
  for (let call = 0; call < 3; call++) {
    expect(await invoke()).toEqual({ kind: 'replied', reply: 1 });
    await new Promise(setImmediate);
  }
});

test.each([
  [429, 'TooManyRequestsException', { mayHaveRun: false, throttled: true }],
  [502, 'EC2ThrottledException', { mayHaveRun: false, throttled: true }],
  [502, 'ENILimitReachedException', { mayHaveRun: false, throttled: false }],
  [409, 'ResourceConflictException', { mayHaveRun: false, throttled: false }],
  [502, 'BadGateway', { mayHaveRun: true, throttled: false }],
  [500, 'ServiceException', { mayHaveRun: true, throttled: false }],
])('%i %s is not retried, and is reported as %j', async (status, type, expected) => {
  let requests = 0;
  const invoke = await invokerFor((_, response) => {
    requests += 1;
    response.writeHead(status, { 'x-amzn-errortype': type }).end('{"message":"Refused"}');
  });
  expect(await invoke()).toMatchObject({ kind: 'unavailable', ...expected });
  expect(requests).toBe(1);
});

test('a script may have run if its reply was lost', async () => {
  const invoke = await invokerFor(({ socket }) => socket.resetAndDestroy());
  expect(await invoke()).toMatchObject({ mayHaveRun: true });
});

const refused = Object.assign(new Error('ECONNREFUSED'), { syscall: 'connect' });

test.each([refused, new AggregateError([refused, refused])])(
  'a script has not run if no connection was made: %s',
  async (error) => {
    const invoke = await invokerFor(() => {}, {
      requestHandler: { handle: () => Promise.reject(error) },
    });
    expect(await invoke()).toMatchObject({ mayHaveRun: false });
  },
);
