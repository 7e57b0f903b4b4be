// This function's own text is evaluated inside QuickJS, so it may use nothing from outside itself.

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
