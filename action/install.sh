#!/usr/bin/env bash
# Puts the binary of a release on the job's PATH.
set -euo pipefail

own_version=v$(sed -n 's/^version = "\([^"]*\)".*/\1/p' "$(dirname "$0")/../Cargo.toml" | head -1)
case "$RUNNER_OS" in
  Windows) system=win32 ;;
  macOS) system=darwin ;;
  *) system=linux ;;
esac
archive=runthrough-$system-$(tr '[:upper:]' '[:lower:]' <<<"$RUNNER_ARCH").tar.gz
url=$GITHUB_SERVER_URL/$REPOSITORY/releases/download/${VERSION:-$own_version}/$archive

folder=$RUNNER_TEMP/runthrough
mkdir -p "$folder"
cd "$folder"
if ! curl --fail --silent --show-error --location --retry 3 --output "$archive" "$url"; then
  echo "::error title=Runthrough::cannot download $url"
  exit 1
fi
tar xzf "$archive"
echo "$folder" >>"$GITHUB_PATH"
