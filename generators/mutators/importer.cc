// binary::Layout visits every field of a unit. Running it with a TokenEncoder and then with a
// TokenDecoder copies declarations between pools, and visits every name that they use.

#include "generators/mutators/importer.h"

#include <bit>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "bytecode/binary/layout.h"
#include "bytecode/ir/semantics.h"

namespace hhfuzz::mutate {
namespace {

struct TokenBuffer {
  std::vector<uint64_t> numbers;
  std::vector<Value> values;
};

// Encodes units of the donor into a TokenBuffer with IDs of the recipient's pool, and collects the
// declarations that they reference.
class TokenEncoder {
 public:
  static constexpr bool kDecodes = false;

  TokenEncoder(MutationContext& context, TokenBuffer& tokens)
      : context_(context),
        donor_pool_(*context.donor->pool),
        tokens_(tokens),
        suffix_(context.pool().text(context.MakeUniqueName(""))) {
    for (const Unit& unit : context.donor->units) {
      RegisterNames(unit.functions);
      RegisterNames(unit.classes);
      RegisterNames(unit.constants);
      RegisterNames(unit.aliases);
    }
  }

  // Returns the donor's declarations that were first referenced since the last call, or nullopt if
  // there are none.
  std::optional<Unit> TakeRequiredDeclarations() {
    return std::exchange(has_required_, false) ? std::optional(std::exchange(required_, {}))
                                               : std::nullopt;
  }

  static bool failed() { return false; }
  static void Start(binary::Part /*part*/) {}
  uint64_t Number(uint64_t number, uint64_t /*max*/) {
    return tokens_.numbers.emplace_back(number);
  }
  double Real(double real) {
    tokens_.numbers.push_back(std::bit_cast<uint64_t>(real));
    return real;
  }
  StringId Text(StringId text) {
    tokens_.numbers.push_back(static_cast<uint32_t>(TranslateName(text)));
    return text;
  }
  ArrayId PooledArray(ArrayId array, bool /*is_optional*/) {
    if (array == kNoArray) return static_cast<ArrayId>(Number(static_cast<uint32_t>(array), 0));
    const Value translated = TranslateValue(Value::Of(donor_pool_.array(array)));
    tokens_.numbers.push_back(static_cast<uint32_t>(context_.pool().InternArray(translated)));
    return array;
  }
  Value Literal(const Value& value) {
    tokens_.values.push_back(TranslateValue(value));
    return value;
  }

 private:
  struct Name {
    StringId id;
    bool is_required = false;
  };

  template <typename List>
  void RegisterNames(const List& list) {
    for (const auto& declaration : list) names_.push_back({declaration.name});
  }
  template <typename List>
  static void CopyNamed(const List& from, StringId name, List& to) {
    for (const auto& declaration : from) {
      if (declaration.name == name) to.push_back(declaration);
    }
  }

  void RequireDeclaration(StringId name) {
    has_required_ = true;
    const size_t constants = required_.constants.size();
    for (const Unit& unit : context_.donor->units) {
      CopyNamed(unit.functions, name, required_.functions);
      CopyNamed(unit.classes, name, required_.classes);
      CopyNamed(unit.constants, name, required_.constants);
      CopyNamed(unit.aliases, name, required_.aliases);
    }
    // A constant refers to its initializer only by the naming convention 86cinit_NAME.
    if (required_.constants.size() != constants) {
      TranslateName(donor_pool_.Find(absl::StrCat("86cinit_", donor_pool_.text(name))));
    }
  }

  StringId TranslateName(StringId text) {
    if (text <= StringId::kEmpty) return text;
    for (Name& name : names_) {
      if (name.id != text) continue;
      if (!std::exchange(name.is_required, true)) RequireDeclaration(text);
      return context_.pool().Intern(absl::StrCat(donor_pool_.text(text), suffix_));
    }
    return context_.pool().Intern(donor_pool_.text(text));
  }

  // The recursion depth is bounded by the nesting limit of literals.
  Value TranslateValue(const Value& value) {
    if (value.is_string() || value.is_lazy_class()) {
      const String& text =
          context_.pool().string(TranslateName(donor_pool_.Find(value.as_string().view())));
      return value.is_string() ? Value::Of(text) : Value::LazyClass(text);
    }
    if (!value.is_array()) return context_.pool().MakeStatic(value);
    const Array& array = value.as_array();
    Value copy = Array::New(context_.scratch_heap, array.kind, array.size());
    Array::SetLegacyMark(context_.scratch_heap, copy, array.has_legacy_mark());
    for (uint32_t position = array.first(); position != array.end();
         position = array.next(position)) {
      Value element = TranslateValue(array.value_at(position));
      if (copy.is_dict()) {
        Array::Set(context_.scratch_heap, copy, array.key_at(position), std::move(element));
      } else {
        Array::Append(context_.scratch_heap, copy, std::move(element));
      }
    }
    return context_.pool().MakeStatic(copy);
  }

  MutationContext& context_;
  const Pool& donor_pool_;
  TokenBuffer& tokens_;
  absl::string_view suffix_;
  std::vector<Name> names_;
  Unit required_;
  bool has_required_ = false;
};

class TokenDecoder {
 public:
  static constexpr bool kDecodes = true;

  explicit TokenDecoder(const TokenBuffer& tokens) : tokens_(tokens) {}

  static bool failed() { return false; }
  static void Start(binary::Part /*part*/) {}
  uint64_t Number(uint64_t /*number*/, uint64_t /*max*/) { return ReadNumber(); }
  double Real(double /*real*/) { return std::bit_cast<double>(ReadNumber()); }
  StringId Text(StringId /*text*/) { return static_cast<StringId>(ReadNumber()); }
  ArrayId PooledArray(ArrayId /*array*/, bool /*is_optional*/) {
    return static_cast<ArrayId>(ReadNumber());
  }
  Value Literal(const Value& /*value*/) { return tokens_.values[values_read_++]; }

 private:
  uint64_t ReadNumber() { return tokens_.numbers[numbers_read_++]; }

  const TokenBuffer& tokens_;
  size_t numbers_read_ = 0;
  size_t values_read_ = 0;
};

// A donor that was not generated may have opcodes that its own instruction set lacks.
bool HasOnlyOpcodesOf(HhvmVersion instruction_set, const Program& batch) {
  bool has_only = true;
  ForEachFunc(batch, [&](const Unit&, const Class*, const Func& func) {
    for (const Instr& instr : func.code) has_only &= gen::HasOpcode(instruction_set, instr.op());
  });
  return has_only;
}

}  // namespace

bool ImportSnippet(MutationContext& context) {
  TokenBuffer tokens;
  TokenEncoder encoder(context, tokens);
  TokenDecoder decoder(tokens);
  Program batch = {.units = std::vector<Unit>(1)};
  const auto translate = [&] {
    binary::Layout(encoder, binary::kVersion).Units(batch.units);
    std::vector<Unit> units;
    binary::Layout(decoder, binary::kVersion).Units(units);
    return std::move(units.front());
  };
  batch.units.front().functions.push_back(std::move(context.snippet.body()));
  const HhvmVersion instruction_set = context.program->semantics->instruction_set;
  if (!HasOnlyOpcodesOf(instruction_set, batch)) return false;
  uint64_t size = CountInstructions(batch);
  context.snippet.body() = std::move(translate().functions.front());
  while (std::optional<Unit> required = encoder.TakeRequiredDeclarations()) {
    batch.units.front() = std::move(*required);
    size += CountInstructions(batch);
    if (size > context.size_budget || !HasOnlyOpcodesOf(instruction_set, batch)) return false;
    MoveDeclarations(translate(), context.added_declarations);
  }
  for (Func& func : context.added_declarations.functions) {
    std::erase_if(func.user_attributes, [&context](const UserAttribute& attribute) {
      return context.pool().text(attribute.name) == "__EntryPoint";
    });
  }
  return true;
}

}  // namespace hhfuzz::mutate
