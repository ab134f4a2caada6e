// The library's declarations, and the parser of their signatures.

#include "bytecode/library/library.h"

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "bytecode/ir/semantics.h"
#include "bytecode/library/signature.h"
#include "bytecode/values/host_testing.h"
#include "bytecode/verifier/verifier.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace hhfuzz {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

absl::string_view Text(StringId id) { return Library::pool().text(id); }

class LibraryTest : public testing::TestWithParam<const Semantics*> {
 protected:
  static const Library& Lib() { return Library::Get(*GetParam()); }
  static const Class* ClassNamed(StringId name) {
    return Lib().FindClass(Library::pool().string(name));
  }

  // The class, its parents and its interfaces, nearest first.
  static std::vector<const Class*> Ancestry(const Class& cls) {
    std::vector<const Class*> all = {&cls};
    for (size_t i = 0; i < all.size(); ++i) {
      std::vector<StringId> names = all[i]->interfaces;
      if (all[i]->parent != StringId::kNone) names.push_back(all[i]->parent);
      for (const StringId name : names) {
        EXPECT_NE(ClassNamed(name), nullptr) << Text(name);
        if (ClassNamed(name) != nullptr) all.push_back(ClassNamed(name));
      }
    }
    return all;
  }
};

INSTANTIATE_TEST_SUITE_P(Versions, LibraryTest,
                         testing::Values(&kSemantics4165, &kSemantics2024, &kSemantics2026),
                         [](const auto& info) { return std::to_string(info.index); });

TEST_P(LibraryTest, CodeVerifies) {
  Program program = Program::New();
  program.units.push_back(Lib().unit());
  ForEachFunc(program, [](const Unit&, const Class*, Func& func) {
    if (func.code.front().op() != Op::kNativeImpl) return;
    // A native has no body to check.
    func.code = {Instr(Op::kStaticAnalysisError)};
  });
  const std::optional<VerifyError> error = Verify(program);
  if (error) ADD_FAILURE() << error->rule << ": " << error->message;
}

TEST_P(LibraryTest, ConcreteClassesImplementEveryAbstractMethod) {
  for (const Class& cls : Lib().unit().classes) {
    const std::vector<const Class*> ancestry = Ancestry(cls);
    if (cls.attrs.has_any({Attr::kAbstract, Attr::kInterface, Attr::kTrait})) continue;
    std::vector<StringId> declared;
    std::vector<StringId> defined;
    for (const Class* ancestor : ancestry) {
      for (const Func& method : ancestor->methods) {
        (method.attrs.has(Attr::kAbstract) ? declared : defined).push_back(method.name);
      }
    }
    for (const StringId name : declared) {
      EXPECT_THAT(defined, testing::Contains(name)) << Text(cls.name) << "::" << Text(name);
    }
  }
}

TEST_P(LibraryTest, CodeCallsOnlyWhatTheLibraryHas) {
  const auto check = [](const Func& func) {
    for (const Instr& instr : func.code) {
      if (instr.op() != Op::kFCallFuncD) continue;
      EXPECT_NE(Lib().FindFunction(Library::pool().string(instr.name())), nullptr)
          << Text(instr.name());
    }
  };
  for (const Func& func : Lib().unit().functions) check(func);
  for (const Class& cls : Lib().unit().classes) {
    for (const Func& method : cls.methods) check(method);
  }
}

TEST_P(LibraryTest, FindsEachKindOfName) {
  FakeHost host;
  EXPECT_EQ(Text(Lib().FindFunction(host.Name("count"))->name), "count");
  EXPECT_EQ(Lib().FindFunction(host.Name("COUNT")) == nullptr,
            GetParam()->function_names_are_case_sensitive);
  EXPECT_TRUE(Lib().FindClass(host.Name("hh\\vector"))->attrs.has(Attr::kBuiltin));
  EXPECT_NE(Lib().FindAlias(host.Name("HH\\ClassName")), nullptr);
  EXPECT_EQ(Show(Lib().FindConstant(host.Name("PHP_INT_MIN"))->value), "-9223372036854775808");
  EXPECT_EQ(Lib().FindConstant(host.Name("php_int_min")), nullptr);
  EXPECT_EQ(Lib().FindClass(host.Name("Vector")), nullptr);
}

TEST_P(LibraryTest, OnlyTheLibrarysOwnFunctionIsNative) {
  for (const NativeFunc& native : Lib().natives()) {
    EXPECT_EQ(Library::FindNative(*native.func), &native);
    EXPECT_EQ(Library::FindNative(Func(*native.func)), nullptr);
  }
}

TEST(SignatureTest, ReadsEveryPart) {
  Pool pool;
  const absl::StatusOr<NativeSignature> signature =
      ParseSignature(R"(hack private static N\{A,B}::f(inout ?vec<vec<int>> $a, $f, C $c = null, )"
                     R"(string $s = "\t,", float $d = -1.5, $k = keyset[], int ...$rest))"
                     "[write_props, ctx $f]: readonly this",
                     pool);
  ASSERT_TRUE(signature.ok()) << signature.status();
  const Func& func = signature->func;
  EXPECT_THAT(signature->classes, ElementsAre("N\\A", "N\\B"));
  EXPECT_TRUE(signature->is_hack);
  EXPECT_EQ(func.attrs, Attrs({Attr::kPrivate, Attr::kStatic, Attr::kReadonlyReturn}));
  EXPECT_EQ(pool.text(func.return_hint.name), "HH\\this");

  std::vector<std::string> params;
  for (const Param& param : func.params) {
    params.push_back(absl::StrCat(param.is_inout ? "inout " : "", param.is_variadic ? "..." : "",
                                  param.hint.flags.has(HintFlag::kNullable) ? "?" : "",
                                  pool.text(param.hint.name)));
  }
  EXPECT_THAT(params,
              ElementsAre("inout ?HH\\vec", "", "?C", "HH\\string", "HH\\float", "", "..."));
  std::vector<std::string> defaults;
  for (const Value& value : signature->defaults) defaults.push_back(Show(value));
  EXPECT_THAT(defaults, ElementsAre("null", R"("\t,")", "-1.5", "keyset[]"));
  EXPECT_THAT(func.static_coeffects, ElementsAre(pool.Find("write_props")));
  EXPECT_EQ(func.coeffect_rules.at(0).index, 1);
}

TEST(SignatureTest, RejectsInvalidSignatures) {
  Pool pool;
  const auto error = [&](absl::string_view text) {
    return std::string(ParseSignature(text, pool).status().message());
  };
  EXPECT_THAT(error("f(int a)"), HasSubstr("expected $"));
  EXPECT_THAT(error("f($a = 1, $b)"), HasSubstr("expected a default"));
  EXPECT_THAT(error("f($a = E_ALL)"), HasSubstr("expected a literal"));
  EXPECT_THAT(error("f()[ctx $g]"), HasSubstr("expected a parameter"));
  EXPECT_THAT(error("2025.. f()"), HasSubstr("expected a range of versions"));
  EXPECT_THAT(error("f(): int x"), HasSubstr("expected the end"));
}

}  // namespace
}  // namespace hhfuzz
