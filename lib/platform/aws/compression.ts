import { deflateRawSync, inflateRawSync } from 'node:zlib';
import dictionary from './dictionary.json' with { type: 'json' };

// The dictionary holds the text that Jira's bodies have in common. Stored items can only be read
// with these exact bytes, so never edit the file: add another dictionary with a new id.
export const DICTIONARY_ID: number = dictionary.id;
export const DICTIONARY: Buffer = Buffer.from(dictionary.text);

export const compress = (text: Buffer | string): Buffer =>
  deflateRawSync(text, { dictionary: DICTIONARY });

export const decompress = (bytes: Uint8Array): Buffer =>
  inflateRawSync(bytes, { dictionary: DICTIONARY });

/** For Hookwell's own records, which have little in common with the dictionary. */
export const compressJson = (value: unknown): Buffer => deflateRawSync(JSON.stringify(value));

export const decompressJson = <T>(bytes: Uint8Array): T =>
  JSON.parse(inflateRawSync(bytes).toString()) as T;
