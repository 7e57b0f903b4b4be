# A Slack app for Hookwell's `slack` destination. See ../guides/slack.md.
display_information:
  name: Hookwell
  description: Posts Jira alerts, with one thread for each issue
features:
  bot_user:
    display_name: Hookwell
    always_online: false
oauth_config:
  scopes:
    bot:
      - chat:write
      # Posts to public channels without an invitation.
      - chat:write.public
      # Looks for a post that Slack never confirmed, so that it is not posted twice and can be taken back.
      - channels:history
      - groups:history
      # Finds the id of a channel that is given by name, in order to read it.
      - channels:read
      - groups:read
      # Finds the people to mention by their e-mail addresses. Remove both if you list them in `users`.
      - users:read
      - users:read.email
settings:
  org_deploy_enabled: false
  socket_mode_enabled: false
  # Hookwell keeps one token, and does not refresh it.
  token_rotation_enabled: false
