// Runs a script in QuickJS. This code runs in the script's worker thread.
import variant from '@jitl/quickjs-singlefile-mjs-release-sync';
import {
  newQuickJSWASMModuleFromVariant,
  newVariant,
  type QuickJSContext,
  type QuickJSHandle,
  Scope,
} from 'quickjs-emscripten-core';
import { messageOf } from '../../platform/problem.ts';
import { KB, MB } from '../../platform/sizes.ts';
import { MAX_LOG_BYTES, MEMORY_LIMIT_BYTES, OVER_MEMORY_LIMIT } from './limits.ts';
import { installLocales } from './locale.ts';
import { type Outcome, prelude, watchPromises } from './prelude.ts';
import { type Ending, failure, type Program } from './protocol.ts';
import { compile } from './source.ts';

const WASM_PAGE_BYTES = 64 * KB;
/**
 * An engine that grows past this is not kept: WebAssembly never gives memory back, and the bindings
 * leak a context if memory grows inside a promise's job, which then aborts their clean-up.
 */
const INITIAL_MEMORY_BYTES = 48 * MB;
const STACK_BYTES = MB;
const MAX_ERROR_CHARS = 4000;

const PRELUDE = `(${prelude.toString()}).bind(undefined, {
  installLocales: ${installLocales.toString()},
  watchPromises: ${watchPromises.toString()},
})`;

/** Blocks until it has the answer. */
type Send = (method: string, args: string) => string;

type Engine = (program: Program) => { ending: Ending; reusable: boolean };

/** QuickJS's own memory limit does not hold in WebAssembly; a cap on the memory does. */
class CappedMemory extends WebAssembly.Memory {
  exhausted = false;

  override grow(pages: number): number {
    this.exhausted = true;
    const before = super.grow(pages);
    this.exhausted = false;
    return before;
  }
}

function evaluate(vm: QuickJSContext, code: string, event: string, send: Send): Outcome {
  return Scope.withScope((scope) => {
    const valueOf = (result: ReturnType<QuickJSContext['evalCode']>): QuickJSHandle =>
      scope.manage(vm.unwrapResult(result));
    const sender = vm.newFunction('send', (method, args) =>
      vm.newString(send(vm.getString(method), vm.getString(args))),
    );
    const args = [scope.manage(sender), valueOf(vm.evalCode(code, 'script.js'))];
    const start = valueOf(vm.evalCode(PRELUDE, 'prelude.js'));
    const read = valueOf(
      vm.callFunction(start, vm.undefined, ...args, scope.manage(vm.newString(event))),
    );
    vm.unwrapResult(vm.runtime.executePendingJobs());
    return JSON.parse(vm.getString(valueOf(vm.callFunction(read, vm.undefined))));
  });
}

/** If clean-up fails, the engine is discarded. That must not change the run's result. */
function disposed(vm: QuickJSContext): boolean {
  try {
    vm.dispose();
    return true;
  } catch {
    return false;
  }
}

/** Each run has a runtime of its own, which shares no state with any other. */
export async function loadEngine(send: Send): Promise<Engine> {
  const wasmMemory = new CappedMemory({
    initial: INITIAL_MEMORY_BYTES / WASM_PAGE_BYTES,
    maximum: MEMORY_LIMIT_BYTES / WASM_PAGE_BYTES,
  });
  const quickJs = await newQuickJSWASMModuleFromVariant(newVariant(variant, { wasmMemory }));

  function endingOf(outcome: Outcome): Ending {
    const { message, stack = '' } = 'message' in outcome ? outcome : {};
    const line = Number(/script\.js:(\d+)/.exec(String(stack))?.[1]) || undefined;
    const ranOut = /^InternalError: (out of memory|string too long)/.test(message ?? '');
    if (wasmMemory.exhausted || ranOut) return failure(OVER_MEMORY_LIMIT);
    return 'message' in outcome
      ? failure(String(message).slice(0, MAX_ERROR_CHARS).toWellFormed(), line)
      : outcome;
  }

  return ({ source, event = '' }) => {
    const compiled = compile(source);
    if ('error' in compiled) return { ending: compiled, reusable: true };
    const vm = quickJs.newContext();
    vm.runtime.setMaxStackSize(STACK_BYTES);
    vm.runtime.setInterruptHandler(() => wasmMemory.exhausted);
    try {
      const ending = endingOf(evaluate(vm, compiled.code, event, send));
      const grew = wasmMemory.exhausted || wasmMemory.buffer.byteLength > INITIAL_MEMORY_BYTES;
      return { ending, reusable: !grew && disposed(vm) };
    } catch (error) {
      // What a script cannot catch: an interruption, or a fault of the engine itself.
      const stack = (error as { cause?: { stack?: string } }).cause?.stack;
      return { ending: endingOf({ message: messageOf(error), stack }), reusable: false };
    }
  };
}

const OVER_LOG_LIMIT = `Error: the log size limit of ${MAX_LOG_BYTES / KB} KB was reached, and later output is dropped`;

/** JSON takes at most six bytes for a character. */
const WIDEST_CHARACTER_BYTES = 6;

const storedBytes = (text: string): number => Buffer.byteLength(JSON.stringify(text)) + 1;

/** One run's log. A full log does not fail the run, which may be halfway through its messages. */
export function boundedLog(write: (text: string) => void): (text: string) => void {
  let bytesLeft = MAX_LOG_BYTES;
  return (text) => {
    if (bytesLeft < 0) return;
    const start = text.slice(0, bytesLeft / WIDEST_CHARACTER_BYTES).toWellFormed();
    bytesLeft -= storedBytes(text.slice(0, MAX_LOG_BYTES));
    if (bytesLeft >= 0) return write(text);
    if (start) write(start);
    write(OVER_LOG_LIMIT);
  };
}
