import type { BodySource, PayloadKind, PreparedRequest } from '../../delivery/index.ts';
import type { Body } from '../../jira/events/body.ts';
import type { Host } from '../../platform/host.ts';
import type { RenderContext } from '../templates/links.ts';

/** One kind of body. A new kind is a new policy, listed in `index.ts`. */
export interface PayloadPolicy extends PayloadKind {
  /** The body before redaction and rendering. Throws `EventUnavailable`. */
  build(host: Host, source: BodySource): Promise<Body>;
  /** The same issues in several bodies, for a kind that can be too large to hold at once. */
  parts?(host: Host, source: BodySource): AsyncIterable<Body>;
}

/** What was decided when a request was prepared. It is stored with the request, for exact repeats. */
export type Inputs = Pick<RenderContext, 'people' | 'issues' | 'slackIds' | 'keepsSurrogates'> & {
  /** Issues, comments and worklogs to leave out, as entities such as `comment:10001`. */
  hidden?: string[];
  /** The linked issues and epics that Jira said are not secured. Others show only their keys. */
  openIssues?: string[];
  /** Set on a delete that goes with nothing but ids. */
  idsOnly?: true;
  /** The key by which the receiver knows the issue, for a leave notice or a delete with only ids. */
  issueKey?: string;
  leftAt?: number;
  /** For a template or a preset, the id of the site that links lead to. */
  siteId?: string;
  /** Set on a request that was first sent without `hookwell.site`, so that its bytes stay the same. */
  omitsSite?: true;
  /** For a template, the URL's host, since some chat services need more to be escaped. */
  targetHost?: string;
};

export const inputsOf = ({ inputs }: Pick<PreparedRequest, 'inputs'>): Inputs => inputs ?? {};
