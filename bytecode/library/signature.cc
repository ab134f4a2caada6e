#include "bytecode/library/signature.h"

#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "bytecode/ir/semantics.h"

namespace hhfuzz {
namespace {

constexpr auto kModifiers = std::to_array<std::pair<absl::string_view, Attr>>({
    {"static ", Attr::kStatic},
    {"private ", Attr::kPrivate},
    {"protected ", Attr::kProtected},
    {"final ", Attr::kFinal},
    {"abstract ", Attr::kAbstract},
    {"readonly ", Attr::kReadonlyThis},
});

// The types that the compiler puts in the namespace HH. It enforces none of the first three.
constexpr auto kHackTypes = std::to_array<absl::string_view>(
    {"mixed",    "void",     "dynamic",  "int",       "string",      "bool",
     "float",    "num",      "vec",      "dict",      "keyset",      "varray",
     "darray",   "arraykey", "this",     "nonnull",   "null",        "noreturn",
     "resource", "nothing",  "AnyArray", "classname", "vec_or_dict", "varray_or_darray"});
constexpr int kUnenforcedTypes = 3;

bool IsNameChar(char c) { return absl::ascii_isalnum(c) || c == '_' || c == '\\'; }

class SignatureParser {
 public:
  SignatureParser(absl::string_view text, Pool& pool) : text_(text), rest_(text), pool_(pool) {}

  absl::StatusOr<NativeSignature> Parse() && {
    ParseVersions();
    ParseModifiers();
    ParseName();
    Expect("(");
    ParseList(")", [this] { ParseParam(); });
    if (Accept("[")) ParseCoeffects();
    func().return_hint.user_name = StringId::kEmpty;
    if (Accept(":")) {
      func().attrs.set(Attr::kReadonlyReturn, Accept("readonly "));
      func().return_hint = ParseHint({HintFlag::kExtendedHint});
    }
    if (!rest_.empty()) Fail("the end");
    if (!status_.ok()) return status_;
    return std::move(signature_);
  }

 private:
  Func& func() { return signature_.func; }

  void Fail(absl::string_view expected) {
    status_.Update(absl::InvalidArgumentError(
        absl::StrCat("expected ", expected, " at \"", rest_, "\" in \"", text_, "\"")));
  }
  void SkipSpaces() {
    while (!rest_.empty() && rest_.front() == ' ') rest_.remove_prefix(1);
  }
  bool NextTokenIs(absl::string_view token) {
    SkipSpaces();
    return absl::StartsWith(rest_, token);
  }
  bool Accept(absl::string_view token) {
    SkipSpaces();
    return absl::ConsumePrefix(&rest_, token);
  }
  void Expect(absl::string_view token) {
    if (!Accept(token)) Fail(token);
  }
  absl::string_view Take(size_t size) {
    const absl::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(taken.size());
    return taken;
  }
  absl::string_view Name() {
    SkipSpaces();
    return Take(std::ranges::find_if_not(rest_, IsNameChar) - rest_.begin());
  }
  template <typename ParseItem>
  void ParseList(absl::string_view close, ParseItem parse_item) {
    if (Accept(close)) return;
    do {
      parse_item();
    } while (Accept(","));
    Expect(close);
  }

  void ParseVersions() {
    if (rest_.empty() || (rest_.front() != '.' && !absl::ascii_isdigit(rest_.front()))) return;
    if (const auto versions = ParseVersionRange(Take(rest_.find(' ')))) {
      signature_.versions = *versions;
    } else {
      Fail("a range of versions");
    }
  }

  void ParseModifiers() {
    for (bool found = true; found;) {
      found = Accept("hack ");
      signature_.is_hack |= found;
      for (const auto& [word, attr] : kModifiers) {
        if (!Accept(word)) continue;
        func().attrs.set(attr);
        found = true;
      }
    }
  }

  void ParseName() {
    absl::string_view name = Name();
    if (Accept("{")) {
      ParseList("}", [&] { signature_.classes.push_back(absl::StrCat(name, Name())); });
    } else if (NextTokenIs("::")) {
      signature_.classes.emplace_back(name);
    }
    if (!signature_.classes.empty()) {
      Expect("::");
      name = Name();
      func().attrs.set(Attr::kPublic, !func().attrs.has_any({Attr::kPrivate, Attr::kProtected}));
    }
    if (name.empty()) Fail("a name");
    func().name = pool_.Intern(name);
  }

  void ParseParam() {
    Param& param = func().params.emplace_back();
    param.is_inout = Accept("inout ");
    param.is_readonly = Accept("readonly ");
    if (!NextTokenIs("$") && !NextTokenIs("...")) param.hint = ParseHint({});
    param.is_variadic = Accept("...");
    // The hint of a variadic parameter is not enforced.
    if (param.is_variadic) param.hint = {};
    Expect("$");
    func().local_names.push_back(pool_.Intern(Name()));
    ++func().local_count;
    if (Accept("=")) {
      SkipSpaces();
      const absl::string_view start = rest_;
      const Value& value = signature_.defaults.emplace_back(pool_.MakeStatic(ParseLiteral()));
      param.default_text = pool_.Intern(start.substr(0, start.size() - rest_.size()));
      if (value.is_null() && param.hint.name != StringId::kNone) {
        param.hint.flags.set(HintFlag::kNullable).set(HintFlag::kDisplayNullable);
      }
    } else if (!signature_.defaults.empty() && !param.is_variadic) {
      Fail("a default");
    }
  }

  TypeHint ParseHint(HintFlags flags) {
    const bool nullable = Accept("?");
    const absl::string_view written = Name();
    if (written.empty()) Fail("a type");
    const auto* known = std::ranges::find(kHackTypes, written);
    const StringId name = known == kHackTypes.end() ? pool_.Intern(written)
                                                    : pool_.Intern(absl::StrCat("HH\\", written));
    SkipTypeArguments();
    if (known - kHackTypes.begin() < kUnenforcedTypes) return {.user_name = name};
    if (!nullable) return {name, name, flags};
    return {pool_.Intern(absl::StrCat("?", pool_.text(name))),
            name,
            {HintFlag::kNullable, HintFlag::kExtendedHint, HintFlag::kDisplayNullable}};
  }

  void SkipTypeArguments() {
    for (int depth = Accept("<") ? 1 : 0; depth > 0 && !rest_.empty(); rest_.remove_prefix(1)) {
      if (rest_.front() == '<') ++depth;
      if (rest_.front() == '>') --depth;
    }
  }

  void ParseCoeffects() {
    ParseList("]", [this] {
      if (!Accept("ctx $")) return func().static_coeffects.push_back(pool_.Intern(Name()));
      const std::vector<StringId>& names = func().local_names;
      const auto param = std::ranges::find(names, pool_.Intern(Name()));
      if (param == names.end()) Fail("a parameter");
      func().coeffect_rules.push_back({.kind = CoeffectRule::Kind::kFunParam,
                                       .index = static_cast<uint32_t>(param - names.begin())});
    });
    if (!func().coeffect_rules.empty()) {
      func().local_names.push_back(pool_.Intern("0Coeffects"));
      ++func().local_count;
    } else if (func().static_coeffects.empty()) {
      func().static_coeffects.push_back(pool_.Intern("pure"));
    }
  }

  Value ParseLiteral() {
    if (Accept("null")) return Value::Null();
    if (Accept("true")) return Value::Bool(true);
    if (Accept("false")) return Value::Bool(false);
    if (Accept("vec[]")) return EmptyArray(Kind::kVec);
    if (Accept("dict[]")) return EmptyArray(Kind::kDict);
    if (Accept("keyset[]")) return EmptyArray(Kind::kKeyset);
    if (NextTokenIs("'") || NextTokenIs("\"")) return ParseText();
    const absl::string_view number = Take(rest_.find_first_of(",)"));
    if (int64_t integer = 0; absl::SimpleAtoi(number, &integer)) return Value::Int(integer);
    if (double real = 0; absl::SimpleAtod(number, &real)) return Value::Double(real);
    Fail("a literal");
    return Value::Null();
  }

  Value EmptyArray(Kind kind) {
    Heap heap;
    return pool_.MakeStatic(Array::New(heap, kind));
  }

  Value ParseText() {
    const absl::string_view quote = Take(1);
    std::string text(Take(rest_.find(quote)));
    if (quote == "\"" && !absl::CUnescape(std::string(text), &text)) Fail("valid escapes");
    Expect(quote);
    return Value::Of(pool_.string(pool_.Intern(text)));
  }

  absl::string_view text_;
  absl::string_view rest_;
  Pool& pool_;
  NativeSignature signature_;
  absl::Status status_;
};

}  // namespace

std::optional<VersionRange> ParseVersionRange(absl::string_view text) {
  const size_t dots = text.find("..");
  if (dots == absl::string_view::npos) return std::nullopt;
  const auto parse_bound = [](absl::string_view name, HhvmVersion& bound) {
    const Semantics* semantics = FindSemantics(name);
    if (semantics != nullptr) bound = semantics->version;
    return semantics != nullptr || name.empty();
  };
  VersionRange range = kAllVersions;
  if (!parse_bound(text.substr(0, dots), range.first) ||
      !parse_bound(text.substr(dots + 2), range.last)) {
    return std::nullopt;
  }
  return range;
}

absl::StatusOr<NativeSignature> ParseSignature(absl::string_view text, Pool& pool) {
  return SignatureParser(text, pool).Parse();
}

}  // namespace hhfuzz
