import { createHmac } from 'node:crypto';
import type { Arrival } from '../../support/world/network.ts';
import type { Definition } from '../purposes.ts';
import { type Check, rule } from './rule.ts';
import { definitionsFor, idOf } from './queries.ts';

const destination = rule('obeysEdits/a request goes to the current URL, with an id of its own');
const credentials = rule('obeysEdits/a request has the current credentials');
const fields = rule('obeysEdits/a request has only the current fields');
const format = rule('obeysEdits/a new request has the current format');

function hasCredentials({ headers, text }: Arrival, definition: Definition) {
  const key = Buffer.from(definition.secret!.slice('whsec_'.length), 'base64');
  const signed = `${headers['webhook-id']}.${headers['webhook-timestamp']}.${text}`;
  return (
    headers['webhook-signature'].includes(
      createHmac('sha256', key).update(signed).digest('base64'),
    ) &&
    headers['x-key'] === definition.headers?.['x-key'] &&
    Boolean(headers.authorization) === Boolean(definition.oauth)
  );
}

const fieldsIn = ({ body }: Arrival): string[] => [
  ...(body.issues ?? [body.issue]).flatMap((issue: any) => Object.keys(issue?.fields ?? {})),
  ...(body.changelog?.items ?? []).map(({ field }: any) => field),
];

const hasFormat = ({ method, headers, body }: Arrival, definition: Definition) =>
  method === (definition.method ?? 'POST') &&
  headers['content-type'] === (definition.contentType ?? 'application/json') &&
  Boolean(definition.preset) === !body.hookwell &&
  body.template === /"template": "(\w+)"/.exec(definition.template ?? '')?.[1];

export const obeysEdits: Check = function* (run, hook) {
  const [original] = hook.versions;
  for (const request of hook.slack ? [] : hook.attempts) {
    const id = idOf(request);
    const first = hook.attempts.find((each) => idOf(each) === id)!;
    const current = definitionsFor(run, hook, request);
    const wasEdited = (...keys: (keyof Definition)[]) =>
      current.every((each) => keys.some((key) => each[key] !== original.definition[key]));

    if (wasEdited('url'))
      yield destination(
        current.some(({ url }) => url === request.url) && request.url === first.url,
        `${id} went to ${request.url}`,
      );
    if (wasEdited('secret', 'headers', 'oauth'))
      yield credentials(
        current.some((each) => hasCredentials(request.batch ?? request, each)),
        `${id} has old credentials`,
      );
    if (current.every((each) => each.fields))
      yield fields(
        current.some((each) => fieldsIn(request).every((field) => each.fields!.includes(field))),
        `${id} has the fields ${fieldsIn(request).slice(0, 8).join()}`,
      );
    // After a fault, a request may have been prepared but not sent. It is later sent in its old
    // format.
    const isNew = request === first && !run.awsFaults.some(({ at }) => at < request.at);
    if (isNew && wasEdited('method', 'contentType', 'template', 'preset'))
      yield format(
        current.some((each) => hasFormat(request, each)),
        `${id} has an old format`,
      );
  }
};
