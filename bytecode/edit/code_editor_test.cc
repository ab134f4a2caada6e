#include "bytecode/edit/code_editor.h"

#include <string>

#include "bytecode/code_testing.h"
#include "bytecode/formats.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace hhfuzz {
namespace {

Instr Int(int64_t value) { return Instr(Op::kInt).set_integer(value); }

class CodeEditorTest : public ::testing::Test {
 protected:
  CodeEditorTest() {
    const std::string text = Lines(
        ".function f($a = b) { Int 0 / a: .try_catch c { Int 1 / b: Int 2 / } "
        "Switch Unbounded 0 <a b> / c: Throw / }");
    EXPECT_EQ(ReadListing("f", text, Dialect::k2024, program_), absl::OkStatus());
  }
  Func& func() { return program_.units[0].functions[0]; }
  std::string Code() { return CompactCode(*program_.pool, func()); }

 private:
  Program program_ = Program::New();
};

TEST_F(CodeEditorTest, JumpsReachRunsInsertedBeforeAndSkipRunsInsertedAfter) {
  CodeEditor editor(func());
  editor.InsertAfter(2, {Int(25)});
  editor.InsertBefore(1, {Int(8)});
  editor.InsertBefore(1, {Int(9)});
  editor.InsertAfter(1, {Int(15)});
  EXPECT_THAT(editor.Apply(), ::testing::ElementsAre(0, 1, 1, 1, 1, 2, 2, 3, 4));
  EXPECT_EQ(Code(),
            "Int 0 / Int 8 / Int 9 / Int 1 / Int 15 / Int 2 / Int 25 / "
            "Switch Unbounded 0 <L1 L5> / Throw / [1,7)->8");
  EXPECT_EQ(func().params[0].default_entry, 5);
}

TEST_F(CodeEditorTest, RemovalMovesTargetsOnAndDropsEmptyHandlers) {
  CodeEditor editor(func());
  editor.Remove(1, 3);
  editor.Apply();
  EXPECT_EQ(Code(), "Int 0 / Switch Unbounded 0 <L1 L1> / Throw");
  EXPECT_EQ(func().params[0].default_entry, 1);
}

TEST_F(CodeEditorTest, ARunJumpsWithinItselfAndToOldCode) {
  CodeEditor editor(func());
  editor.Replace(
      1, 3,
      {Instr(Op::kJmpZ).set_label(CodeEditor::WithinRun(3)),
       editor.WithCall(Instr(Op::kFCallFunc), {.eager_target = 4}),
       editor.WithSwitch(Instr(Op::kSwitch),
                         {{StringId::kNone, CodeEditor::WithinRun(1)}, {StringId::kNone, 0}})});
  editor.Apply();
  editor.Remove(0, 1);
  editor.Apply();
  EXPECT_EQ(Code(), R"(JmpZ L3 / FCallFunc <> 0 1 "" "" L4 "" / Switch Unbounded 0 <L1 L0> / )"
                    "Switch Unbounded 0 <L0 L3> / Throw / [0,3)->4");
}

}  // namespace
}  // namespace hhfuzz
