import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { subjectIn } from '../../jira/issue-key.ts';
import { refresh } from '../api/use-data.ts';
import { navigate } from '../navigation/route.ts';
import { timelineHref } from '../navigation/links.ts';
import { confirmLeaving } from '../navigation/unsaved.ts';
import { Icon } from '../ui/icon.tsx';

/** Leads from any page to an issue's timeline. */
export function SearchBox(): VNode {
  const [typed, setTyped] = useState('');
  function search(event: Event): void {
    event.preventDefault();
    if (typed.trim() === '' || !confirmLeaving()) return;
    const href = timelineHref(subjectIn(typed));
    if (href === location.hash) refresh();
    else navigate(href);
    setTyped('');
  }
  return (
    <form class="search-box control" role="search" onSubmit={search}>
      <Icon name="search" />
      <input
        type="search"
        aria-label="Explain an issue"
        placeholder="Explain PROJ-123"
        enterKeyHint="search"
        autoComplete="off"
        spellcheck={false}
        value={typed}
        onInput={({ currentTarget }) => setTyped(currentTarget.value)}
      />
    </form>
  );
}
