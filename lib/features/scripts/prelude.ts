// Each function's own text is evaluated inside QuickJS, so it may use nothing from outside itself.
// That rules out a bundler's helpers, such as esbuild's `keepNames`.
// It is not trusted: the host checks all that comes through `send`.
import type { installLocales } from './locale.ts';

/** `source.ts` passes some of a script's expressions through these. */
export interface Helpers {
  /** For a call whose failure the script expects as a rejection. */
  promised(api: unknown): unknown;
  /** For a promise that the engine made, whose rejection would go unseen. */
  watched(promise: Promise<unknown>): Promise<unknown>;
  /** For a thrown value that is no Error, and so has no line. */
  thrown(value: unknown): unknown;
}

export type Outcome = { result?: string } | { message: string; stack?: string };

type Callable = (...args: unknown[]) => unknown;

/** Sets up the globals and starts the script. The function returned gives its `Outcome`, as JSON. */
export function prelude(
  parts: { installLocales: typeof installLocales; watchPromises: typeof watchPromises },
  send: (method: string, args: string) => string,
  script: (helpers: Helpers) => Promise<unknown>,
  eventText?: string,
): () => string {
  const { parse, stringify } = JSON;
  const unhandledRejections = parts.watchPromises();
  const MAX_DEPTH = 500;
  const NOT_JSON = /Function$|^(Number|Symbol|BigInt|Map|Set|Promise|RegExp)$/;

  /**
   * Depth is limited, because QuickJS takes time quadratic in it and the host's stack is finite.
   */
  function toJson(
    value: unknown,
    replace = (_key: string, inner: unknown) => inner,
  ): string | undefined {
    const path: unknown[] = [];
    return stringify(value, function (this: unknown, key, inner) {
      path.length = path.lastIndexOf(this) + 1;
      if (path.length > MAX_DEPTH)
        throw new RangeError(`A value is nested deeper than the limit of ${MAX_DEPTH} levels`);
      const replaced = replace(key, inner);
      path.push(replaced);
      return replaced;
    });
  }

  /** Refuses values that JSON would silently drop, or turn into null or {}. */
  function refuseNonJson(key: string, value: unknown): unknown {
    if (typeof value === 'string' || Number.isFinite(value)) return value;
    const kind = Object.prototype.toString.call(value).slice(8, -1);
    if (!NOT_JSON.test(kind)) return value;
    const what = typeof value === 'number' ? value : `a ${kind}`;
    throw new TypeError(`${what}${key && ` at "${key}"`}`);
  }

  function argumentText(what: string, value: unknown): string {
    try {
      return toJson(value, refuseNonJson) ?? '';
    } catch (error) {
      if (!(error instanceof TypeError)) throw error;
      throw new TypeError(`${what} is not JSON: ${error.message}`);
    }
  }

  function show(value: unknown): string {
    if (value instanceof Error) return `${value.name}: ${value.message}`;
    if (typeof value !== 'object') return String(value as string);
    try {
      const spread = (_key: string, inner: unknown): unknown =>
        inner instanceof Map || inner instanceof Set ? [...inner] : inner;
      return String(toJson(value, spread));
    } catch {
      return Object.prototype.toString.call(value);
    }
  }

  /** Adds promise methods to a synchronous result, so that a script can treat it as a promise. */
  function makeThenable(target: object, plain: (self: unknown) => unknown): void {
    for (const name of ['then', 'catch', 'finally'] as const) {
      if (Object.hasOwn(target, name)) continue;
      function value(this: unknown, ...args: never[]): unknown {
        return (Promise.resolve(plain(this))[name] as Callable)(...args);
      }
      Object.defineProperty(target, name, { value, writable: true, configurable: true });
    }
  }
  // `await` and promises never look for `then` on a primitive, so this changes nothing else.
  makeThenable(Number.prototype, Number);

  function ask(method: string, text: string, Fault: ErrorConstructor = Error): unknown {
    const { value, error } = parse(send(method, text));
    if (error !== undefined) throw new Fault(error);
    return value;
  }
  parts.installLocales((request) => ask('locale', stringify(request), RangeError));

  function call(method: string, args: unknown[]): unknown {
    const payloadIndex = ({ 'queue.push': 1, 'queue.pushFor': 2 } as Record<string, number>)[
      method
    ];
    const texts = args.map(
      (arg, index) =>
        `[${argumentText(index === payloadIndex ? 'The payload' : 'An argument', arg)}]`,
    );
    const value = ask(method, `[${texts.join()}]`);
    if (typeof value === 'object' && value !== null) {
      makeThenable(value, () => (Array.isArray(value) ? [...value] : { ...value }));
    }
    return value;
  }

  function apiOf(caller: typeof call): Record<string, unknown> {
    const bind =
      (method: string): Callable =>
      (...args) =>
        caller(method, args);
    const group = (owner: string, names: string[]): object =>
      Object.fromEntries(names.map((name) => [name, bind(`${owner}.${name}`)]));
    const queueMethods = 'push pushBatch pull consume peek ack ackBatch reject requeue size stats'
      .split(' ')
      .flatMap((name) => [name, `${name}For`]);
    return {
      queue: group('queue', queueMethods),
      store: group('store', ['get', 'set', 'increment', 'delete']),
      request: bind('request'),
      requestJira: bind('requestJira'),
    };
  }

  const direct = apiOf(call);
  const log = (...values: unknown[]): void =>
    void send('log', stringify(values.map(show).join(' ')));
  const event = eventText ? parse(eventText) : undefined;
  Object.assign(globalThis, direct, {
    log,
    console: { log, info: log, warn: log, error: log, debug: log },
    event,
    issue: event?.issue,
    issueKey: event?.issue?.key,
  });

  /** Where each value that is no Error was last thrown. */
  const thrownAt = new Map<unknown, string | undefined>();
  const failed = (error: unknown): Outcome => ({
    message: show(error),
    stack: error instanceof Error ? error.stack : thrownAt.get(error),
  });

  const helpers: Helpers = {
    promised(api) {
      const name = Object.keys(direct).find((each) => direct[each] === api);
      if (!name) return api;
      return apiOf((method, args) => new Promise((resolve) => resolve(call(method, args))))[name];
    },
    watched: (promise) => Promise.resolve(promise),
    thrown(value) {
      if (!(value instanceof Error)) thrownAt.set(value, new Error().stack);
      return value;
    },
  };

  let outcome: Outcome | undefined;
  script(helpers)
    .then((result) => (outcome = { result: toJson(result) }))
    .catch((error: unknown) => (outcome = failed(error)));

  return () => {
    const [unhandled] = unhandledRejections().map(failed);
    if (outcome && 'message' in outcome) return stringify(outcome);
    return stringify(
      unhandled ?? outcome ?? { message: 'The script awaits a promise that nothing will settle' },
    );
  };
}

/**
 * Replaces the global `Promise` with one that notices unhandled rejections, for which QuickJS's
 * bindings have no hook. The function returned gives the reasons of those that are unhandled now.
 */
export function watchPromises(): () => unknown[] {
  const handled = new WeakSet<object>();
  const unhandled = new Map<object, unknown>();
  let isWatching = false;

  // `await` calls `then` on an instance of a subclass, so every way to handle one comes through it.
  class Watched<T> extends Promise<T> {
    constructor(executor: ConstructorParameters<typeof Promise<T>>[0]) {
      super(executor);
      // The `then` below makes a promise too, and watching that one would recurse for ever.
      if (isWatching) return;
      isWatching = true;
      void super.then(undefined, (reason) => handled.has(this) || unhandled.set(this, reason));
      isWatching = false;
    }

    // oxlint-disable-next-line unicorn/no-thenable
    override then<A = T, B = never>(
      onValue?: ((value: T) => A | PromiseLike<A>) | null,
      onReason?: ((reason: unknown) => B | PromiseLike<B>) | null,
    ): Promise<A | B> {
      handled.add(this);
      unhandled.delete(this);
      return super.then(onValue, onReason);
    }
  }
  Object.assign(globalThis, { Promise: Watched });

  // These make promises without the global. So do async functions, which `source.ts` rewrites.
  const asyncGenerator = Object.getPrototypeOf(async function* () {}).prototype;
  const makers = [
    [asyncGenerator, 'next'],
    [asyncGenerator, 'return'],
    [asyncGenerator, 'throw'],
    [Array, 'fromAsync'],
  ];
  for (const [owner, name] of makers) {
    const make = owner[name];
    if (!make) continue;
    owner[name] = function (this: unknown, ...args: unknown[]): Promise<unknown> {
      return Watched.resolve(make.apply(this, args));
    };
  }
  return () => [...unhandled.values()];
}
