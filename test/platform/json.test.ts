import { expect, test } from '@jest/globals';
import { idAt, isObject, parseJson, wellFormed } from '../../lib/platform/json.ts';

test.each([
  '1234567890123456789',
  '-9007199254740993',
  '0.12345678901234567891',
  '1234567.1234567890123',
  '1e400',
  '-1.5E-400',
  '4.1e-324',
])('%s keeps its digits wherever it stands', (number) => {
  for (const text of [number, `[${number}]`, `[0,${number}]`, `{"é🚀":${number},"b":"🚀"}`]) {
    expect(JSON.stringify(parseJson(text))).toBe(text);
    expect(JSON.stringify(parseJson(` ${text.replace(/[:,[]/g, '$&\n ')} `))).toBe(text);
  }
  expect(isObject(parseJson(number))).toBe(false);
  expect(idAt(parseJson(`{"id":${number}}`), 'id')).toBe(number);
});

test.each(['1.0E16', '0.30000000000000004', '1.5000000000000000000', '1e300', '-0.0', '0e999'])(
  '%s stays an ordinary number, even beside a long one',
  (number) => {
    expect(parseJson(`[${number},1e400]`)[0]).toBe(Number(number));
  },
);

test('unpaired surrogates are replaced in keys and values, and the rest is shared', () => {
  const whole = { text: '🚀 \\ud83d', id: parseJson('1234567890123456789') };
  const fixed = wellFormed({ whole, '\ude80': ['a\ud83d'] });
  expect(fixed).toEqual({ whole, '\ufffd': ['a\ufffd'] });
  expect(fixed.whole).toBe(whole);
});
