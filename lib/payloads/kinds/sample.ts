import { requireEvents, type StoredEvent } from '../../events/store.ts';
import type { PayloadPolicy } from './policy.ts';

/** A ready-made body, for a test or a preview. Its one event exists only in memory. */
export const samplePayload: PayloadPolicy = {
  kind: 'sample',
  merge: 'never',
  async build(host, { content, cache }) {
    const [event] = (await requireEvents(host, content.eventIds, cache)) as [StoredEvent];
    return event.loadBody();
  },
};
