// Lays out a body, with its regions as 2024 handlers.
//
// A catch region's handler saves the exception for Catch, and tests the classes of its list. A
// fault funclet runs under the handlers around the region that it protects, so it is copied for
// each set of enclosing handlers. Its handler saves the exception for Unwind to throw again, and an
// exception that leaves the funclet is first chained to the saved one.

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "absl/strings/escaping.h"
#include "bytecode/dialects/old/lowering.h"

namespace hhfuzz::text::old {
namespace {

// The maximum factor by which funclet copies may lengthen a body.
constexpr size_t kMaxGrowth = 32;
// Only an instruction with an impossible stack cell count lowers to more text than this.
constexpr size_t kMaxBytesPerInstr = 4 << 10;
constexpr size_t kSpareBytes = 64 << 10;

// The function's main code, which is copy 0, or one copy of a funclet.
struct Copy {
  uint32_t outer_copy = 0;
  uint32_t outer_region = kNone;
  std::set<uint32_t> instrs;
};

// A region within one copy.
using Site = std::pair<uint32_t, uint32_t>;

class BodyLowering {
 public:
  BodyLowering(const UnitFacts& facts, const Body& body, Func& func)
      : facts_(facts),
        body_(body),
        func_(func),
        out_(func.local_count),
        instrs_(facts, body, func, out_) {}

  std::optional<ReadError> Run(FuncSource& source) {
    if (auto error = FindReachableCode()) return error;
    out_.SetOrigin(source.offset, -1);
    WriteHead();
    if (func_.is_variadic()) {
      const auto has_default = [](const Param& param) { return param.default_entry != kNoInstr; };
      if (std::ranges::any_of(func_.params, has_default)) {
        return ReadError{source.offset, FormatUnsupportedFeature("the function",
                                                                 "variadic arrays after defaults")};
      }
      out_.Add("PushL _%0; CastDict; False; ArrayMarkLegacy; PopL _%0",
               {absl::StrCat(func_.params.size() - 1)});
    }
    for (uint32_t copy = 0; copy < copies_.size(); ++copy) WriteCopy(copy);
    for (const auto& [site, funclet] : sites_) WriteHandler(site.first, site.second, funclet);
    out_.SetHandler("");
    out_.AddLine("}");
    return instrs_.error() ? instrs_.error() : ReadBack(source);
  }

 private:
  void Reach(uint32_t copy, uint32_t index) {
    if (copies_[copy].instrs.insert(index).second) pending_.emplace_back(copy, index);
  }
  void ReachLabel(uint32_t copy, uint32_t label) { Reach(copy, body_.label_indexes[label]); }

  void ReachHandlers(uint32_t copy, uint32_t region) {
    for (; region != kNone && !sites_.contains({copy, region});
         region = body_.regions[region].parent) {
      const Region& entry = body_.regions[region];
      uint32_t& funclet = sites_[{copy, region}];
      for (const Region::Catch& next : entry.catches) ReachLabel(copy, next.label);
      if (entry.funclet == kNone) continue;
      const auto [found, is_new] =
          funclets_.try_emplace({copy, entry.parent, entry.funclet}, copies_.size());
      if (is_new) copies_.push_back({copy, entry.parent, {}});
      funclet = found->second;
      ReachLabel(funclet, entry.funclet);
    }
  }

  std::optional<ReadError> FindReachableCode() {
    Reach(0, 0);
    for (const Param& param : func_.params) {
      if (param.default_entry != kNoInstr) ReachLabel(0, param.default_entry);
    }
    for (size_t done = 0; done < pending_.size(); ++done) {
      const auto [copy, index] = pending_[done];
      const Instruction& instr = body_.code[index];
      if (done > kMaxGrowth * body_.code.size()) {
        return ReadError{instr.offset,
                         absl::StrCat("copying the fault funclets would make the ",
                                      "function over ", kMaxGrowth, " times as long")};
      }
      if (instr.opcode->rule == Rule::kUnwind) continue;
      ReachHandlers(copy, instr.region);
      for (const uint32_t label : instr.labels) ReachLabel(copy, label);
      if (!instr.opcode->falls_through()) continue;
      if (index + 1 == body_.code.size()) {
        return ReadError{instr.offset, "control falls off the end of the function"};
      }
      Reach(copy, index + 1);
    }
    return std::nullopt;
  }

  static std::string LabelAt(uint32_t copy, uint32_t index) {
    return absl::StrCat("L", copy, "_", index);
  }
  std::string FormatLabel(uint32_t copy, uint32_t label) const {
    return LabelAt(copy, body_.label_indexes[label]);
  }
  static std::string FormatHandlerLabel(uint32_t copy, uint32_t region) {
    if (region != kNone) return absl::StrCat("H", copy, "_", region);
    return copy == 0 ? "" : absl::StrCat("Chain", copy);
  }
  std::string HandlerAround(uint32_t copy) const {
    return FormatHandlerLabel(copies_[copy].outer_copy, copies_[copy].outer_region);
  }

  // ReadBack() takes the locals and the default entries before the body.
  void WriteHead() {
    for (const StringId name : func_.local_names) {
      out_.AddLine(absl::StrCat("\"$", absl::CEscape(facts_.pool.text(name)), "\""));
    }
    for (const Param& param : func_.params) {
      if (param.default_entry != kNoInstr) out_.AddLine(FormatLabel(0, param.default_entry));
    }
    out_.AddLine("{ .allow_aliased_locals; .srcloc -1:1,-1:1;");
  }

  void WriteCopy(uint32_t copy) {
    if (!body_.regions.empty()) out_.Bind('e', out_.Local(Temporary::kCaught, copy));
    if (copy != 0) out_.Bind('u', out_.Local(Temporary::kUnwinding, copy));
    for (const uint32_t index : copies_[copy].instrs) {
      const Instruction& instr = body_.code[index];
      const bool unwinds = instr.opcode->rule == Rule::kUnwind;
      out_.SetOrigin(instr.offset, instr.line);
      out_.SetHandler(unwinds ? HandlerAround(copy) : FormatHandlerLabel(copy, instr.region));
      if (instr.is_target) out_.AddLine(LabelAt(copy, index) + ":");
      std::vector<std::string> labels;
      labels.reserve(instr.labels.size());
      for (const uint32_t label : instr.labels) labels.push_back(FormatLabel(copy, label));
      instrs_.Lower(index, labels);
      if (out_.text().size() > kSpareBytes + kMaxBytesPerInstr * pending_.size()) {
        instrs_.Fail("the instruction takes more cells than the stack can hold");
      }
      if (instrs_.error()) return;
    }
    if (copy == 0) return;
    out_.SetHandler(HandlerAround(copy));
    out_.Add("%0:; CGetQuietL %u; ChainFaults; Throw", {FormatHandlerLabel(copy, kNone)});
  }

  void WriteHandler(uint32_t copy, uint32_t region, uint32_t funclet) {
    const Region& entry = body_.regions[region];
    out_.SetOrigin(entry.offset, -1);
    out_.SetHandler(FormatHandlerLabel(copy, entry.parent));
    out_.AddLine(FormatHandlerLabel(copy, region) + ":");
    if (entry.funclet != kNone) {
      return out_.Add("PopL %0; Jmp %1", {out_.Local(Temporary::kUnwinding, funclet),
                                          FormatLabel(funclet, entry.funclet)});
    }
    out_.Bind('e', out_.Local(Temporary::kCaught, copy));
    out_.Add("PopL %e");
    for (const Region::Catch& next : entry.catches) {
      if (next.class_name.empty()) return out_.Add("Jmp %0", {FormatLabel(copy, next.label)});
      out_.Add("CGetL %e; InstanceOfD %0; JmpNZ %1",
               {instrs_.ClassName(next.class_name, entry.offset), FormatLabel(copy, next.label)});
    }
    out_.Add("CGetL %e; Throw");
  }

  std::optional<ReadError> ReadBack(FuncSource& source) {
    Scanner in(out_.text(), facts_.pool);
    Heap scratch;
    BodyReader reader(in, {Dialect::k2024}, facts_.arrays, scratch);
    reader.Start(func_, source);
    for (size_t names = std::exchange(func_.local_names, {}).size(); names > 0; --names) {
      reader.DeclareLocal();
    }
    for (Param& param : func_.params) {
      if (param.default_entry != kNoInstr) param.default_entry = reader.ReadLabel();
    }
    reader.ReadBody();
    if (in.failed()) return ReadError{out_.GetOriginOffset(in.error()->offset), in.error()->cause};
    std::vector<uint32_t> offsets = FreeIterators(func_);
    for (uint32_t& origin : offsets) origin = out_.GetOriginOffset(source.instrs[origin]);
    source.instrs = std::move(offsets);
    return std::nullopt;
  }

  const UnitFacts& facts_;
  const Body& body_;
  Func& func_;
  CodeText out_;
  InstrLowering instrs_;
  std::vector<Copy> copies_{1};
  // The worklist of (copy, instruction index) pairs.
  std::vector<std::pair<uint32_t, uint32_t>> pending_;
  std::map<Site, uint32_t> sites_;  // Maps a site to its copy of the funclet, if any.
  // Keyed by the enclosing copy, the enclosing region and the funclet's label.
  std::map<std::tuple<uint32_t, uint32_t, uint32_t>, uint32_t> funclets_;
};

}  // namespace

std::optional<ReadError> LowerBody(const UnitFacts& facts, const Body& body, Func& func,
                                   FuncSource& source) {
  return BodyLowering(facts, body, func).Run(source);
}

}  // namespace hhfuzz::text::old
