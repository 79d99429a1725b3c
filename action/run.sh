#!/usr/bin/env bash
# Runs or merges, writes the job's summary, and exits as the command did.
set -euo pipefail

words=("$COMMAND")
while IFS= read -r path; do
  if [ -e "$path" ]; then
    words+=("$path")
  elif [ -n "$path" ]; then
    # A glob that matches nothing is passed on, so that it is reported.
    while IFS= read -r match; do words+=("$match"); done < <(compgen -G "$path" || echo "$path")
  fi
done <<<"$PATHS"
read -r -a flags <<<"${ARGS//$'\n'/ }"

status=0
runthrough "${words[@]}" --formats json,junit,markdown,html,github --out "$OUT" ${flags[@]+"${flags[@]}"} || status=$?
if [ -f "$OUT/results.md" ]; then
  # GitHub drops a summary of over 1 MiB.
  head -c 1000000 "$OUT/results.md" >>"$GITHUB_STEP_SUMMARY"
fi
if [ -n "${SITE:-}" ] && [ -f "$OUT/results.json" ]; then
  runthrough site "$SITE" "$OUT/results.json"
fi
exit "$status"
