#include "oracle/backends/hhbbc/dump_repair.h"

#include <gtest/gtest.h>

#include "oracle/backends/hhbbc/line_tags.h"
#include "oracle/oracle_testing.h"

namespace hhfuzz {
namespace {

TEST(DumpRepairTest, ClosesOnlyARegionThatEndsWithItsFunction) {
  const std::string closed = ".class A {\n.method f() {\n.try_catch L {\nNop\n}\nL:\nThrow\n}\n";
  const std::string open = ".method g() {\nL:\n.try_catch L {\nThrow\n}\n}\n";
  EXPECT_EQ(CloseOpenRegions(closed + open), closed + open + "}\n\n");
}

TEST(DumpRepairTest, RemovesTheCopyOfAnInheritedTypeConstant) {
  const std::string constant = R"(.const T isType = """D:1:{s:4:\"kind\";i:1;}""";)";
  const std::string parent = ".class A {\n" + constant + "\n}\n.class B extends A {\n";
  const Program original = MakeProgram("Null|RetC", parent + "}\n");
  Program optimized = {.pool = original.pool};
  const std::string dump = PrintProgram(MakeProgram("Null|RetC", parent + constant + "\n}\n"));
  ASSERT_TRUE(ReadListing("dump", dump, std::nullopt, optimized).ok());
  RepairDump(original, RestoreLines(original, optimized), optimized);
  EXPECT_EQ(PrintProgram(optimized), PrintProgram(original));
}

}  // namespace
}  // namespace hhfuzz
