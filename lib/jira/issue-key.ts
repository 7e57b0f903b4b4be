// The console and the CLI import this file, so it imports nothing.

export const projectKeyIn = (issueKey = ''): string | undefined => /^(.+)-\d+$/.exec(issueKey)?.[1];

/** The issue key in what somebody typed or pasted, which may be a link to the issue. */
export const issueKeyIn = (typed = ''): string =>
  /(?:browse\/|issues\/|selectedIssue=)([A-Z]\w*-\d+)/i.exec(typed)?.[1] ?? typed.trim();

/** Reads a search as an issue's key if it looks like one, and otherwise as an element's id. */
export function subjectIn(typed: string): { issueKey?: string; elementId?: string } {
  const text = issueKeyIn(typed);
  return /^[A-Z]\w*-\d+$/i.test(text) ? { issueKey: text.toUpperCase() } : { elementId: text };
}
