import {
  GetSecretValueCommand,
  PutSecretValueCommand,
  SecretsManagerClient,
} from '@aws-sdk/client-secrets-manager';
import { DAY, HOUR, MINUTE, SECOND, sleepUntil } from '../clock.ts';
import { type Host, perHost, requiredEnv } from '../host.ts';
import { randomId } from '../ids.ts';
import { clientOptions, unless } from './client-options.ts';
import { envNames, type SecretName } from './resources.ts';
import { type Table, table } from './table.ts';

export type RotatingSecret = Exclude<SecretName, 'dataKey'>;

/** How long a replaced value stays valid, so that there is time to give its users the new one. */
export const OVERLAP_MS: Record<RotatingSecret, number> = { adminToken: HOUR, jiraSecret: 7 * DAY };

const STAGES = ['AWSCURRENT', 'AWSPREVIOUS'] as const;

/** An instance hears of a rotation within this time, and then stops accepting what it had read. */
const CACHE_MS = 5 * MINUTE;

/**
 * While there is no rotation, a value that keeps matching is read again only this often. Each read of
 * Jira's secret adds to the price of events.
 */
const MATCH_CACHE_MS: Record<RotatingSecret, number> = { adminToken: CACHE_MS, jiraSecret: HOUR };

/** After a mismatch a value this old is read again, in case it was changed in Secrets Manager. */
const MISMATCH_CACHE_MS = MINUTE;

/** After a mismatch the note of the last rotation is read again, but no more often than this. */
const ROTATION_CACHE_MS = SECOND;

/** Written after each rotation. Reading it costs a fortieth of reading a secret. */
interface Rotation {
  pk: 'rotation';
  sk: RotatingSecret;
  id: string;
  /** Set if it had no overlap, so that AWSPREVIOUS is a value that nobody has seen. */
  discardedOld?: boolean;
}

interface Version {
  value: string;
  createdAt: number;
}

const clientOf = perHost((host) => new SecretsManagerClient(clientOptions(host, 'secretsmanager')));
const cacheOf = perHost(() => new Map<string, { readAt: number; value: Promise<unknown> }>());
const seenRotationsOf = perHost(() => new Map<RotatingSecret, string | undefined>());
const rotations = (host: Host): Table<Rotation> => table(host, 'config');

const idOf = (host: Host, name: SecretName): string => requiredEnv(host, envNames.secret(name));

/** Calls that come together share one read, and a read that fails is not kept. */
function cached<T>(host: Host, key: string, maxAgeMs: number, read: () => Promise<T>): Promise<T> {
  const cache = cacheOf(host);
  const entry = cache.get(key);
  if (entry && host.clock.now() - entry.readAt < maxAgeMs) return entry.value as Promise<T>;
  const value = read();
  cache.set(key, { readAt: host.clock.now(), value });
  value.catch(() => cache.delete(key));
  return value;
}

const readVersion = (
  host: Host,
  name: SecretName,
  stage: (typeof STAGES)[number],
  maxAgeMs: number,
): Promise<Version | undefined> =>
  cached(host, name + stage, maxAgeMs, async () => {
    const read = clientOf(host).send(
      new GetSecretValueCommand({ SecretId: idOf(host, name), VersionStage: stage }),
    );
    const reply = await (stage === 'AWSCURRENT' ? read : unless('ResourceNotFoundException', read));
    return reply && { value: reply.SecretString as string, createdAt: Number(reply.CreatedDate) };
  });

const readCurrent = (host: Host, name: SecretName, maxAgeMs: number): Promise<Version> =>
  readVersion(host, name, 'AWSCURRENT', maxAgeMs) as Promise<Version>;

/** The data key never changes, so an instance reads it once. */
export const readSecret = async (
  host: Host,
  name: SecretName,
  maxAgeMs = name === 'dataKey' ? Infinity : CACHE_MS,
): Promise<string> => (await readCurrent(host, name, maxAgeMs)).value;

/** Drops the cached values of a secret that has been rotated since this instance last checked. */
async function forgetIfRotated(host: Host, name: RotatingSecret, maxAgeMs: number): Promise<void> {
  const rotation = await cached(host, `${name} rotation`, maxAgeMs, () =>
    rotations(host).get({ pk: 'rotation', sk: name }),
  );
  if (seenRotationsOf(host).get(name) === rotation?.id) return;
  seenRotationsOf(host).set(name, rotation?.id);
  for (const stage of STAGES) cacheOf(host).delete(name + stage);
}

/** Whether `matches` is true of any value of the secret that is still valid. */
export async function secretAccepts(
  host: Host,
  name: RotatingSecret,
  matches: (secret: string) => boolean,
): Promise<boolean> {
  async function matchesEitherVersion(maxAgeMs: number): Promise<boolean> {
    const { value, createdAt } = await readCurrent(host, name, maxAgeMs);
    if (matches(value)) return true;
    if (host.clock.now() - createdAt >= OVERLAP_MS[name]) return false;
    const previous = await readVersion(host, name, 'AWSPREVIOUS', maxAgeMs);
    return previous !== undefined && matches(previous.value);
  }
  await forgetIfRotated(host, name, CACHE_MS);
  if (await matchesEitherVersion(MATCH_CACHE_MS[name])) return true;
  await forgetIfRotated(host, name, ROTATION_CACHE_MS);
  return matchesEitherVersion(MISMATCH_CACHE_MS);
}

/** When the value from before the last rotation stops, or stopped, being accepted. */
export async function loadOverlapEnd(
  host: Host,
  name: RotatingSecret,
): Promise<number | undefined> {
  const [current, previous, rotation] = await Promise.all([
    readCurrent(host, name, 0),
    readVersion(host, name, 'AWSPREVIOUS', 0),
    rotations(host).get({ pk: 'rotation', sk: name }),
  ]);
  return previous && !rotation?.discardedOld ? current.createdAt + OVERLAP_MS[name] : undefined;
}

/** Returns the new value once every function would accept it. */
export async function replaceSecret(
  host: Host,
  name: RotatingSecret,
  { overlap }: { overlap: boolean },
): Promise<string> {
  const put = async (): Promise<string> => {
    const SecretString = host.randomBytes(24).toString('hex');
    await clientOf(host).send(
      new PutSecretValueCommand({ SecretId: idOf(host, name), SecretString }),
    );
    return SecretString;
  };
  // With no overlap, first store a throwaway value, so that the old one does not remain as
  // AWSPREVIOUS.
  if (!overlap) await put();
  const value = await put();
  await rotations(host).put({
    pk: 'rotation',
    sk: name,
    id: randomId(host),
    discardedOld: !overlap,
  });
  await sleepUntil(host.clock, host.clock.now() + ROTATION_CACHE_MS);
  cacheOf(host).clear();
  return value;
}
