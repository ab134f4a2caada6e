// The heap and what lives in it, the pool, and the runtime options.

#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

#include "absl/strings/str_cat.h"
#include "bytecode/values/host_testing.h"
#include "gtest/gtest.h"

namespace hhfuzz {
namespace {

// vec[x, x], `depth` times over: 2^depth leaves in `depth` cells.
Value Doubled(FakeHost& host, int depth) {
  Value value = I(1);
  while (depth-- > 0) value = host.Vec({value, value});
  return value;
}

TEST(HeapTest, FreedMemoryIsReusedAndLeakedMemoryExhaustsTheBudget) {
  Heap heap;
  heap.Reset(/*memory_limit=*/1 << 16);
  for (int i = 0; i < 10000; ++i) {
    const Value small = String::NewUninitialized(heap, 100);
    const Value large = String::NewUninitialized(heap, 5000);
  }
  EXPECT_FALSE(heap.out_of_memory());
  for (int i = 0; i < 10000; ++i) heap.Allocate(Kind::kString, 100);
  EXPECT_TRUE(heap.out_of_memory());
  EXPECT_FALSE(heap.Step());
  heap.Reset(1 << 16);
  EXPECT_TRUE(heap.HasCapacityFor(1 << 16));
  EXPECT_FALSE(heap.HasCapacityFor((1 << 16) + 1));
}

TEST(HeapTest, DeepValuesNeedNoNativeStack) {
  FakeHost host;
  constexpr int64_t kLimit = 1 << 27;
  host.heap().Reset(kLimit);
  Value a = host.Str(std::string(kLimit / 4, 'x'));
  Value b = a;
  for (int i = 0; i < 200000; ++i) {
    a = Array::NewVec(host.heap(), {&a, 1});
    b = Array::NewVec(host.heap(), {&b, 1});
  }
  EXPECT_TRUE(Identical(a, b));
  EXPECT_FALSE(host.heap().HasCapacityFor(kLimit * 3 / 4));
  a = b = Value();
  EXPECT_TRUE(host.heap().HasCapacityFor(kLimit * 3 / 4));
}

TEST(StringTest, AppendingPreservesCopiesAndRecomputesTheHash) {
  FakeHost host;
  Value text = host.Str("ab");
  const Value copy = text;
  for (int i = 0; i < 10; ++i) {
    EXPECT_EQ(text.as_string().hash(), HashText(text.as_string().view()));
    String::Append(host.heap(), text, text.as_string().view());
  }
  EXPECT_EQ(text.as_string().size(), 2048);
  EXPECT_EQ(text.as_string().view().substr(2044), "abab");
  EXPECT_EQ(Show(copy), "\"ab\"");
  EXPECT_EQ(HashText("HH\\Vector_Iterator"), HashText("hh\\vECTOR_iTERATOR"));
}

TEST(ArrayTest, DictAgreesWithAListOfPairs) {
  FakeHost host;
  std::mt19937 random(1);
  for (const uint32_t key_count : {4, 12, 200}) {
    Value dict = host.Dict({});
    std::vector<std::pair<Value, Value>> model;
    for (int step = 0; step < 3000; ++step) {
      const auto number = static_cast<int64_t>(random() % key_count);
      const Value key = number % 2 == 0 ? I(number) : host.Str(absl::StrCat("k", number));
      const auto entry =
          std::ranges::find_if(model, [&](const auto& pair) { return Identical(pair.first, key); });
      ASSERT_EQ(dict.as_array().Find(key) != nullptr, entry != model.end());
      const Value copy = step % 50 == 0 ? dict : Value();
      const std::string before = Show(copy);
      if (random() % 4 < (step / 500 % 2 == 0 ? 1U : 3U)) {
        Array::Remove(host.heap(), dict, key);
        if (entry != model.end()) model.erase(entry);
      } else {
        Array::Set(host.heap(), dict, key, I(step));
        if (entry != model.end()) {
          entry->second = I(step);
        } else {
          model.emplace_back(key, I(step));
        }
      }
      ASSERT_EQ(Show(copy), before);
      const Array& array = dict.as_array();
      ASSERT_EQ(array.size(), model.size());
      uint32_t at = array.first();
      for (const auto& [model_key, element] : model) {
        ASSERT_TRUE(Identical(array.key_at(at), model_key) &&
                    Identical(array.value_at(at), element));
        at = array.next(at);
      }
      ASSERT_EQ(at, array.end());
    }
  }
}

TEST(IdenticalTest, DistinguishesEveryObservableDifference) {
  FakeHost host;
  EXPECT_TRUE(Identical(Value::Double(NAN), Value::Double(-NAN)));
  EXPECT_FALSE(Identical(host.Vec({Value::Double(0.0)}), host.Vec({Value::Double(-0.0)})));
  EXPECT_FALSE(Identical(host.Keyset({I(1), I(2)}), host.Keyset({I(2), I(1)})));
  EXPECT_FALSE(Identical(host.Str("C"), host.LazyClass("C")));
  Value emptied = host.Dict({{I(5), I(1)}});
  Array::Remove(host.heap(), emptied, I(5));
  EXPECT_FALSE(Identical(emptied, host.Dict({})));
  EXPECT_FALSE(IsLiteral(emptied));
  EXPECT_TRUE(Identical(Doubled(host, 100), Doubled(host, 100)));
}

TEST(PoolTest, InternsOnceOverItsBase) {
  FakeHost host;
  Pool base;
  const StringId name = base.Intern("name");
  const ArrayId inner = base.InternArray(host.Vec({host.Str("name")}));
  Pool pool(&base);
  for (int round = 0; round < 2; ++round, pool.Reset()) {
    EXPECT_EQ(pool.Intern(""), StringId::kEmpty);
    EXPECT_EQ(pool.Intern("name"), name);
    EXPECT_EQ(pool.Find("NAME"), StringId::kNone);
    for (int i = 0; i < 2000; ++i)
      pool.Intern(absl::StrCat("NAME", i % 1000 == 0 ? "" : "x", i % 1000));
    EXPECT_EQ(pool.string_count(), base.string_count() + 1000);
    const auto outer = [&] { return host.Dict({{host.Str("k"), host.Vec({host.Str("name")})}}); };
    const ArrayId id = pool.InternArray(outer());
    EXPECT_EQ(pool.InternArray(outer()), id);
    EXPECT_EQ(pool.InternArray(Value::Of(pool.array(id))), id);
    EXPECT_EQ(&pool.array(id).Find("k")->as_array(), &base.array(inner));
    EXPECT_FALSE(pool.MakeStatic(outer()).is_counted());
    EXPECT_NE(pool.InternArray(host.Vec({host.LazyClass("name")})), inner);
  }
}

TEST(PoolTest, LiteralsAreBounded) {
  FakeHost host;
  EXPECT_TRUE(IsLiteral(Doubled(host, 10)));
  EXPECT_FALSE(IsLiteral(Doubled(host, 100)));
  EXPECT_FALSE(IsLiteral(host.Vec({host.NewObject("C")})));
}

TEST(RuntimeOptionsTest, PrintsWhatWasSet) {
  RuntimeOptions options;
  for (const char* setting : {"Eval.CoeffectEnforcementLevels.rx=1", "Eval.EmitClassPointers=2",
                              "Eval.CoeffectEnforcementLevels.pure=2", "Eval.CheckPropTypeHints=3",
                              "Eval.EnforceGenericsUB=1", "Eval.LogKnownMethodsAsDynamicCalls=0"}) {
    EXPECT_TRUE(options.Set(setting).ok()) << setting;
  }
  EXPECT_EQ(options.GetSettings({}),
            (std::vector<std::string>{
                "Eval.CheckPropTypeHints=3", "Eval.LogKnownMethodsAsDynamicCalls=false",
                "Eval.CoeffectEnforcementLevels.pure=2", "Eval.CoeffectEnforcementLevels.rx=1"}));
  EXPECT_EQ(options.Set("Eval.Nope=1").message(), "unknown runtime option 'Eval.Nope'");
  EXPECT_FALSE(options.Set("Eval.EnforceModules=high").ok());
  EXPECT_FALSE(options.Set("Eval.EmitClassPointers=0").ok());
}

}  // namespace
}  // namespace hhfuzz
