#include "bytecode/dialects/old/body_reader.h"

#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "bytecode/dialects/dialect.h"
#include "bytecode/ir/program_limits.h"

namespace hhfuzz::text::old {
namespace {

std::string DescribeUnknownOpcode(Dialect dialect, absl::string_view name) {
  const Dialect other = dialect == Dialect::k2014 ? Dialect::k2017 : Dialect::k2014;
  return absl::StrCat("unknown opcode ", QuoteToken(name), " in ", NameOf(dialect), " text",
                      FindOpcode(other, name) != nullptr
                          ? absl::StrCat("; --from ", NameOf(other), " has it")
                          : "");
}

}  // namespace

void OldBodyReader::Start(Func& func, FuncSource& source) {
  func_ = &func;
  body_ = &bodies_[source.offset];
  line_ = -1;
  region_ = kNone;
  locals_.clear();
  labels_.clear();
  label_offsets_.clear();
  blocks_.clear();
  open_calls_.clear();
}

void OldBodyReader::DeclareLocal() {
  if (in_.Peek() == '&')
    return in_.Fail(FormatUnsupportedFeature("the parameter", "PHP references"));
  constexpr absl::string_view kWhat = "a local's name, such as $x";
  absl::string_view name = in_.NameText(Chars::kWord, kWhat);
  if (!absl::ConsumePrefix(&name, "$")) return in_.FailExpecting(kWhat);
  const size_t before = func_->local_names.size();
  if (LocalNamed(name) < before) in_.Fail("the local is declared twice");
}

uint32_t OldBodyReader::NewLabel() {
  body_->label_indexes.push_back(kNone);
  label_offsets_.push_back(in_.token_offset());
  return static_cast<uint32_t>(label_offsets_.size() - 1);
}

uint32_t OldBodyReader::ReadLabel() {
  const auto [entry, is_new] = labels_.try_emplace(in_.Word("a label"));
  if (is_new) entry->second = NewLabel();
  return entry->second;
}

void OldBodyReader::BindLabel(uint32_t label) {
  if (body_->label_indexes[label] != kNone) in_.Fail("the label is defined twice");
  if (open_member_ != nullptr) in_.Fail("a label stands inside a member operation");
  body_->label_indexes[label] = static_cast<uint32_t>(body_->code.size());
}

void OldBodyReader::ReadBody() {
  in_.Expect('{');
  while (!in_.failed()) {
    if (in_.Accept('}')) {
      if (blocks_.empty()) return Finish();
      CloseBlock(/*reads_catch=*/true);
      continue;
    }
    const absl::string_view word = in_.Word("an instruction, a label, a directive or '}'");
    if (word.empty()) break;
    if (word[0] == '.') {
      ReadDirective(word);
    } else if (in_.AcceptAdjacent(':')) {
      const auto [entry, is_new] = labels_.try_emplace(word);
      if (is_new) entry->second = NewLabel();
      BindLabel(entry->second);
    } else {
      ReadInstr(word);
    }
  }
}

void OldBodyReader::Finish() {
  if (open_member_ != nullptr) return in_.Fail("a member operation has no final instruction");
  if (body_->code.empty()) return in_.Fail("the function has no code");
  for (size_t label = 0; label < label_offsets_.size(); ++label) {
    const uint32_t index = body_->label_indexes[label];
    if (index >= body_->code.size()) {
      return in_.FailAt(label_offsets_[label], "the label is not defined before an instruction");
    }
    body_->code[index].is_target = true;
  }
}

void OldBodyReader::ReadDirective(absl::string_view directive) {
  if (directive == ".try") return OpenRegion(Block::Kind::kTry, {.catches = {{"", NewLabel()}}});
  if (directive == ".try_fault") return OpenRegion(Block::Kind::kLabeled, {.funclet = ReadLabel()});
  if (directive == ".try_catch") return ReadCatchList();
  if (directive == ".declvars") {
    while (in_.ContinueUntil(';')) DeclareLocal();
    return;
  }
  if (directive == ".numiters") {
    func_->iterator_count = static_cast<uint32_t>(in_.Integer(0, kMaxOldIterators));
  } else if (directive == ".numclsrefslots") {
    in_.Count();
  } else if (directive == ".srcloc") {
    line_ = in_.SourceSpan();
  } else if (directive == ".doc") {
    func_->doc = in_.pool().Intern(in_.LongString());
  } else if (directive == ".static") {
    in_.Fail(FormatUnsupportedFeature(directive, "static locals"));
  } else if (directive == ".ismemoizewrapper") {
    in_.Fail(FormatUnsupportedFeature(directive, "memo caches in members"));
  } else {
    in_.Fail(absl::StrCat("unknown directive ", QuoteToken(directive), " in a function"));
  }
  in_.Expect(';');
}

void OldBodyReader::ReadCatchList() {
  Region region{};
  if (dialect_ == Dialect::k2017) {
    if (in_.Peek() == '(') return in_.Fail("a catch list is 2014 text; read it with --from 2014");
    region.catches.push_back({"", ReadLabel()});
  }
  while (region.catches.empty() || in_.Peek() == '(') {
    in_.Expect('(');
    std::string class_name(in_.Word("a class name"));
    region.catches.push_back({std::move(class_name), ReadLabel()});
    in_.Expect(')');
  }
  OpenRegion(Block::Kind::kLabeled, std::move(region));
}

// A marker has no braces.
void OldBodyReader::OpenRegion(Block::Kind kind, Region region) {
  if (blocks_.size() == kMaxHandlerDepth) {
    return in_.Fail(absl::StrCat("handlers nest deeper than the limit of ", kMaxHandlerDepth));
  }
  region.offset = in_.token_offset();
  region.parent = region_;
  if (absl::ascii_isdigit(in_.Peek())) in_.Count();  // The iterator that the handler frees.
  in_.Accept('{');
  blocks_.push_back({kind, region_});
  region_ = static_cast<uint32_t>(body_->regions.size());
  body_->regions.push_back(std::move(region));
}

void OldBodyReader::CloseBlock(bool reads_catch) {
  if (blocks_.empty()) return in_.Fail("no region is open");
  Block& block = blocks_.back();
  const uint32_t closed = std::exchange(region_, block.outer_region);
  if (block.kind != Block::Kind::kTry) return blocks_.pop_back();
  if (body_->code.empty() || body_->code.back().opcode->falls_through()) {
    return in_.Fail("the .try block falls through into its .catch block");
  }
  if (reads_catch) {
    if (!in_.AcceptWord(".catch")) return in_.FailExpecting(".catch");
    in_.Expect('{');
  }
  block.kind = Block::Kind::kCatch;
  BindLabel(body_->regions[closed].catches.front().label);
  Append(NewInstr(*FindOpcode(dialect_, "Catch")));
}

Instruction OldBodyReader::NewInstr(const Opcode& opcode) const {
  return {.opcode = &opcode, .offset = in_.token_offset(), .line = line_, .region = region_};
}

void OldBodyReader::ReadInstr(absl::string_view name) {
  const Opcode* opcode = FindOpcode(dialect_, name);
  if (opcode == nullptr) return in_.Fail(DescribeUnknownOpcode(dialect_, name));
  if (opcode->rule == Rule::kRefused) return in_.Fail(FormatUnsupportedFeature(name, opcode->text));
  if (opcode->rule == Rule::kMarker) {
    const bool closes = opcode->text == "}" || opcode->text == ".catch";
    return closes ? CloseBlock(/*reads_catch=*/false) : ReadDirective(opcode->text);
  }
  Instruction instr = NewInstr(*opcode);
  in_.set_within_line(true);
  for (const char letter : opcode->operands) ReadOperand(letter, instr);
  const bool is_whole = opcode->rule < Rule::kMemberBase || ReadMember(instr);
  if (in_.Peek() != '\n' && in_.Peek() != '}' && !in_.AtEnd()) {
    in_.FailExpecting(absl::StrCat("no further operand for ", name));
  }
  in_.set_within_line(false);
  if (is_whole) Append(std::move(instr));
}

// The instructions of a call nest lexically, regardless of control flow.
void OldBodyReader::Append(Instruction instr) {
  if (open_member_ != nullptr && instr.opcode->rule != Rule::kDropped) {
    return in_.FailAt(instr.offset, "the instruction stands inside a member operation");
  }
  if (instr.opcode->starts_call()) {
    instr.call_depth = static_cast<uint32_t>(open_calls_.size());
    open_calls_.push_back(static_cast<uint32_t>(body_->code.size()));
  } else if (instr.opcode->ends_call()) {
    if (open_calls_.empty()) return in_.FailAt(instr.offset, "no FPush has started this call");
    instr.push = open_calls_.back();
    open_calls_.pop_back();
  }
  body_->code.push_back(std::move(instr));
}

}  // namespace hhfuzz::text::old
