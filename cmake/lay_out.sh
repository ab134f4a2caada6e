#!/usr/bin/env bash
# usage: cmake/lay_out.sh BOLT HHFUZZ
# Counts the branches of a short campaign, and reorders the binary so that the likelier side of each
# falls through. If any step fails, the binary stays as it was linked: it is only slower.
set -euo pipefail

bolt=$1
binary=$2
scratch=$(mktemp -d "$binary.layout.XXXXXX")
trap 'rm -rf "$scratch"' EXIT

# Findings are to be expected while a rule is being written. The seed is one that no benchmark uses.
campaign() {
  "$1" fuzz --jobs 1 --seed 7919 --cases "$2" --time 30s --no-reduce --db "$1.db" || (($? == 1))
}

# --use-gnu-stack keeps the program headers where the linker put them, which `strip` relies on.
lay_out() {
  "$bolt" "$binary" -o "$scratch/counting" --instrument --instrumentation-file-append-pid \
    --instrumentation-file="$scratch/counts" --instrumentation-binpath="$scratch/counting" &&
    campaign "$scratch/counting" 12000 &&
    "${bolt%/*}/merge-fdata" "$scratch"/counts.* -o "$scratch/profile" &&
    "$bolt" "$binary" -o "$scratch/ordered" --data="$scratch/profile" --reorder-blocks=ext-tsp \
      --reorder-functions=cdsort --split-functions --split-all-cold --split-eh --plt=hot \
      --use-gnu-stack &&
    campaign "$scratch/ordered" 500 &&
    strip -o "$scratch/stripped" "$scratch/ordered" &&
    campaign "$scratch/stripped" 500
}

if lay_out &>"$scratch/log"; then
  # To the build system it is still the linker's output.
  touch --reference="$binary" "$scratch/ordered"
  mv "$scratch/ordered" "$binary"
else
  echo "$binary stays as it was linked, since laying it out failed:" >&2
  tail -n 5 "$scratch/log" >&2
fi
