#!/usr/bin/env bash
# Builds the libFuzzer targets into $OUT. CMake takes $CXX and $CXXFLAGS from the environment.
set -euo pipefail

project=$SRC/hhfuzz

# The targets call nothing in RE2, and with --as-needed they run where it is missing.
cmake -S "$project" -B "$WORK/build" -G Ninja -DCMAKE_BUILD_TYPE=None -DBUILD_TESTING=OFF \
  -DHHFUZZ_ONLY_TARGETS=ON -DHHFUZZ_ABSEIL_SOURCE="$SRC/abseil-cpp" \
  -DHHFUZZ_ENGINE=libfuzzer -DHHFUZZ_ENGINE_LIBRARY="$LIB_FUZZING_ENGINE" \
  -DCMAKE_EXE_LINKER_FLAGS=-Wl,--as-needed
cmake --build "$WORK/build" --target fuzz_targets
cp "$WORK"/build/fuzz_* "$OUT"

# The targets that take programs start from nothing, since their mutator also generates.
cp "$project/corpus/hhas.dict" "$OUT/fuzz_reader.dict"
(cd "$project/corpus" && zip -qr "$OUT/fuzz_reader_seed_corpus.zip" . --include '*.hhas')
