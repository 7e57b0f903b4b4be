# Opens one case in a CRM for each support issue. See ../../guides/crm.md.
connections:
  crm:
    baseUrl: ${CRM_URL}
    headers:
      Authorization: Bearer ${CRM_TOKEN}

webhooks:
  support-issues:
    events: [jira:issue_created, jira:issue_updated]
    jql: project = HELP
    on: enter
    script: queue-case

queues:
  cases:
    consumer: open-case

scripts:
  queue-case:
    source: |
      const wanted = { externalId: issue.id, subject: `${issueKey}: ${issue.fields.summary}` };
      queue.push('cases', wanted, 0, { idempotencyKey: issue.id });

  open-case:
    connections: [crm]
    source: |
      function openCase(wanted) {
        // An earlier try may have opened the case and then lost the reply.
        const found = request('crm', `/cases?externalId=${wanted.externalId}`);
        if (!found.ok) return found;
        if (found.body.length > 0) return { ok: true, body: found.body[0] };
        return request('crm', '/cases', { method: 'POST', body: wanted });
      }

      for (const { id, payload } of queue.pull('cases', 10)) {
        const pauseSeconds = (store.get('crm:paused-until') - Date.now()) / 1000;
        if (pauseSeconds > 0) {
          queue.requeue(id, { delaySeconds: Math.ceil(pauseSeconds) });
          continue;
        }
        const reply = openCase(payload);
        if (reply.ok) {
          store.set(`case:${payload.externalId}`, reply.body.id);
          queue.ack(id);
        } else if (reply.status === 429) {
          const seconds = Number(reply.headers['retry-after']) || 60;
          store.set('crm:paused-until', Date.now() + seconds * 1000, { ttlSeconds: seconds });
          queue.requeue(id, { delaySeconds: seconds });
        } else if (reply.status === 422) {
          queue.reject(id, JSON.stringify(reply.body));
        } else {
          throw new Error(`The CRM answered ${reply.status}`);
        }
      }
