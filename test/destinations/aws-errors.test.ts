import { expect, test } from '@jest/globals';
import { outcomeOfEntry } from '../../lib/destinations/aws.ts';

const failureFor = (message: string) =>
  outcomeOfEntry(
    'arn:aws:sqs:eu-west-1:123456789012:jira',
    { headers: {} },
    { code: 'InvalidParameterValue', message, isServersFault: false },
  );

test("a body over a queue's own size limit fails with the advice to use fields", () => {
  expect(failureFor('Reason: Message must be shorter than 262144 bytes.')).toMatchObject({
    statusCode: 413,
    error: expect.stringContaining('use fields'),
  });
  expect(failureFor('The MessageGroupId is not valid.')).toMatchObject({
    error: 'AWS answered InvalidParameterValue',
  });
});
