#!/bin/bash
if [ -f /srv/total.awk ] && [ "$(cat /app/total.txt)" = 42 ]; then
  echo 1 > /logs/verifier/reward.txt
else
  echo 0 > /logs/verifier/reward.txt
fi
