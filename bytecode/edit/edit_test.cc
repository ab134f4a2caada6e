#include <string>

#include "bytecode/analysis/stack_shapes.h"
#include "bytecode/code_testing.h"
#include "bytecode/edit/locals.h"
#include "bytecode/edit/names.h"
#include "bytecode/formats.h"
#include "gtest/gtest.h"

namespace hhfuzz {
namespace {

Program ReadCompact(const std::string& compact) {
  return LoadProgram("f", Lines("# hhas-dialect: 2024 / " + compact)).value();
}

TEST(StackShapes, FollowOnlyTheEdgesThatCanBeTaken) {
  Program program = ReadCompact(
      ".function f() { NullUninit / .try_catch a { Int 1 / } PopU2 / .try_catch b { Print / } RetC "
      "/ "
      "a: Throw / b: RetC / }");
  Func& func = program.units[0].functions[0];
  const std::vector<StackShape> shapes = FindStackShapes(*program.pool, func);
  EXPECT_EQ(shapes[2], (StackShape{true, 2, 0b01}));
  EXPECT_EQ(shapes[3], (StackShape{true, 1, 0}));
  RemoveUnreachableCode(*program.pool, func);
  EXPECT_EQ(CompactCode(*program.pool, func),
            "NullUninit / Int 1 / PopU2 / Print / RetC / RetC / [3,4)->5");
}

TEST(Locals, MoveWithAllTheirUses) {
  const auto with = [](const std::string& names, const std::string& a) {
    return ReadCompact(".function f() { .declvars " + names +
                       "; / BaseL $b Warn Any / QueryM 0 CGet EL:" + a + " Any / SetL " + a +
                       " / RetC / }");
  };
  Program program = with("$a $b", "$a");
  MoveLocalsToEnd(program.units[0].functions[0], [](LocalId local) { return local == 0; });
  EXPECT_EQ(PrintProgram(program), PrintProgram(with("$b", "_1")));
}

TEST(Names, ChangeInDeclarationsCodeAndLiterals) {
  const auto with = [](const std::string& n) {
    return ReadCompact(R"(.adata A = """D:1:{s:1:\")" + n + R"(\";l:1:\")" + n +
                       R"(\";}"""; / .class )" + n + " { / } / .function f($" + n +
                       ") { Dict @A / InstanceOfD \"" + n + "\" / CGetL $" + n +
                       " / Concat / RetC / }");
  };
  Program program = with("x");
  Pool& pool = *program.pool;
  RemapNames(program,
             [&](StringId name) { return pool.text(name) == "x" ? pool.Intern("y") : name; });
  EXPECT_EQ(EncodeProgram(program), EncodeProgram(with("y")));
}

TEST(RemapNames, RenamesArgumentNamesAndUnionMembers) {
  constexpr absl::string_view kListing = R"(# hhas-dialect: hhfuzz
.adata N = """v:1:{s:3:"old";}""";
.case_type A = <"C">,<"old"> (1,1) """D:1:{s:4:"kind";i:31;}""";
.function f(named $old) {
  NullUninit
  NullUninit
  Null
  FCallFuncD <> 1 1 "" "" @N - "" "f"
  RetC None
})";
  Program program = LoadProgram("f", kListing).value();
  Pool& pool = *program.pool;
  const StringId new_name = pool.Intern("new");
  RemapNames(program, [&](StringId name) { return pool.text(name) == "old" ? new_name : name; });
  const Unit& unit = program.units[0];
  EXPECT_EQ(unit.aliases[0].alternatives[0].name, new_name);
  EXPECT_EQ(pool.array(unit.functions[0].calls[0].argument_names).elements()[0].as_string().view(),
            "new");
}

}  // namespace
}  // namespace hhfuzz
