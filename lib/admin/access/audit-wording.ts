// An entry stores only facts. Its object and its sentence are worked out when it is read.
import { unescape as decodePercents } from 'node:querystring';

/** The stored form of an audit entry. */
export interface AuditRecord {
  at: string;
  /** An entry has either the token's name or the person's. */
  token?: string;
  person?: string;
  method: string;
  path: string;
  /** The id of what was created, which is not in the path. */
  createdId?: string;
  name?: string;
  fields: string[];
  /** The role of a new token, or of a person who signed in. */
  role?: string;
  /** The provider's permanent id for a person who signed in. */
  subject?: string;
  /** Why the request was refused. */
  refusal?: string;
}

/** What to call one member of each collection. Others are named after their path. */
const MEMBERS: Record<string, string> = {
  logs: 'log row',
  'delivery-queue': 'delivery queue row',
  store: 'store key',
  sessions: 'session of',
};

/** What to call each object of which there is only one. */
const SINGLES: Record<string, string> = {
  audit: 'the audit trail',
  jira: 'the Jira connection',
  sso: 'single sign-on',
  'delivery-queue': 'the delivery queue',
  'secrets/jira': 'the Jira secret',
  'secrets/admin': 'the admin token',
};

/** The requests for which the general wording is poor. `*` is an id, and `{}` is the object. */
const ACTIONS: Record<string, string> = {
  'GET callback': 'sign in',
  'POST logout': 'sign out',
  'PUT jira': 'save {}',
  'PUT sites/*/jira': 'save the Jira connection of {}',
  'DELETE sites/*/jira': 'delete the Jira connection of {}',
  'PUT sso': 'save the settings of {}',
  'DELETE sso': 'remove {}',
  'DELETE sessions/*': 'end {}',
  'DELETE tokens/*': 'revoke {}',
  'POST events': 'send a custom event',
  'POST webhooks/check': 'check a webhook',
  'POST webhooks/preview': 'preview a webhook',
  'POST webhooks/*/test': 'send a test to {}',
  'POST webhooks/*/replay': 'replay deliveries of {}',
  'POST webhooks/*/backfill': 'start a backfill of {}',
  'DELETE webhooks/*/backfill': 'cancel the backfill of {}',
  'DELETE webhooks/*/abandoned': 'dismiss the abandoned deliveries of {}',
  'POST webhooks/*/verify': 'start a verification of {}',
  'POST scripts/run': 'run an unsaved script',
  'POST queues/*/push': 'push to {}',
  'POST queues/*/pull': 'pull from {}',
  'POST delivery-queue/flush': 'flush the delivery queue',
  'DELETE delivery-queue': 'empty {}',
};

const SESSIONS = 'sessions';

const VERBS: Record<string, string> = { GET: 'read', POST: 'create', DELETE: 'delete' };
const IRREGULAR: Record<string, string> = {
  read: 'read',
  run: 'ran',
  send: 'sent',
  cancel: 'cancelled',
};

const pastTense = (verb: string): string =>
  IRREGULAR[verb] ?? `${verb.replace(/e$/, '').replace(/(?<![aeiou])y$/, 'i')}ed`;

interface Target {
  collection: string;
  id?: string;
  /** The rest of the path, such as `rotate-secret`. */
  part?: string;
  action?: string;
}

function targetOf({ method, path, createdId, name }: AuditRecord): Target {
  const [collection = '', id, ...rest] = path.split('/').slice(2).map(decodePercents);
  // A store key may hold slashes.
  if (collection === 'store' && id !== undefined)
    return { collection, id: [id, ...rest].join('/') };
  const route = [collection, id, ...rest].filter(Boolean).join('/');
  // In `POST /api/scripts/run`, the second segment is not an id.
  const action = ACTIONS[`${method} ${route}`];
  if (action) return { collection, action };
  if (id === undefined) return { collection, id: createdId ?? name };
  const pattern = [collection, '*', ...rest].join('/');
  return {
    collection,
    id,
    part: rest.join(' ') || undefined,
    action: ACTIONS[`${method} ${pattern}`],
  };
}

/** Such as `webhooks/3f2a9c01d4e7`, `queues/invoices` or `settings`. */
export function objectOf(record: AuditRecord): string {
  if (record.path.startsWith('/auth/')) return SESSIONS;
  const { collection, id } = targetOf(record);
  return id === undefined ? collection : `${collection}/${id}`;
}

function labelOf(record: AuditRecord, { collection, id }: Target): string {
  const single = SINGLES[objectOf(record)];
  if (single) return single;
  const member = MEMBERS[collection] ?? collection.replace(/s$/, '');
  if (id !== undefined) return `the ${member} "${record.name ?? id}"`;
  return record.method === 'POST' ? `a ${member}` : `the ${collection.replaceAll('-', ' ')}`;
}

function generalAction(method: string, part: string | undefined): string {
  const verb = VERBS[method] ?? 'change';
  if (part === undefined) return `${verb} {}`;
  if (method !== 'POST') return `${verb} the ${part} of {}`;
  // The last segment of a POST is its verb, as in `resume` and `rotate-secret`.
  const [ownVerb, ...noun] = part.split('-');
  return noun.length > 0 ? `${ownVerb} the ${noun.join(' ')} of {}` : `${ownVerb} {}`;
}

/** What the actor did, as the rest of a sentence: `changed the webhook "alerts": jql, events`. */
export function describe(record: AuditRecord): string {
  const { method, fields, role, refusal } = record;
  const target = targetOf(record);
  const action = (target.action ?? generalAction(method, target.part)).replace('{}', () =>
    labelOf(record, target),
  );
  if (refusal !== undefined) {
    // A request is refused only for its role, but a sign-in for many causes.
    const cause = record.path.startsWith('/auth/') ? `. ${refusal}` : '';
    return `tried to ${action}, and was refused${cause}`;
  }
  const done = action.replace(/^\w+/, pastTense);
  if (role) return `${done} with the role ${role}`;
  return method === 'PATCH' && fields.length > 0 ? `${done}: ${fields.join(', ')}` : done;
}
