#!/usr/bin/env bash
# Restores $TABLES as they were at $TIME. See ../guides/backups.md.
set -eu
suffix=$(date +%s)
adopt=
credentials() {
  aws dynamodb query --table-name "$1" --consistent-read --key-condition-expression 'pk = :pk' \
    --expression-attribute-values "{\":pk\":{\"S\":\"$2\"}}" --query 'Items[].[sk.S,digest.S]' --output text
}
for pair in ${TABLES//,/ }; do
  table=${pair%%=*}
  restored=hookwell-$table-$suffix
  aws dynamodb restore-table-to-point-in-time --source-table-name "${pair#*=}" \
    --target-table-name "$restored" --restore-date-time "$TIME" >/dev/null
  until [ "$(aws dynamodb describe-table --table-name "$restored" \
    --query Table.TableStatus --output text)" = ACTIVE ]; do sleep 20; done
  aws dynamodb update-continuous-backups --table-name "$restored" \
    --point-in-time-recovery-specification PointInTimeRecoveryEnabled=true >/dev/null
  aws dynamodb update-table --table-name "$restored" --deletion-protection-enabled >/dev/null
  if [ "$table" = config ]; then
    for kind in token session; do
      present=$(credentials "${pair#*=}" $kind)
      earlier=$(credentials "$restored" $kind)
      grep -vxF -e "$present" <<<"$earlier" | cut -f1 | while read -r name; do
        [ -z "$name" ] || aws dynamodb delete-item --table-name "$restored" \
          --key "{\"pk\":{\"S\":\"$kind\"},\"sk\":{\"S\":\"$name\"}}" >/dev/null
      done
    done
  fi
  if [ "$table" = due ]; then
    restored=$(aws dynamodb update-table --table-name "$restored" \
      --stream-specification StreamEnabled=true,StreamViewType=NEW_IMAGE \
      --query TableDescription.LatestStreamArn --output text)
  else
    aws dynamodb update-time-to-live --table-name "$restored" \
      --time-to-live-specification Enabled=true,AttributeName=ttl >/dev/null
  fi
  adopt=$adopt${adopt:+,}$table=$restored
done
echo "existingTables=$adopt"
