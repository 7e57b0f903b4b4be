#!/usr/bin/env bash
# Copies the records of Slack messages from the table $OLD to $NEW. See ../guides/backups.md.
set -euo pipefail
export LC_ALL=C
items() {
  aws dynamodb query --table-name "$1" --consistent-read --key-condition-expression 'pk = :pk' \
    --expression-attribute-values "{\":pk\":{\"S\":\"$2\"}}" --output json | jq -cS '.Items[]'
}
records() { for kind in former-bot slack-message slack-shown; do items "$1" $kind; done; }
# The restore may remove a bot or its present token, so each bot is also kept as a former one.
bots() {
  items "$1" webhook | jq -cS '
    def typed: if type == "object" then {M: map_values(values | typed)}
      elif type == "boolean" then {BOOL: .} elif type == "number" then {N: tostring} else {S: .} end;
    (.json.S | fromjson) as $webhook | select($webhook.slack) | del(.json, .etag) + {
      pk: {S: "former-bot"}, sk: {S: "\(.sk.S) \(.etag.S)"},
      bot: ($webhook | {id, name, site, credentials, destinationVersion, privacy: {includeRestricted}} | typed)}'
}
if [ ! -f "$NEW.copied" ]; then
  records "$NEW" | sort >"$NEW.next"
  mv "$NEW.next" "$NEW.copied"
fi
{ records "$OLD"; bots "$OLD"; } | sort >"$NEW.next"
comm -23 "$NEW.next" "$NEW.copied" | while read -r item; do
  printf '%s' "$item" >"$NEW.item"
  aws dynamodb put-item --table-name "$NEW" --item "file://$NEW.item" </dev/null >/dev/null
done
aws dynamodb update-item --table-name "$NEW" --key '{"pk":{"S":"settings"},"sk":{"S":"-"}}' \
  --update-expression 'SET hasFormerBots = :yes' --expression-attribute-values '{":yes":{"BOOL":true}}' >/dev/null
mv "$NEW.next" "$NEW.copied"
