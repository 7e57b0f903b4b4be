import { expect, test } from '@jest/globals';
import { scrubbed } from '../../lib/webhooks/redaction.ts';

const masked = (reply: string, Authorization: string) =>
  scrubbed(reply, { secret: 'whsec_unused', headers: { Authorization } });

test("a password that a receiver decodes from Basic and quotes is masked in the log's reply", () => {
  const header = `Basic ${Buffer.from('hookwell:correct-horse').toString('base64')}`;
  expect(masked('Wrong password correct-horse', header)).toBe('Wrong password ***');
});

test('a token is masked without its scheme, and the scheme alone is not', () => {
  expect(masked('Bearer tokens like abc123def are refused', 'Bearer abc123def')).toBe(
    'Bearer tokens like *** are refused',
  );
});

test.each([
  [{ orgId: '238929' }, '{"id": "2389291", "orgId": 238929}', undefined],
  [{ 'Content-Type': 'application/json' }, 'Send application/json', undefined],
  [{ 'X-Company': 'Example Trading Limited' }, 'Trading is closed', undefined],
  [{ 'X-Author': 'Hookwell' }, 'Made by Hookwell', undefined],
  [{ 'X-Tenant': '0123456789abcdef' }, 'No 0123456789abcdef', 'No ***'],
  [{ 'X-Api-Key': '238929' }, '{"n": 2389291, "key": 238929}', '{"n": 2389291, "key": "***"}'],
  [{ 'X-Api-Key': 'a<b>cdef' }, '{"a\\u003cb\\u003ecdef": 1.0}', '{"***": 1.0}'],
  [{ 'X-Api-Key': 'secret' }, '{"a": "secret", "a": 1}', '{"a": "***", "a": 1}'],
  [{ 'X-Api-Key': 'secret' }, '{"cut": "secret', '{"cut": "***'],
  [{ 'X-Login': '{"pin":"abc123def"}' }, '{"got":{"pin":"abc123def"}}', '{"got":{"pin":"***"}}'],
])(
  'with the headers %j, the reply %s is logged with only secrets masked',
  (headers, reply, wanted) => {
    expect(scrubbed(reply, { secret: 'whsec_unused', headers })).toBe(wanted ?? reply);
  },
);
