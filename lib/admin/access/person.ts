import { idAt, type Json, own } from '../../platform/json.ts';
import type { SsoSettings } from './sso-settings.ts';

/** Someone whom the provider has vouched for. */
export type Person = { name: string; subject: string } & (
  { role: 'admin' | 'read' } | { role: undefined; refusal: string }
);

const MAX_NAME_LENGTH = 320;

const isAddress = (member: string): boolean => /^[^@\s]+@[^@\s]+$/.test(member);

/** Cognito sends `email_verified` as text. */
const verifiedEmailIn = (claims: Json): string | undefined =>
  String(claims.email_verified) === 'true' ? idAt(claims, 'email')?.toLowerCase() : undefined;

/** Auth0 names claims with URLs, which have dots. Keycloak nests them: `realm_access.roles`. */
const claimAt = (claims: Json, name: string): unknown =>
  own(claims, name) ?? own(claims, ...name.split('.'));

function whyNoRole(claims: Json, groupsClaim: string, groups: unknown[]): string {
  if (own(claims, '_claim_names', groupsClaim) !== undefined)
    return 'They are in too many groups for the provider to list. Use app roles in place of groups.';
  const found =
    groups.length > 0
      ? `None of their groups (${groups.length}) has a role`
      : `The provider listed no groups in the claim "${groupsClaim}"`;
  return `${found}, and no role lists a verified e-mail address of theirs.`;
}

/** `sources` are the ID token's claims and then, if it was asked, the userinfo endpoint's. */
export function personOf(sources: Json[], { groupsClaim, roles }: SsoSettings): Person {
  const claims: Json = Object.assign({}, ...sources.toReversed());
  // An address counts only if the source that gives it also says that it is verified.
  const email = sources.map(verifiedEmailIn).find(Boolean);
  const groups = sources.flatMap((source) => claimAt(source, groupsClaim) ?? []);
  const subject = String(claims.sub);
  const unverified = idAt(claims, 'email') && `${idAt(claims, 'email')} (unverified)`;
  const name = email ?? idAt(claims, 'preferred_username') ?? unverified ?? subject;
  const identity = { name: name.slice(0, MAX_NAME_LENGTH), subject };

  // An address never matches a group, or whoever can name a group could pose as that person.
  const includesThem = (member: string): boolean =>
    isAddress(member) ? member.toLowerCase() === email : groups.includes(member);
  const role = (['admin', 'read'] as const).find((each) => roles[each].some(includesThem));
  return role
    ? { ...identity, role }
    : { ...identity, role, refusal: whyNoRole(claims, groupsClaim, [...new Set(groups)]) };
}

/**
 * Whether the provider's userinfo endpoint could give this person a higher role than their ID
 * token's claims do. It can add only groups and a verified address.
 */
export function needsUserInfo(claims: Json, settings: SsoSettings): boolean {
  const { role } = personOf([claims], settings);
  if (role === 'admin') return false;
  const lacksGroups = claimAt(claims, settings.groupsClaim) === undefined;
  const lacksAddress = claims.email_verified === undefined;
  const { admin, read } = settings.roles;
  return [...admin, ...(role ? [] : read)].some((member) =>
    isAddress(member) ? lacksAddress : lacksGroups,
  );
}
