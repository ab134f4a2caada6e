#include "bytecode/text/printing/body_printer.h"

#include <algorithm>
#include <utility>

namespace hhfuzz::text {
namespace {

// The local count that a reader infers without a .numlocals directive.
uint32_t LocalsMentioned(const Func& func) {
  auto count = static_cast<uint32_t>(func.local_names.size());
  for (const Instr& instr : func.code) {
    if (instr.info().has_local()) {
      count = std::max(count, instr.local() + 1);
    }
  }
  return count;
}

// Numbers the targets in the order of the code. The entry for any other instruction is kNoInstr.
// One more entry stands for the end, which only code that fails to verify jumps to.
std::vector<uint32_t> NumberLabels(const Func& func, bool names_handlers) {
  std::vector<uint32_t> labels(func.code.size() + 1, kNoInstr);
  const auto mark = [&labels](InstrIndex target) {
    if (target < labels.size()) labels[target] = 0;
  };
  for (const Instr& instr : func.code) ForEachTarget(func, instr, mark);
  for (const Handler& handler : func.handlers) mark(names_handlers ? handler.target : kNoInstr);
  for (const Param& param : func.params) mark(param.default_entry);
  uint32_t next = 0;
  for (uint32_t& label : labels) {
    if (label != kNoInstr) label = next++;
  }
  return labels;
}

// Whether code for HHVM must name a declared local by its number.
bool AliasesLocals(const Pool& pool, const Func& func) {
  const auto is_quoted = [&](StringId name) { return !IsWordIn4165(pool.text(name)); };
  const auto has_named_range = [&](const Instr& instr) {
    return instr.info().has(Imm::kLocalRange) && instr.local_range().count != 0 &&
           instr.local_range().first < func.local_names.size();
  };
  return std::ranges::any_of(func.local_names, is_quoted) ||
         std::ranges::any_of(func.code, has_named_range);
}

// Whether .try and .catch can express the regions: each is followed by its handler, and only by
// that, and does not fall through into it. HHVM's assembler counts Exit as falling through.
bool HasPairedRegions(const Func& func) {
  std::vector<bool> ends_region(func.code.size());
  for (const Handler& region : func.handlers) {
    if (region.target != region.end || region.end >= func.code.size() || ends_region[region.end]) {
      return false;
    }
    ends_region[region.end] = true;
    const Instr& last = func.code[region.end - 1];
    if (!last.info().is(OpInfo::kTerminal) || last.op() == Op::kExit) return false;
  }
  return true;
}

}  // namespace

BodyPrinter::BodyPrinter(const Func& func, Writer& out, ArrayNumbers& arrays)
    : func_(func),
      out_(out),
      arrays_(arrays),
      labels_(NumberLabels(func, /*names_handlers=*/!out.is_for_hhvm())),
      line_(func.lines.last) {}

void BodyPrinter::Print() {
  out_.OpenBlock();
  PrintDirectives();
  if (!out_.is_for_hhvm()) {
    PrintCode();
  } else if (HasPairedRegions(func_)) {
    PrintCodeWithCatches();
  } else {
    out_.RecordUnsupportedInOwner("a handler that does not directly follow its region");
  }
  out_.CloseBlock();
}

void BodyPrinter::PrintDirectives() {
  out_.Doc(func_.doc);
  if (func_.flags.has(FuncFlag::kMemoizeWrapperLsb)) {
    out_.StartLine(".ismemoizewrapperlsb;\n");
  } else if (func_.flags.has(FuncFlag::kMemoizeWrapper)) {
    out_.StartLine(".ismemoizewrapper;\n");
  }
  if (!func_.static_coeffects.empty()) out_.StartLine(".coeffects_static");
  out_.Names(" ", func_.static_coeffects, ";\n", Writer::NameKind::kWord);
  for (const CoeffectRule& rule : func_.coeffect_rules) PrintCoeffectRule(rule);
  if (func_.iterator_count != 0) out_.StartLine(".numiters ", func_.iterator_count, ";\n");
  if (func_.local_names.size() > func_.params.size()) {
    out_.StartLine(".declvars");
    for (size_t local = func_.params.size(); local < func_.local_names.size(); ++local) {
      out_.Put(" ");
      out_.LocalName(func_.local_names[local]);
    }
    out_.Put(";\n");
  }
  if (out_.is_for_hhvm()) {
    if (AliasesLocals(out_.pool(), func_)) out_.StartLine(".allow_aliased_locals;\n");
  } else if (func_.local_count > LocalsMentioned(func_)) {
    out_.StartLine(".numlocals ", func_.local_count, ";\n");
  }
}

void BodyPrinter::PrintCoeffectRule(const CoeffectRule& rule) {
  using enum CoeffectRule::Kind;
  out_.StartLine(kCoeffectRuleNames[static_cast<size_t>(rule.kind)]);
  if (rule.kind == kCcReified && rule.is_class) out_.Put(" isClass");
  if (rule.kind == kFunParam || rule.kind == kCcParam || rule.kind == kCcReified) {
    out_.Put(" ", rule.index);
  }
  out_.Names(" ", rule.path, "", Writer::NameKind::kWord);
  out_.Put(";\n");
}

void BodyPrinter::PrintCode() {
  std::vector<InstrIndex> open_ends;
  auto handler = func_.handlers.begin();
  for (InstrIndex index = 0;; ++index) {
    const bool at_end = index == func_.code.size();
    for (; !open_ends.empty() && (open_ends.back() <= index || at_end); open_ends.pop_back()) {
      out_.CloseBlock();
    }
    PrintLabel(index);
    if (at_end) return;
    for (; handler != func_.handlers.end() && handler->begin <= index; ++handler) {
      out_.StartLine(".try_catch L", GetLabel(handler->target));
      out_.OpenBlock();
      open_ends.push_back(handler->end);
    }
    PrintCodeLine(func_.code[index]);
  }
}

// Where a .catch block ends has no meaning.
void BodyPrinter::PrintCodeWithCatches() {
  std::vector<InstrIndex> open_ends;
  auto region = func_.handlers.begin();
  bool is_in_catch = false;
  const auto close_catch = [&] {
    if (std::exchange(is_in_catch, false)) out_.CloseBlock();
  };
  for (InstrIndex index = 0; index < func_.code.size(); ++index) {
    if (!open_ends.empty() && open_ends.back() == index) {
      open_ends.pop_back();
      out_.StartOutdentedLine("} .catch {\n");
      is_in_catch = true;
    }
    for (; region != func_.handlers.end() && region->begin == index; ++region) {
      close_catch();
      out_.StartLine(".try");
      out_.OpenBlock();
      open_ends.push_back(region->end);
    }
    PrintLabel(index);
    PrintCodeLine(func_.code[index]);
    if (func_.code[index].info().is(OpInfo::kTerminal)) close_catch();
  }
}

void BodyPrinter::PrintLabel(InstrIndex index) {
  if (labels_[index] != kNoInstr) out_.StartOutdentedLine("L", labels_[index], ":\n");
}

void BodyPrinter::PrintCodeLine(const Instr& instr) {
  if (instr.line() != line_) {
    line_ = instr.line();
    out_.StartLine(".srcloc ", line_, ":1,", line_, ":1;\n");
  }
  out_.StartLine();
  out_.Instruction(func_, instr, labels_, &arrays_);
  out_.Put("\n");
}

}  // namespace hhfuzz::text
