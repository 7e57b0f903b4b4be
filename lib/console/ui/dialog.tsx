import { type ComponentChildren, createContext, type VNode } from 'preact';
import { useContext, useId, useLayoutEffect, useRef } from 'preact/hooks';
import { type Route, route } from '../navigation/route.ts';
import { store } from '../state/store.ts';
import { Button } from './button.tsx';
import { Copyable } from './code.tsx';

interface DialogProps {
  title: string;
  /** A drawer slides in at the side, at full height. */
  drawer?: boolean;
  onClose: () => void;
  children: ComponentChildren;
}

interface Dismissal {
  /** Closes the dialog as Escape and the Close button do, unless `isAllowed` says no. */
  dismiss: () => void;
  isAllowed?: () => boolean;
}

const DismissalContext = createContext<Dismissal | undefined>(undefined);

/** Lets a dialog's content refuse to be dismissed. Outside a dialog it does nothing. */
export function useDismissGuard(isAllowed: () => boolean): void {
  const dismissal = useContext(DismissalContext);
  if (dismissal) dismissal.isAllowed = isAllowed;
}

export const useIsInDialog = (): boolean => useContext(DismissalContext) !== undefined;

export const CancelButton = (): VNode => (
  <Button onClick={useContext(DismissalContext)?.dismiss}>Cancel</Button>
);

/** The last row of a dialog that only tells something. */
export const DoneRow = (): VNode => (
  <div class="row end">
    <Button kind="primary" onClick={useContext(DismissalContext)?.dismiss}>
      Done
    </Button>
  </div>
);

/** Modal for as long as it is rendered. */
export function Dialog({ title, drawer, onClose, children }: DialogProps): VNode {
  const ref = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  const dismissal = useRef<Dismissal>({ dismiss: onClose }).current;
  dismissal.dismiss = () => {
    if (dismissal.isAllowed?.() ?? true) onClose();
    // A page cannot always stop Escape from closing a dialog, so open it again.
    else if (!ref.current?.open) ref.current?.showModal();
  };
  useLayoutEffect(() => {
    const opener = document.activeElement as HTMLElement | null;
    ref.current?.showModal();
    ref.current?.querySelector<HTMLElement>('input')?.focus();
    return () => queueMicrotask(() => opener?.focus());
  }, []);
  return (
    <dialog
      ref={ref}
      class={drawer ? 'drawer' : 'modal'}
      aria-labelledby={titleId}
      onClose={dismissal.dismiss}
      onMouseDown={({ target }) => drawer && target === ref.current && dismissal.dismiss()}
    >
      <div class="stack">
        <div class="spread">
          <h2 id={titleId}>{title}</h2>
          <Button kind="quiet" icon="close" label="Close" onClick={dismissal.dismiss} />
        </div>
        <DismissalContext.Provider value={dismissal}>{children}</DismissalContext.Provider>
      </div>
    </dialog>
  );
}

interface OpenDialog {
  content: VNode;
  /** The page that it ends with. */
  page?: Route;
  close: () => void;
}

const open = store<OpenDialog[]>([]);
let opened = 0;

/** Shows a dialog, and resolves to its answer, or to undefined if it is dismissed or its page is left. */
export function ask<T = void>(
  title: string,
  content: (close: (answer?: T) => void) => ComponentChildren,
  { outlastsPage = false } = {},
): Promise<T | undefined> {
  return new Promise((resolve) => {
    function close(answer?: T): void {
      open.set(open.get().filter((each) => each !== dialog));
      resolve(answer);
    }
    const dialog: OpenDialog = {
      content: (
        <Dialog key={opened++} title={title} onClose={() => close()}>
          {content(close)}
        </Dialog>
      ),
      page: outlastsPage ? undefined : route.get(),
      close,
    };
    open.set([...open.get(), dialog]);
  });
}

export function Dialogs(): VNode {
  const shownPage = route.use();
  // Over another object's page, a dialog would seem to be about that object.
  useLayoutEffect(() => {
    for (const { page = shownPage, close } of open.get()) if (page !== shownPage) close();
  }, [shownPage]);
  // A dialog may show a secret, so signing out closes them all.
  useLayoutEffect(() => () => open.set([]), []);
  return <>{open.use().map(({ content }) => content)}</>;
}

export const confirmed = (
  verb: string,
  question: string,
  note?: string,
): Promise<boolean | undefined> =>
  ask<boolean>(verb, (close) => (
    <>
      <p>{question}</p>
      {note && <p class="muted">{note}</p>}
      <div class="row end">
        <CancelButton />
        <Button kind="danger" onClick={() => close(true)}>
          {verb}
        </Button>
      </div>
    </>
  ));

/** A secret may never be shown again, so it stays even if the page changes. Its title must name its object. */
export const showSecret = (
  title: string,
  secret: string,
  advice: string,
  more?: VNode,
): Promise<void> =>
  ask(
    title,
    () => (
      <>
        {/* On a button, a repeat of the Enter that sent the form would close the secret unread. */}
        <p tabIndex={-1} autofocus>
          {advice}
        </p>
        <Copyable text={secret} what="the secret" />
        {more}
        <DoneRow />
      </>
    ),
    { outlastsPage: true },
  );
