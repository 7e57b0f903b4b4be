import type { VNode } from 'preact';
import { withQuery } from '../../admin/client.ts';
import { Tabs } from '../ui/page.tsx';

// The tab is in the query, since any path under #/scripts could be a script's name.
const hrefOf = (tab?: string): string => withQuery('#/scripts', { tab });

export const ScriptTabs = ({ current }: { current?: 'connections' | 'store' }): VNode => (
  <Tabs
    label="Scripts and what they use"
    links={[
      [hrefOf(), 'All scripts'],
      [hrefOf('connections'), 'Connections'],
      [hrefOf('store'), 'Store'],
    ]}
    current={hrefOf(current)}
  />
);
