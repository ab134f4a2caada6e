# shellcheck shell=bash
# Shared by the scripts in this directory, which docs/ci.md describes.
set -Eeuo pipefail
# Status 1 is kept for findings.
trap 'exit 2' ERR

root=$(readlink -f "$(dirname "${BASH_SOURCE[0]}")/../..")

# $HHFUZZ names a binary that is built already.
hhfuzz() { "${HHFUZZ:-$root/run}" "$@"; }

usage() {
  echo "usage: $0 $1" >&2
  exit 2
}

# Runs a campaign into a store. It reads the corpus of a state directory, and changes nothing there.
campaign() {
  local state=$1 store=$2 seeds=()
  [[ ! -d $state/corpus ]] || seeds=(--seeds "$state/corpus")
  hhfuzz fuzz --db "$store" "${seeds[@]}" "${@:3}"
}

# Prints the ID of each finding in a store that has one of these statuses.
finding_ids() {
  local store=$1
  shift
  hhfuzz findings list --db "$store" "${@/#/--status=}" | awk 'NR > 1 { print $1 }'
}

# Fills a directory with a store's reports and listings, and adds the summary to that of a GitHub
# job. Further arguments go to `hhfuzz report`.
write_reports() {
  local store=$1 directory=$2 commit
  commit=${GITHUB_SHA:-$(git -C "$root" rev-parse HEAD 2>/dev/null || echo unknown)}
  local report=(report --db "$store" --commit "$commit" "${@:3}")
  hhfuzz "${report[@]}" --format html -o "$directory/report.html" --listings "$directory/listings"
  hhfuzz "${report[@]}" --format junit -o "$directory/junit.xml"
  hhfuzz "${report[@]}" --format markdown -o "$directory/summary.md"
  cat "$directory/summary.md" >>"${GITHUB_STEP_SUMMARY:-/dev/null}"
}
