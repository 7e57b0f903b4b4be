# Sends status and comments both ways. It needs cases.yaml. See ../../guides/crm.md.
webhooks:
  support-changes:
    events: [jira:issue_created, jira:issue_updated, comment_created]
    jql: project = HELP
    watchFields: [status, project]
    script: to-crm
  crm-callbacks:
    events: [custom:crm]
    immediate: true
    queue: crm-callbacks

queues:
  crm-callbacks:
    consumer: from-crm

scripts:
  to-crm:
    connections: [crm]
    source: |
      const STATUS = { new: 'open', indeterminate: 'working', done: 'closed' };
      function bodyOf({ ok, status, body }) {
        if (!ok) throw new Error(`The answer was ${status}`);
        return body;
      }
      function casePath() {
        const id = store.get(`case:${issue.id}`);
        if (id !== undefined) return `/cases/${id}`;
        const wanted = { externalId: issue.id, subject: `${issueKey}: ${issue.fields.summary}` };
        queue.push('cases', wanted, 0, { idempotencyKey: issue.id });
        throw new Error('The case is not open yet, so this will be tried again');
      }

      if (event.webhookEvent === 'comment_created') {
        const { id, body } = event.comment;
        if (body.startsWith('From the CRM (')) return;
        const path = `${casePath()}/comments`;
        if (bodyOf(request('crm', path)).some(({ externalId }) => externalId === id)) return;
        bodyOf(request('crm', path, { method: 'POST', body: { externalId: id, body, public: true } }));
        return;
      }

      const { fields } = bodyOf(requestJira(`/rest/api/2/issue/${issue.id}?fields=status`));
      const status = STATUS[fields.status.statusCategory.key];
      if (status === (store.get(`status:${issue.id}`) ?? 'open')) return;
      if (bodyOf(request('crm', casePath())).status !== status)
        bodyOf(request('crm', casePath(), { method: 'PATCH', body: { status } }));
      store.set(`status:${issue.id}`, status);

  from-crm:
    connections: [crm]
    jiraWrite: true
    source: |
      const CATEGORY = { open: 'new', working: 'indeterminate', closed: 'done' };
      function bodyOf({ ok, status, body }) {
        if (!ok) throw new Error(`The answer was ${status}`);
        return body;
      }
      const jira = (path, body) =>
        bodyOf(requestJira(`/rest/api/2/issue/${path}`, body ? { method: 'POST', body } : {}));

      function copyComment(issueId, comment) {
        // A comment with an externalId came from Jira.
        if (comment.public !== true || comment.externalId) return;
        const mark = `From the CRM (${comment.id}):`;
        const { comments } = jira(`${issueId}/comment?orderBy=-created&maxResults=100`);
        if (comments.some(({ body }) => body.startsWith(mark))) return;
        jira(`${issueId}/comment`, { body: `${mark}\n${comment.body}` });
      }

      // Gives false if Jira has a change of its own that has not reached the CRM.
      function copyStatus(issueId, status) {
        const agreed = store.get(`status:${issueId}`) ?? 'open';
        if (status === agreed) return true;
        const inJira = jira(`${issueId}?fields=status`).fields.status.statusCategory.key;
        if (inJira !== CATEGORY[status]) {
          if (inJira !== CATEGORY[agreed]) return false;
          const { transitions } = jira(`${issueId}/transitions`);
          const found = transitions.find(({ to }) => to.statusCategory.key === CATEGORY[status]);
          if (!found) throw new Error(`Issue ${issueId} has no transition to "${status}"`);
          jira(`${issueId}/transitions`, { transition: { id: found.id } });
        }
        store.set(`status:${issueId}`, status);
        return true;
      }

      for (const { id, payload } of queue.pull('crm-callbacks', 10)) {
        const { caseId, comment } = payload.data;
        const { externalId, status } = bodyOf(request('crm', `/cases/${encodeURIComponent(caseId)}`));
        if (externalId && comment) copyComment(externalId, comment);
        const isDone = !externalId || copyStatus(externalId, status);
        if (isDone || Date.now() - payload.timestamp > 600_000) queue.ack(id);
        else queue.requeue(id, { delaySeconds: 5 });
      }
