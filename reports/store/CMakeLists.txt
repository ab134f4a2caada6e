find_package(SQLite3 REQUIRED)

hhfuzz_library(store EXTERNAL SQLite3::SQLite3 PRECOMPILE records.h)
hhfuzz_embed(hhfuzz_store schema_1.sql schema_2.sql schema_3.sql)
hhfuzz_add_source_setting(hhfuzz_store campaigns.cc
  COMPILE_DEFINITIONS HHFUZZ_VERSION="${PROJECT_VERSION}")
