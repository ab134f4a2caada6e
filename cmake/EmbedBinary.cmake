# usage: cmake -DINPUT=FILE -DOUTPUT=SOURCE -DHEADER=PATH -DFUNCTION=NAME -P EmbedBinary.cmake
#
# Writes a source that defines FUNCTION, which HEADER declares, to return the bytes of INPUT.
cmake_minimum_required(VERSION 4.4)

file(READ ${INPUT} bytes HEX)
string(REGEX REPLACE ".." "\\\\x\\0" bytes ${bytes})
file(WRITE ${OUTPUT} "#include \"${HEADER}\"
absl::string_view hhfuzz::${FUNCTION}() {
  static constexpr char kBytes[] = \"${bytes}\";
  return {kBytes, sizeof(kBytes) - 1};
}
")
