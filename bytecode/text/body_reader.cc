#include "bytecode/text/body_reader.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "bytecode/dialects/dialect.h"
#include "bytecode/ir/program_limits.h"

namespace hhfuzz::text {

void BodyReader::Start(Func& func, FuncSource& source) {
  builder_.Start(func);
  builder_.set_line(func.lines.last);
  source_ = &source;
  locals_.clear();
  labels_.clear();
  label_uses_.clear();
  blocks_.clear();
  unnamed_locals_.clear();
  is_second_pass_ = needs_second_pass();
  // In HHVM's assembler, the directive lasts to the end of the unit.
  if (!is_assembler_) allow_aliased_locals_ = false;
}

void BodyReader::DeclareLocal() {
  constexpr absl::string_view kWhat = "a local's name, such as $x";
  absl::string_view name = in_.NameText(Chars::kWord, kWhat);
  if (!absl::ConsumePrefix(&name, "$")) return in_.FailExpecting(kWhat);
  const auto local = static_cast<LocalId>(func().local_names.size());
  const StringId id = in_.pool().Intern(name);
  if (!locals_.try_emplace(in_.pool().text(id), local).second) {
    return in_.Fail(
        absl::StrCat("the local ", QuoteToken(absl::StrCat("$", name)), " is declared twice"));
  }
  func().local_names.push_back(id);
  func().local_count = std::max(func().local_count, local + 1);
}

void BodyReader::ReadDeclaredLocals() {
  while (in_.ContinueUntil(';')) is_second_pass_ ? in_.SkipToken() : DeclareLocal();
}

void BodyReader::PrepareSecondPass() {
  Pool& pool = in_.pool();
  const std::vector<StringId>& declared = func().local_names;
  std::ranges::sort(unnamed_locals_);
  const auto is_unnamed = [this](size_t local) {
    return std::ranges::binary_search(unnamed_locals_, local);
  };
  // HHBBC also removes the name of $0Coeffects, which no instruction needs to mention.
  const std::vector<CoeffectRule>& rules = func().coeffect_rules;
  bool lacks_coeffects = !locals_.contains("0Coeffects") && !rules.empty() &&
                         rules.front().kind != CoeffectRule::Kind::kGeneratorThis;
  if (!lacks_coeffects && (unnamed_locals_.empty() || unnamed_locals_.front() >= declared.size())) {
    return;
  }
  const size_t coeffects_local =
      func().params.size() + (locals_.contains("0ReifiedGenerics") ? 1 : 0);
  for (size_t next = 0; next < declared.size() || lacks_coeffects;) {
    const size_t local = all_local_names_.size();
    if (local == coeffects_local && std::exchange(lacks_coeffects, false)) {
      all_local_names_.push_back(pool.Intern("0Coeffects"));
    } else if (is_unnamed(local)) {
      all_local_names_.push_back(pool.Intern(absl::StrCat("0Unnamed", local)));
    } else {
      all_local_names_.push_back(declared[next++]);
    }
  }
}

void BodyReader::ReadBody() {
  if (is_second_pass_) {
    func().local_names = std::exchange(all_local_names_, {});
    func().local_count = static_cast<uint32_t>(func().local_names.size());
    for (LocalId local = 0; local < func().local_count; ++local) {
      locals_[in_.pool().text(func().local_names[local])] = local;
    }
  }
  in_.Expect('{');
  while (!in_.failed()) {
    if (in_.Accept('}')) {
      if (blocks_.empty()) break;
      CloseBlock();
      continue;
    }
    const absl::string_view word = in_.Word("an instruction, a label, a directive or '}'");
    if (word.empty()) break;
    if (word[0] == '.') {
      ReadDirective(word);
    } else if (in_.AcceptAdjacent(':')) {
      BindLabel(word);
    } else {
      ReadInstr(word);
    }
  }
  CheckLabels();
  if (in_.failed()) return;
  builder_.Finish();
  if (is_assembler_ && !is_second_pass_) PrepareSecondPass();
}

FuncBuilder::Label BodyReader::LabelNamed(absl::string_view name) {
  const auto [entry, is_new] = labels_.try_emplace(name);
  if (is_new) {
    entry->second = builder_.NewLabel();
    label_uses_.push_back({entry->second, name, in_.token_offset()});
  }
  return entry->second;
}

void BodyReader::BindLabel(absl::string_view name) {
  const FuncBuilder::Label label = LabelNamed(name);
  if (builder_.is_placed(label)) {
    in_.Fail(absl::StrCat("the label ", QuoteToken(name), " is defined twice"));
  }
  builder_.Place(label);
}

void BodyReader::CheckLabels() {
  for (const LabelUse& use : label_uses_) {
    if (builder_.is_placed(use.label)) continue;
    return in_.FailAt(use.offset,
                      absl::StrCat("the label ", QuoteToken(use.name), " is not defined"));
  }
}

void BodyReader::ReadDirective(absl::string_view directive) {
  if (directive == ".srcloc") {
    const int32_t line = in_.SourceSpan();
    // In HHVM, code without a position continues the line before it.
    const bool continues =
        line == -1 && !func().code.empty() && (is_assembler_ || !IsOwnDialect(dialect_));
    builder_.set_line(continues ? func().code.back().line() : line);
  } else if (directive == ".try") {
    return OpenRegion({Block::Kind::kTry, builder_.NewLabel()});
  } else if (directive == ".try_catch") {
    return OpenRegion({Block::Kind::kTryCatchLabel, ReadLabel()});
  } else if (directive == ".declvars") {
    return ReadDeclaredLocals();
  } else if (directive == ".numiters") {
    func().iterator_count = static_cast<uint32_t>(in_.Integer(0, kMaxIterators));
  } else if (directive == ".numlocals" && IsOwnDialect(dialect_)) {
    const auto count = static_cast<uint32_t>(in_.Integer(0, kMaxLocals));
    func().local_count = std::max(func().local_count, count);
  } else if (directive == ".doc") {
    func().doc = in_.pool().Intern(in_.LongString());
  } else if (directive == ".ismemoizewrapper") {
    func().flags.set(FuncFlag::kMemoizeWrapper);
  } else if (directive == ".ismemoizewrapperlsb") {
    func().flags.set(FuncFlag::kMemoizeWrapper).set(FuncFlag::kMemoizeWrapperLsb);
  } else if (directive == ".allow_aliased_locals") {
    allow_aliased_locals_ = true;
  } else if (directive == ".coeffects_static") {
    while (in_.ContinueUntil(';')) func().static_coeffects.push_back(in_.Name("a context or ';'"));
    return;
  } else if (const auto* rule = std::ranges::find(kCoeffectRuleNames, directive);
             rule != std::end(kCoeffectRuleNames)) {
    ReadCoeffectRules(static_cast<CoeffectRule::Kind>(rule - std::begin(kCoeffectRuleNames)));
  } else {
    in_.Fail(absl::StrCat("unknown directive ", QuoteToken(directive), " in a function"));
  }
  in_.Expect(';');
}

void BodyReader::ReadCoeffectRules(CoeffectRule::Kind kind) {
  using enum CoeffectRule::Kind;
  const auto more = [this] { return in_.Peek() != ';' && !in_.failed(); };
  const bool names_parameters = kind == kFunParam || kind == kCcParam;
  do {
    CoeffectRule& rule = func().coeffect_rules.emplace_back(CoeffectRule{.kind = kind});
    rule.is_class = kind == kCcReified && in_.AcceptWord("isClass");
    if (names_parameters || kind == kCcReified) rule.index = in_.Count();
    if (kind == kCcParam) rule.path.push_back(in_.Name("a context constant"));
    while ((kind == kCcThis || kind == kCcReified) && more()) {
      rule.path.push_back(in_.Name("a constant or ';'"));
    }
  } while (names_parameters && more());
}

void BodyReader::OpenRegion(Block block) {
  if (blocks_.size() == kMaxHandlerDepth) {
    return in_.Fail(absl::StrCat("handlers nest deeper than the limit of ", kMaxHandlerDepth));
  }
  // HHVM allows an iterator's number here, and makes no use of it.
  if (const char next = in_.Peek(); next >= '0' && next <= '9') in_.Count();
  in_.Expect('{');
  builder_.BeginTry(block.handler);
  blocks_.push_back(block);
}

void BodyReader::CloseBlock() {
  Block& block = blocks_.back();
  if (block.kind != Block::Kind::kCatch) builder_.EndTry();
  if (block.kind != Block::Kind::kTry) return blocks_.pop_back();
  if (func().code.empty() || !func().code.back().info().is(OpInfo::kTerminal)) {
    return in_.Fail("the .try block falls through into its .catch block");
  }
  if (!in_.AcceptWord(".catch")) return in_.FailExpecting(".catch");
  in_.Expect('{');
  builder_.Place(block.handler);
  block.kind = Block::Kind::kCatch;
}

}  // namespace hhfuzz::text
