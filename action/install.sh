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
tag=${VERSION:-$own_version}
url=$GITHUB_SERVER_URL/$REPOSITORY/releases/download/$tag/$archive

folder=$RUNNER_TEMP/runthrough
mkdir -p "$folder"
cd "$folder"
# A private release is given out only through the API, for which a container job may lack `gh`.
if ! curl --fail --silent --show-error --location --retry 3 --output "$archive" "$url" &&
  ! { [ -n "${GH_TOKEN:-}" ] && gh release download "$tag" --repo "$REPOSITORY" --pattern "$archive" --clobber; }; then
  echo "::error title=Runthrough::cannot download $url; a private repository needs a \`token\` that can read it"
  exit 1
fi
tar xzf "$archive"
echo "$folder" >>"$GITHUB_PATH"
