// QuickJS has no locale data, so a script's formatting is done by Node, in the script's own thread.

import { messageOf } from '../../platform/problem.ts';
import type { Answer } from './protocol.ts';

type Methods = Record<string, (...args: unknown[]) => unknown>;

/** Dates, numbers and BigInts travel as text, since JSON cannot hold all of them. */
type Value = { date: string } | { number: string } | { bigint: string } | { other: unknown };

interface LocaleCall {
  /** The name of an `Intl` class. If it is absent, the method is called on the first value. */
  formatter?: string;
  method: string;
  values: Value[];
  locales?: string | string[];
  options?: object;
}

/** Runs inside QuickJS, from its own text, so it may use nothing from outside itself. */
export function installLocales(ask: (call: LocaleCall) => unknown): void {
  function encoded(value: unknown): Value {
    if (value instanceof Date) return { date: String(value.getTime()) };
    if (typeof value === 'number') return { number: String(value) };
    return typeof value === 'bigint' ? { bigint: String(value) } : { other: value };
  }

  const builtIn: [object, string[]][] = [
    [Date.prototype, ['toLocaleString', 'toLocaleDateString', 'toLocaleTimeString']],
    [Number.prototype, ['toLocaleString']],
    [BigInt.prototype, ['toLocaleString']],
    [String.prototype, ['toLocaleLowerCase', 'toLocaleUpperCase']],
  ];
  for (const [prototype, methods] of builtIn) {
    for (const method of methods) {
      function value(this: object, locales?: string, options?: object): unknown {
        const self = this instanceof Date ? this : this.valueOf();
        return ask({ method, values: [encoded(self)], locales, options });
      }
      Object.defineProperty(prototype, method, { value, writable: true, configurable: true });
    }
  }

  const formatters = {
    DateTimeFormat: ['format', 'formatToParts', 'formatRange'],
    NumberFormat: ['format', 'formatToParts', 'formatRange'],
    RelativeTimeFormat: ['format', 'formatToParts'],
    ListFormat: ['format', 'formatToParts'],
    PluralRules: ['select'],
    Collator: ['compare'],
  };
  const classes = Object.entries(formatters).map(([formatter, methods]) => [
    formatter,
    function (locales?: string, options?: object): Methods {
      const bound = [...methods, 'resolvedOptions'].map((method) => [
        method,
        (...values: unknown[]) =>
          ask({ formatter, method, values: values.slice(0, 2).map(encoded), locales, options }),
      ]);
      return Object.fromEntries(bound);
    },
  ]);
  Object.assign(globalThis, { Intl: Object.fromEntries(classes) });
  String.prototype.localeCompare = function (other: string, locales?: string, options?: object) {
    return new Intl.Collator(locales, options).compare(String(this), other);
  };
}

function decoded(value: Value): unknown {
  if ('date' in value) return new Date(Number(value.date));
  if ('number' in value) return Number(value.number);
  return 'bigint' in value ? BigInt(value.bigint) : value.other;
}

const FORMATTER = /^((DateTime|Number|RelativeTime|List)Format|PluralRules|Collator)$/;
const METHOD = /^(format\w*|select|compare|resolvedOptions|toLocale\w+)$/;

/** The formatter used last. Making one takes far longer than using it, as a sort does many times. */
let latest: { key: string; formatter: Methods } | undefined;

/** Answers a call from `installLocales`. The defaults are the same on every machine. */
export function formatForLocale(callText: string): Answer {
  try {
    const { formatter, method, values, ...given } = JSON.parse(callText) as LocaleCall;
    if (!METHOD.test(method) || (formatter && !FORMATTER.test(formatter)))
      return { error: `There is no locale method ${method}` };
    const settings = [[given.locales ?? [], 'en-US'].flat(), { timeZone: 'UTC', ...given.options }];
    const args = values.map(decoded);
    if (!formatter) return { value: (args[0] as Methods)[method]?.(...settings) };

    const key = JSON.stringify([formatter, settings]);
    if (latest?.key !== key)
      latest = { key, formatter: Reflect.construct(Reflect.get(Intl, formatter), settings) };
    return { value: latest.formatter[method]?.(...args) };
  } catch (error) {
    return { error: messageOf(error) };
  }
}
