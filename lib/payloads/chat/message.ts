// The one tree from which Slack's, Teams' and Discord's messages are written.

/** A run of text in one style. `text` is never markup: each service's writer escapes it. */
export interface Span {
  text: string;
  bold?: boolean;
  italic?: boolean;
  strike?: boolean;
  code?: boolean;
  url?: string;
  /** The Jira account id or user name of the person whom the text names. */
  person?: string;
}

export type Block =
  | { kind: 'paragraph' | 'code'; spans: Span[] }
  /** An item of a list, which is a numbered list if it has `number`. The outermost depth is 0. */
  | { kind: 'item'; spans: Span[]; depth: number; number?: number };

export interface Message {
  title: string;
  url?: string;
  /** Who did what. */
  lead?: string;
  /** Changed fields, or the issues of a list. */
  details: Block[];
  /** What someone wrote, such as a comment. */
  quote: Block[];
}

/** Gives a service's payload, or undefined if the message is too large for the service. */
export type Writer = (message: Message) => object | undefined;

/** A labelled line: a changed field, or an issue in a list. */
export interface Row {
  label: string;
  /** Makes the label a link. */
  url?: string;
  value?: Span;
  group?: { heading: string };
}

/** Text as Jira holds it: wiki markup, or an ADF document. */
export interface Passage {
  label?: string;
  source: unknown;
}

/** What a body has to say, before its markup is parsed and it is cut to a service's size. */
export interface Draft extends Pick<Message, 'title' | 'url' | 'lead'> {
  /** When there is no room for all, the last rows are left out. */
  rows?: Row[];
  /** The number of rows before any were cut to fit. */
  rowCount?: number;
  passages?: Passage[];
}

/** No chat service has room for more rows than this. */
export const MAX_ROWS = 100;

export const textRow = (label: string, text: string): Row => ({ label, value: { text } });
