#include <functional>
#include <string>
#include <vector>

#include "bytecode/formats.h"
#include "bytecode/ir/semantics.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace hhfuzz {
namespace {

constexpr absl::string_view kListing = R"(# hhas-dialect: 2024
.alias A = <"HH\\int"> (1,1) """D:1:{s:4:"kind";i:1;}""";
.function f($a) {
  NullUninit
  NullUninit
  CGetL $a
  ClassGetC Normal
  FCallFuncD <> 1 1 "" "" - "" "f"
  RetC
}
.class [trait] T {
  .require extends <C>;
}
)";

int GetFormatVersion(absl::string_view bytes) { return bytes[4]; }
Func& GetFunc(Program& program) { return program.units[0].functions[0]; }
TypeAlias& GetAlias(Program& program) { return program.units[0].aliases[0]; }

ArrayId InternArgumentNames(Pool& pool) {
  Heap heap;
  Value names = Array::New(heap, Kind::kVec);
  Array::Append(heap, names, Value::Of(pool.string(pool.Intern("a"))));
  return pool.InternArray(names);
}

TEST(BinaryVersions, EachNewFieldSelectsVersionTwoAndSurvives) {
  const std::vector<std::function<void(Program&)>> edits = {
      [](Program& p) { p.SetSemantics(kSemantics2024); },
      [](Program& p) { p.SetSemantics(kSemantics2026); },
      [](Program& p) { p.options.allow_mock_class = false; },
      [](Program& p) { GetFunc(p).code[3].set_subop(ClassGetCMode::kUnsafeBackdoor); },
      [](Program& p) { GetFunc(p).code[3] = Instr(Op::kClassGetTSWithoutGenerics); },
      [](Program& p) { GetFunc(p).code[5].set_subop(VerifyRetKind::kNonNull); },
      [](Program& p) { GetFunc(p).calls[0].argument_names = InternArgumentNames(*p.pool); },
      [](Program& p) { GetFunc(p).params[0].is_named = true; },
      [](Program& p) { GetFunc(p).attrs.set(Attr::kSplatParam); },
      [](Program& p) { GetFunc(p).return_hint.flags.set(HintFlag::kResolved); },
      [](Program& p) { GetFunc(p).type_parameters = {p.pool->Intern("T")}; },
      [](Program& p) { p.units[0].classes[0].type_parameters = {p.pool->Intern("T")}; },
      [](Program& p) { p.units[0].classes[0].requirements[0].kind = Requirement::Kind::kThisAs; },
      [](Program& p) { GetAlias(p).is_case_type = true; },
      [](Program& p) { GetAlias(p).alternatives = {{.name = p.pool->Intern("C")}}; },
      [](Program& p) { GetAlias(p).resolved_structure = GetAlias(p).structure; },
  };
  const Program original = LoadProgram("f", kListing).value();
  EXPECT_EQ(GetFormatVersion(EncodeProgram(original)), 1);
  for (size_t index = 0; index < edits.size(); ++index) {
    SCOPED_TRACE(index);
    Program program = original;
    edits[index](program);
    const std::string bytes = EncodeProgram(program);
    EXPECT_EQ(GetFormatVersion(bytes), 2);
    const absl::StatusOr<Program> copy = LoadProgram("f", bytes);
    ASSERT_EQ(copy.status(), absl::OkStatus());
    EXPECT_EQ(PrintProgram(*copy), PrintProgram(program));
    EXPECT_EQ(EncodeProgram(*copy), bytes);
  }
}

TEST(BinaryVersions, OptionsAreRelativeToTheSemantics) {
  Program program = LoadProgram("f", kListing).value();
  program.SetSemantics(kSemantics2026);
  program.options.check_prop_type_hints = RuntimeOptions().check_prop_type_hints;
  const Program copy = LoadProgram("f", EncodeProgram(program)).value();
  EXPECT_EQ(copy.semantics, &kSemantics2026);
  EXPECT_EQ(copy.options, program.options);
}

TEST(BinaryVersions, FilesWithDifferentSemanticsAreRefused) {
  Program program = LoadProgram("f", kListing).value();
  const SourceFile old_file = {"old", EncodeProgram(program)};
  program.SetSemantics(kSemantics2026);
  const SourceFile new_file = {"new", EncodeProgram(program)};
  EXPECT_THAT(std::string(LoadProgram({old_file, new_file}).status().message()),
              testing::HasSubstr("semantics of 2026"));
  EXPECT_THAT(std::string(LoadProgram({new_file, old_file}).status().message()),
              testing::HasSubstr("semantics of 4.165"));
}

}  // namespace
}  // namespace hhfuzz
