// The library's classes and array functions, called from HHAS.

#include <algorithm>
#include <random>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "absl/strings/substitute.h"
#include "bytecode/ir/semantics.h"
#include "bytecode/library/library.h"
#include "evaluator/library_calls_testing.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace hhfuzz::library_testing {
namespace {

using testing::HasSubstr;
using testing::MatchesRegex;

TEST_F(LibraryCallsTest, ArrayFunctionsRenumberAsHhvmDoes) {
  EXPECT_EQ(Eval(Fn("array_merge", {dict_, dict_})), "dict['b'=>2,0=>3,1=>1,2=>3,'5'=>1]");
  EXPECT_EQ(Eval(Fn("array_reverse", {dict_})), "dict[0=>1,1=>3,'b'=>2]");
  EXPECT_EQ(Eval(Fn("array_slice", {vec_, I(-2)})), "vec[1,2]");
  EXPECT_EQ(Eval(Fn("array_slice", {vec_, I(1), I(-1), "True\n"})), "dict[1=>1]");
  EXPECT_EQ(Eval(Fn("array_slice", {vec_, I(3)})), "dict[]");
  EXPECT_EQ(Eval(Fn("array_fill", {I(-3), I(2), S("x")})), "dict[-3=>'x',0=>'x']");
  EXPECT_EQ(Eval(InOut("array_shift", {dict_})), "dict[0=>3,'5'=>1]");
  EXPECT_EQ(Eval(InOut("array_shift", {map_})), "Map{7=>3,'5'=>1}");
  EXPECT_EQ(Eval(InOut("array_unshift", {dict_, I(9)})), "dict[0=>9,'b'=>2,1=>3,'5'=>1]");
  EXPECT_EQ(Eval(InOut("array_unshift", {set_, I(8), I(1), I(9)})), "Set{8,9,3,1,2}");
  EXPECT_EQ(Eval(InOut("array_pop", {vec_}) + "CGetL $result\nNewVec 2\n"), "vec[vec[3,1],2]");
  EXPECT_THAT(Eval(InOut("array_push", {map_, I(1)})), HasSubstr("array_pushexpectsarray(s)"));
  EXPECT_EQ(Eval(Fn("count", {Vec({vec_, vec_}), I(1)})), "8");
}

TEST_F(LibraryCallsTest, Callbacks) {
  EXPECT_EQ(Eval(Fn("array_map", {Pointer("loud"), vec_})), "312dict[0=>30,1=>10,2=>20]");
  EXPECT_EQ(Eval(Fn("array_map", {"Null\n", pair_, Vec({I(5)})})), "vec[vec[1,5],vec[2,NULL]]");
  EXPECT_EQ(Eval(Fn("array_filter", {vec_, Pointer("odd"), I(2)})), "dict[1=>1]");
  EXPECT_EQ(Eval(Fn("array_reduce", {vector_, Pointer("minus"), I(10)})), "4");
}

TEST_F(LibraryCallsTest, Ranges) {
  EXPECT_EQ(Eval(Fn("range", {I(5), I(0), I(-2)})), "vec[5,3,1]");
  EXPECT_EQ(Eval(Fn("range", {S("a"), S("e"), I(3)})), "vec['a','d']");
  EXPECT_EQ(Eval(Fn("range", {S("1"), S("2"), D("0.5")})), "vec[1,1.5,2]");
  EXPECT_EQ(Eval(Fn("range", {I(INT64_MAX - 1), I(INT64_MAX)})),
            "vec[9223372036854775806,9223372036854775807]");
  EXPECT_THAT(Eval(Fn("range", {I(1), I(2), I(5)})), MatchesRegex(".*stepexceeds.*false"));
  EXPECT_EQ(Run(Fn("range", {I(INT64_MIN), I(INT64_MAX)}), "Null\n").termination,
            TerminationReason::kMemoryBudget);
}

TEST_F(LibraryCallsTest, Sorts) {
  EXPECT_EQ(Eval(InOut("sort", {dict_})), "dict[0=>1,1=>2,2=>3]");
  EXPECT_EQ(Eval(InOut("asort", {vec_})), "dict[1=>1,2=>2,0=>3]");
  EXPECT_EQ(Eval(InOut("krsort", {set_})), "Set{3,2,1}");
  EXPECT_EQ(Eval(InOut("usort", {vector_, Pointer("minus")})), "Vector{1,2,3}");
  EXPECT_EQ(Eval(InOut("sort", {Vec({I(10), I(9)}), I(2)})), "vec[10,9]");
  EXPECT_EQ(Eval(InOut("sort", {Vec({S("a10"), S("a9")}), I(6)})), "vec['a9','a10']");
  EXPECT_THAT(Eval(InOut("sort", {vec_ + "CastKeyset\n"})), HasSubstr("keysetoperation(sort)"));
}

TEST_F(LibraryCallsTest, DerivedCollectionsHaveTheRightClass) {
  EXPECT_EQ(Eval(M(pair_, "map", {Pointer("loud")})), "12ImmVector{10,20}");
  EXPECT_EQ(Eval(M(M(map_, "immutable"), "filter", {Pointer("odd")})), "ImmMap{7=>3,'5'=>1}");
  EXPECT_EQ(Eval(M(set_, "map", {Pointer("odd")})), "Set{1,0}");
  EXPECT_EQ(Eval(M(map_, "keys")), "Vector{'b',7,'5'}");
  EXPECT_EQ(Eval(M(map_, "slice", {I(1), I(1)})), "Map{7=>3}");
  EXPECT_EQ(Eval(M(vector_, "skipWhile", {Pointer("odd")})), "Vector{2}");
  EXPECT_EQ(Eval(M(map_, "zip", {Vec({I(9)})})), "Map{'b'=>Pair{2,9}}");
  EXPECT_EQ(Eval(M(M(set_, "toImmSet"), "concat", {pair_})), "ImmVector{3,1,2,1,2}");
  EXPECT_EQ(Eval(Static("HH\\Map", "fromItems", {M(map_, "items")})), "Map{'b'=>2,7=>3,'5'=>1}");
}

TEST_F(LibraryCallsTest, ChangingCollections) {
  EXPECT_EQ(Eval(M(vector_, "removeKey", {I(0)})), "Vector{1,2}");
  EXPECT_EQ(Eval(After(vector_, "splice", {I(-2), I(1)})), "Vector{3,2}");
  EXPECT_EQ(Eval(After(vector_, "resize", {I(4), I(0)})), "Vector{3,1,2,0}");
  EXPECT_EQ(Eval(M(vector_ + "SetL $result\n", "addAll", {"CGetL $result\n"})),
            "Vector{3,1,2,3,1,2}");
  // A conversion shares the elements until one side changes.
  EXPECT_EQ(Eval(M(set_ + "SetL $result\n", "toImmSet") + M("CGetL $result\n", "remove", {I(1)}) +
                 "NewVec 2\n"),
            "vec[ImmSet{3,1,2},Set{3,2}]");
  EXPECT_EQ(Eval(M(set_, "retain", {Pointer("odd")})), "Set{3,1}");
  EXPECT_EQ(Eval(M(map_, "add", {pair_})), "Map{'b'=>2,7=>3,'5'=>1,1=>2}");
  EXPECT_EQ(Eval(M(vector_, "at", {I(3)})), "'OutOfBoundsException:Integerkey3isoutofbounds'");
  EXPECT_THAT(Eval(M(set_, "add", {D("1.5")})), HasSubstr("maybeusedwithSets"));
  EXPECT_THAT(Eval(New("HH\\Vector", {I(1)})), HasSubstr("instanceofTraversable"));
}

TEST_F(LibraryCallsTest, IteratorsFollowTheirCollection) {
  const Code iterator = M(vector_ + "SetL $result\n", "getIterator");
  const Code cleared = iterator + M("CGetL $result\n", "clear") + "PopC\n";
  EXPECT_EQ(Eval(M(After(iterator, "next", {}), "current")), "1");
  EXPECT_EQ(Eval(M(cleared, "current")), "'InvalidOperationException:Iteratorisnotvalid'");
  EXPECT_EQ(Eval(New("ArrayIterator", {dict_}) + "CastDict\n"), "dict['b'=>2,7=>3,'5'=>1]");
}

TEST_F(LibraryCallsTest, LazyViewsEvaluateOnDemand) {
  const Code lazy = M(vector_, "lazy");
  const Code loud = M(lazy, "map", {Pointer("loud")});
  EXPECT_EQ(Eval(M(M(loud, "take", {I(2)}), "toVector")), "31Vector{30,10}");
  EXPECT_EQ(Eval(M(M(loud, "slice", {I(1), I(1)}), "toArray")), "1dict[1=>10]");
  EXPECT_EQ(Eval(M(M(lazy, "filter", {Pointer("odd")}), "lastKey")), "1");
  EXPECT_EQ(Eval(M(M(lazy, "skipWhile", {Pointer("odd")}), "toMap")), "Map{2=>2}");
  EXPECT_EQ(Eval(M(M(M(lazy, "keys"), "concat", {vec_}), "toArray")), "vec[0,1,2,3,1,2]");
  EXPECT_EQ(Eval(M(M(lazy, "zip", {Vec({I(9)})}), "toVector")), "Vector{Pair{3,9}}");
}

TEST_F(LibraryCallsTest, Throwables) {
  const Code chain = New("TypeError", {S("outer"), I(0), New("LogicException", {S("inner")})});
  EXPECT_THAT(Eval(chain + "CastString\n"),
              MatchesRegex(".*LogicException.*inner.*main.*NextTypeError:outerin.*"));
  EXPECT_THAT(Eval(Static("Exception", "toStringPure", {New("Exception", {S("secret")})})),
              HasSubstr("becauseExceptiondoesnotimplement"));
  EXPECT_EQ(Eval(M(New("ErrorException", {S("m"), I(1), I(2), S("f"), I(3)}), "getLine")), "3");
  EXPECT_THAT(Eval(Fn("HH\\invariant_violation", {S("%d %s"), I(1), New("stdClass", {})})),
              HasSubstr("InvariantException:1ObjectoftypestdClass"));
}

TEST_F(LibraryCallsTest, MethCallerChecksItsReceiver) {
  const Code caller = Fn("HH\\meth_caller", {S("HH\\Vector"), S("at")});
  EXPECT_EQ(Eval(M(caller, "__invoke", {vector_, I(2)})), "2");
  EXPECT_THAT(Eval(M(caller, "__invoke", {I(1)})), HasSubstr("insteaditis(integer)"));
}

// Declares checked(), which is fatal unless its argument satisfies the native's return hint.
std::string DeclareCheck(const NativeFunc& native) {
  const Pool& pool = Library::pool();
  const TypeHint& hint = native.func->return_hint;
  absl::string_view type = pool.text(hint.name);
  if (type == "HH\\this") type = pool.text(native.cls->name);
  if (pool.text(hint.user_name) == "HH\\void") type = "HH\\null";
  return absl::Substitute(
      ".function <\"\" $0 $1> checked($$x) {\nCGetL $$x\nVerifyRetTypeC\nRetC\n}\n", Quoted(type),
      hint.flags.has(HintFlag::kNullable) ? "nullable" : "");
}

// The optimizer trusts these hints, and nothing checks them at run time.
TEST_F(LibraryCallsTest, ResultsSatisfyReturnHints) {
  Code view = M(map_, "lazy");
  const Codes samples = {"Null\n",
                         "True\n",
                         I(0),
                         I(1),
                         I(-2),
                         I(INT64_MAX),
                         I(INT64_MIN),
                         D("1.5"),
                         D("NAN"),
                         S(""),
                         S("a"),
                         S("12"),
                         S("stdClass"),
                         "LazyClass \"Exception\"\n",
                         Pointer("odd"),
                         Pointer("minus"),
                         Dict({}),
                         vec_,
                         dict_,
                         vec_ + "CastKeyset\n",
                         Vec({pair_}),
                         vector_,
                         map_,
                         set_,
                         pair_,
                         view,
                         New("stdClass", {}),
                         New("Exception", {})};
  const auto receiver = [&](absl::string_view cls) {
    if (cls == "HH\\Pair") return pair_;
    if (cls == "__SystemLib\\LazyIterator") return M(M(view, "skip", {I(1)}), "getIterator");
    if (absl::StartsWith(cls, "__SystemLib\\Lazy")) return view;
    if (absl::EndsWith(cls, "Iterator") && cls != "ArrayIterator") {
      return M(M(vector_, absl::StrCat("to", absl::StripSuffix(cls, "Iterator"))), "getIterator");
    }
    return New(cls, absl::StrContains(cls, "Exception") || cls == "Error" ? Codes{} : Codes{dict_});
  };
  const Pool& pool = Library::pool();
  std::mt19937 random(1);
  int returned = 0;
  std::vector<std::pair<absl::string_view, const NativeFunc*>> natives;
  std::set<const NativeDecl*> old_rows;
  for (const NativeFunc& native : Library::Get(kSemantics4165).natives()) {
    natives.emplace_back("4.165", &native);
    old_rows.insert(native.decl);
  }
  for (const NativeFunc& native : Library::Get(kSemantics2026).natives()) {
    if (!old_rows.contains(native.decl)) natives.emplace_back("2026", &native);
  }
  for (const auto& [version, row] : natives) {
    SetVersion(version);
    const NativeFunc& native = *row;
    const Func& func = *native.func;
    const absl::string_view name = pool.text(func.name);
    const absl::string_view cls = native.cls != nullptr ? pool.text(native.cls->name) : "";
    const bool has_inout = !func.params.empty() && func.params[0].is_inout;
    if (has_inout && !cls.empty()) continue;
    for (size_t round = 0; round <= 15 * func.params.size(); ++round) {
      Codes args(func.params.size() - random() % (native.defaults.size() + 1));
      for (Code& arg : args) arg = samples[random() % samples.size()];
      Code call = has_inout ? InOut(name, args) + "PopC\nCGetL $result\n" : Fn(name, args);
      if (!cls.empty()) {
        call =
            func.attrs.has(Attr::kStatic) ? Static(cls, name, args) : M(receiver(cls), name, args);
      }
      const Outcome outcome = Run(Fn("checked", {call}) + S("returned") + "Print\nPopC\n", "Null\n",
                                  DeclareCheck(native));
      ASSERT_THAT(outcome.output, testing::Not(HasSubstr("checked()"))) << call;
      returned += static_cast<int>(absl::EndsWith(outcome.output, "returned"));
    }
  }
  EXPECT_GT(returned, 2000) << "too few calls got past their argument checks";
}

}  // namespace
}  // namespace hhfuzz::library_testing
