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
