import { api, type ApiError, etagOf, orNull } from '../api/client.ts';
import { holdsHidden } from './values.ts';
import { changesOf, differs, type FormState, type Snapshot } from './use-form.ts';

/** An object that the API gives an ETag, and how it maps to a form's values. */
interface Editable<Saved, Draft> {
  path: string;
  /** For an object that is saved whole, with PUT: the form's values while nothing is saved. */
  blank?: Draft;
  draftOf: (saved: Saved) => Draft;
  bodyOf: (draft: Draft) => object;
}

/** Puts the user's changes on top of the version that someone else saved. */
function rebase<T extends object>(
  { saved, values }: Snapshot<T>,
  theirs: T,
): Pick<Snapshot<T>, 'saved' | 'values' | 'conflict'> {
  const mine = changesOf(saved, values);
  // A hidden value looks the same after it changes, so it has to count as changed.
  const clashing = (Object.keys(mine) as (keyof T)[]).filter(
    (key) =>
      holdsHidden(theirs[key]) ||
      (differs(theirs[key], saved[key]) && differs(theirs[key], mine[key])),
  );
  return {
    saved: theirs,
    values: { ...theirs, ...mine },
    conflict: Object.fromEntries(clashing.map((key) => [key, theirs[key]])) as Partial<T>,
  };
}

/**
 * Saves a form. A PATCH sends only the keys that the user changed, so a key that the form does not
 * know is never lost. If someone else has saved since the form was loaded, this throws, and the
 * form keeps what was typed and shows the conflict.
 */
export async function saveChanges<Saved extends object, Draft extends object>(
  form: FormState<Draft>,
  { path, blank, draftOf, bodyOf }: Editable<Saved, Draft>,
): Promise<Saved> {
  const body = bodyOf(form.values);
  const send = (etag?: string): Promise<Saved> =>
    blank
      ? api('PUT', path, body, { etag: etag ?? null })
      : api('PATCH', path, changesOf(bodyOf(form.saved), body), { etag });

  async function handleConflict(error: ApiError): Promise<Saved> {
    if (error.code !== 'stale-etag') throw error;
    const read = api<Saved>('GET', path);
    const latest = await (blank ? orNull(read) : read);
    const [theirs, etag] = latest ? [draftOf(latest), etagOf(latest)] : [blank as Draft, undefined];
    // The other change was to something that is not in the form, such as the Disable button.
    // A PUT is never repeated, since it would replace a credential that the form cannot compare.
    if (!blank && !differs(theirs, form.saved) && !differs(rebase(form, theirs).conflict, {}))
      return send(etag).catch(handleConflict);
    form.replace((now) => ({ ...rebase(now, theirs), etag }));
    throw error;
  }
  const reply = await send(form.etag).catch(handleConflict);
  form.reset(draftOf(reply), reply);
  return reply;
}
