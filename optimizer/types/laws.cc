#include "optimizer/types/laws.h"

#include <array>
#include <limits>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "bytecode/formats.h"
#include "bytecode/values/conversions.h"
#include "bytecode/values/operators.h"
#include "optimizer/index/index.h"
#include "optimizer/interp/constant_folder.h"
#include "optimizer/types/arrays.h"
#include "optimizer/types/contains.h"

namespace hhfuzz::opt {
namespace {

// The interfaces come first, and each class after its parent.
constexpr char kClasses[] = R"(# hhas-dialect: 2024
.class [interface] I {}
.class [interface] J {}
.class [interface] K implements (J) {}
.class A {}
.class B extends A implements (I) {}
.class C extends A {}
.class D extends B implements (K) {}
.class E implements (I J) {}
.class F extends A implements (J I) {}
.class G {}
.class H extends G implements (K) {}
)";
constexpr absl::string_view kClassNames = "IJKABCDEFGH";
constexpr size_t kInterfaceCount = 3;

// The hierarchy again, as a run sees it: each class's parent and all its interfaces.
constexpr std::pair<char, absl::string_view> kSupertypes[] = {
    {0, ""},      {0, ""},   {0, "J"},    {0, ""}, {'A', "I"}, {'A', ""},
    {'B', "IJK"}, {0, "IJ"}, {'A', "IJ"}, {0, ""}, {'G', "JK"}};

// A value, and a type that holds it.
struct Sample {
  Value value;
  Type type;
};

bool Has(Type type, const Value& value) { return Contains(type, value, nullptr); }

}  // namespace

class LatticeLaws::Impl {
 public:
  Impl() {
    context_.Reset({}, std::numeric_limits<int64_t>::max());
    library_.BuildLibrary(context_, *program_.semantics);
    context_.awaitable = library_.FindClass("HH\\Awaitable");
    index_.Build(context_, program_, library_);
    for (size_t i = 0; i < kClassNames.size(); ++i) {
      const auto [parent, interfaces] = kSupertypes[i];
      for (const char name : interfaces) interfaces_[i].push_back(&refs_[kClassNames.find(name)]);
      refs_[i].name = ClassAt(i).name;
      refs_[i].parent = parent != 0 ? &refs_[kClassNames.find(parent)] : nullptr;
      refs_[i].interfaces = interfaces_[i];
    }
  }

  std::optional<std::string> FindBroken(absl::string_view choices, const FaultSet& faults) {
    choices_ = choices;
    context_.Reset(faults, std::numeric_limits<int64_t>::max());
    pool_ = std::make_unique<Pool>(program_.pool.get());
    host_.Start(program_, *pool_);
    host_.heap().Reset();
    // Types of one kind are the ones whose unions and intersections keep a detail.
    category_ = NextIndex(kCategoryCount);
    try {
      const Sample a = NextSample();
      const Sample b = NextSample();
      const char* law = BrokenLaw(a, b);
      if (law == nullptr) return std::nullopt;
      return absl::StrCat(law, ": ", ToString(a.type), "  and  ", ToString(b.type));
    } catch (const FailedCheck& failure) {
      return absl::StrCat(failure.name, ": a check failed");
    }
  }

 private:
  enum ValueCategory : uint8_t {
    kScalars,
    kVecs,
    kDicts,
    kKeysets,
    kObjects,
    kClassValues,
    kCategoryCount
  };

  const ClassInfo& ClassAt(size_t i) const { return *index_.FindClass(kClassNames.substr(i, 1)); }

  size_t NextIndex(size_t limit) {
    if (choices_.empty()) return 0;
    const auto byte = static_cast<uint8_t>(choices_.front());
    choices_.remove_prefix(1);
    return byte % limit;
  }

  Value NextKey() {
    if (NextIndex(2) == 0) return Value::Int(static_cast<int64_t>(NextIndex(2)));
    constexpr absl::string_view kTexts[] = {"", "0", "A"};
    return Value::Of(pool_->string(pool_->Intern(kTexts[NextIndex(3)])));
  }

  Value NextLiteral(size_t category, int depth) {
    constexpr double kReals[] = {0.0, -0.0, 1.5, std::numeric_limits<double>::quiet_NaN()};
    if (category == kScalars || category > kKeysets || depth == 0) {
      const size_t choice = NextIndex(6);
      if (choice == 0) return NextIndex(2) == 0 ? Value::Null() : Value::Bool(NextIndex(2) == 0);
      if (choice == 1) return Value::Double(kReals[NextIndex(4)]);
      return choice == 2 ? Value::LazyClass(*ClassAt(kInterfaceCount + NextIndex(2)).name)
                         : NextKey();
    }
    constexpr Kind kKinds[] = {Kind::kVec, Kind::kDict, Kind::kKeyset};
    Value array = Array::New(host_.heap(), kKinds[category - kVecs]);
    // Give many dicts the same first key, so that their unions have leading fields.
    if (array.is_dict() && NextIndex(2) == 0)
      Array::Set(host_.heap(), array, Value::Int(0), NextKey());
    for (size_t count = NextIndex(3); count > 0; --count) {
      const Value element =
          array.is_keyset() ? NextKey() : NextLiteral(NextIndex(kCategoryCount), depth - 1);
      if (array.is_dict()) {
        Array::Set(host_.heap(), array, NextKey(), element);
      } else {
        Array::Append(host_.heap(), array, element);
      }
    }
    return array;
  }

  Sample NextExact() {
    const size_t category = NextIndex(5) == 4 ? NextIndex(kCategoryCount) : category_;
    if (category < kObjects) {
      const Value value = NextLiteral(category, 2);
      const Value static_value = pool_->MakeStatic(value);
      if (NextIndex(2) == 0) return {static_value, Type::Of(static_value)};
      return {value, Type::Of(static_value).AnyStaticness()};
    }
    const size_t cls = kInterfaceCount + NextIndex(kClassNames.size() - kInterfaceCount);
    const Bits kind = category == kObjects ? kObj : kCls;
    const Value value =
        kind == kObj ? Object::New(host_.heap(), refs_[cls], 1, 0) : Value::Class(refs_[cls]);
    Type type = kind;
    for (int tries = 0; tries < 4; ++tries) {
      const ClassInfo& bound = ClassAt(NextIndex(kClassNames.size()));
      if (ClassAt(cls).IsA(bound))
        type = Intersection(context_, type, Type::SubclassOf(kind, bound));
    }
    return {value, type.has(Detail::kNone) ? Type::Exactly(kind, ClassAt(cls)) : type};
  }

  Sample NextSample() {
    Sample sample = NextExact();
    for (size_t count = NextIndex(3); count > 0; --count) {
      sample.type = Union(context_, sample.type, NextExact().type);
    }
    if (NextIndex(8) == 7) sample.type = sample.type.WithoutDetail();
    return sample;
  }

  const char* BrokenLaw(const Sample& a, const Sample& b) {
    const auto within = [this](Type x, Type y) { return IsSubtype(context_, x, y); };
    if (!Has(a.type, a.value) || !Has(b.type, b.value)) return "a-type-holds-its-value";
    if (!within(a.type, a.type) || !within(a.type, kInitCell)) return "subtyping-is-reflexive";
    if (within(a.type, b.type) && !Has(b.type, a.value)) return "a-subtype-has-no-own-value";
    const Type either = Union(context_, a.type, b.type);
    for (const Type wider : {either, Widen(context_, a.type, b.type)}) {
      if (!Has(wider, a.value) || !Has(wider, b.value)) return "a-union-holds-both-values";
      if (!within(a.type, wider) || !within(b.type, wider)) return "a-union-is-a-supertype";
    }
    if (!within(either, Union(context_, b.type, a.type))) return "union-commutes";
    const Type both = Intersection(context_, a.type, b.type);
    if (!within(both, a.type)) return "an-intersection-is-a-subtype";
    if (Has(b.type, a.value) && !(Has(both, a.value) && CouldBe(context_, a.type, b.type) &&
                                  CouldBe(context_, b.type, a.type))) {
      return "an-intersection-keeps-shared-values";
    }
    if (!Has(ToBool(a.value) ? TruthyPart(a.type) : FalsyPart(context_, a.type), a.value)) {
      return "truth-keeps-its-values";
    }
    const Value same = Compare(host_, Op::kSame, a.value, b.value);
    if (same.is_bool() && same.as_bool() && !Has(PartSameAs(context_, a.type, b.type), a.value)) {
      return "identity-keeps-its-values";
    }
    return a.value.is_array() ? BrokenArrayLaw(a, b) : nullptr;
  }

  const char* BrokenArrayLaw(const Sample& array, const Sample& element) {
    const Value key = NextKey();
    const Type key_type = NextIndex(2) == 0 ? Type::Of(key) : Type::Of(key).WithoutDetail();
    const Value* found = array.value.as_array().Find(key);
    const ElementType known = GetElementType(context_, array.type, key_type);
    if (found != nullptr ? !Has(known.value, *found) : known.always_present) return "read-element";
    Value changed = array.value;
    if (array.value.is_dict() || (array.value.is_vec() && found != nullptr)) {
      Array::Set(host_.heap(), changed, key, element.value);
      if (!Has(WithElement(context_, array.type, key_type, element.type), changed)) {
        return "set-element";
      }
    }
    const Sample added = array.value.is_keyset() ? Sample{key, key_type} : element;
    Array::Append(host_.heap(), changed = array.value, added.value);
    if (!Has(WithAppended(context_, array.type, added.type), changed)) return "append-element";
    if (array.value.is_vec()) return nullptr;
    Array::Remove(host_.heap(), changed = array.value, key);
    return Has(WithoutElement(context_, array.type, key_type), changed) ? nullptr
                                                                        : "remove-element";
  }

  ConstantFolder host_;
  Program program_ = LoadProgram("classes", kClasses).value();
  std::unique_ptr<Pool> pool_;  // Replaced by each call of FindBroken().
  TypeContext context_;
  Index library_;
  Index index_;
  std::array<ClassRef, kClassNames.size()> refs_;
  std::array<std::vector<const ClassRef*>, kClassNames.size()> interfaces_;
  absl::string_view choices_;
  size_t category_ = kScalars;
};

LatticeLaws::LatticeLaws() : impl_(std::make_unique<Impl>()) {}
LatticeLaws::~LatticeLaws() = default;

std::optional<std::string> LatticeLaws::FindBroken(absl::string_view choices,
                                                   const FaultSet& faults) {
  return impl_->FindBroken(choices, faults);
}

}  // namespace hhfuzz::opt
