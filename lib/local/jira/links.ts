// Edits that join an issue to something else: another issue, or a file.

import type { Json } from '../../platform/json.ts';
import { BadEdit, changeItem, DEFAULT_ACTOR, type Editor, type JiraEvent } from './editor.ts';
import { attachmentJson } from './entities.ts';
import { type Attachment, BLOCKS, type IssueState, type Link } from './model.ts';

export interface AttachmentEvent extends JiraEvent {
  attachmentId: string;
}

export interface LinkEdits {
  /** Makes `issue` block `other`. The twins are the updates of the two issues, in that order. */
  link(issue: string, other: string, by?: string): JiraEvent;
  unlink(issue: string, other: string, by?: string): JiraEvent;
  /** Gives an issue a parent and links. It leaves no history, and sends no webhook. */
  relate(issue: string, relatives: { parent?: string; links?: string[] }): void;
  /** Cloud sends the attachment's own webhook, whose twin is the issue's update. Data Center sends only the update. */
  attach(issue: string, filename: string, by?: string): AttachmentEvent;
  deleteAttachment(issue: string, attachmentId: string, by?: string): AttachmentEvent;
}

type Verb = 'created' | 'deleted';

/** The side of a changelog item that names what was added or removed. */
const sideOf = (verb: Verb, id: string, text: string): Json =>
  verb === 'created' ? { to: id, toString: text } : { from: id, fromString: text };

export function createLinkEdits(editor: Editor): LinkEdits {
  const { site, behaviour, nextId, existing, touched, save, event, update } = editor;
  const isCloud = site.deployment === 'cloud';

  function reportLink(
    verb: Verb,
    id: string,
    source: IssueState,
    destination: IssueState,
    by: string,
  ): JiraEvent {
    function updateEnd(
      state: IssueState,
      direction: Link['direction'],
      { id: otherId, key }: IssueState,
    ): JiraEvent {
      const others = state.links?.filter((link) => link.id !== id) ?? [];
      const links = verb === 'created' ? [...others, { id, direction, otherId }] : others;
      const item = changeItem('Link', sideOf(verb, key, `This issue ${BLOCKS[direction]} ${key}`));
      return update(touched({ ...state, links }), by, [item]);
    }
    const twin = {
      ...updateEnd(source, 'outward', destination),
      twin: updateEnd(destination, 'inward', source),
    };
    const own = event(existing(source.id), `issuelink_${verb}`, {
      issueLink: {
        id: Number(id),
        sourceIssueId: Number(source.id),
        destinationIssueId: Number(destination.id),
        issueLinkType: {
          id: 10_000,
          name: BLOCKS.name,
          outwardName: BLOCKS.outward,
          inwardName: BLOCKS.inward,
        },
        systemLink: false,
      },
    });
    return behaviour.linkSendsUpdates ? { ...own, twin } : own;
  }

  function reportAttachment(
    verb: Verb,
    state: IssueState,
    attachment: Attachment,
    by: string,
  ): AttachmentEvent {
    const { id, filename } = attachment;
    const named = isCloud && { fieldId: 'attachment' };
    const twin = update(state, by, [
      changeItem('Attachment', { ...named, ...sideOf(verb, id, filename) }),
    ]);
    if (!isCloud) return { ...twin, attachmentId: id };
    const own = event(state, `attachment_${verb}`, {
      attachment: attachmentJson(site, attachment),
    });
    return { ...own, attachmentId: id, twin };
  }

  return {
    link(issue, other, by = DEFAULT_ACTOR) {
      const [source, destination] = [existing(issue), existing(other)];
      if (source === destination) throw new BadEdit('An issue cannot be linked to itself.');
      return reportLink('created', nextId('link'), source, destination, by);
    },
    unlink(issue, other, by = DEFAULT_ACTOR) {
      const [source, destination] = [existing(issue), existing(other)];
      const link = source.links?.find(
        ({ direction, otherId }) => direction === 'outward' && otherId === destination.id,
      );
      if (!link) throw new BadEdit(`${source.key} does not block ${destination.key}.`);
      return reportLink('deleted', link.id, source, destination, by);
    },
    relate(issue, { parent, links = [] }) {
      save({
        ...existing(issue),
        parentId: parent && existing(parent).id,
        links: links.map((other, index) => ({
          id: nextId('link'),
          direction: index % 2 === 0 ? 'outward' : 'inward',
          otherId: existing(other).id,
        })),
      });
    },
    attach(issue, filename, by = DEFAULT_ACTOR) {
      const state = touched(existing(issue));
      const attachment = { id: nextId('attachment'), author: by, filename, at: state.editedAt };
      const attachments = [...state.attachments, attachment];
      return reportAttachment('created', { ...state, attachments }, attachment, by);
    },
    deleteAttachment(issue, attachmentId, by = DEFAULT_ACTOR) {
      const state = touched(existing(issue));
      const attachment = state.attachments.find(({ id }) => id === attachmentId);
      if (!attachment) throw new BadEdit(`${state.key} has no attachment ${attachmentId}`);
      const attachments = state.attachments.filter((each) => each !== attachment);
      return reportAttachment('deleted', { ...state, attachments }, attachment, by);
    },
  };
}
