// Literals, containers, conversions and other instructions that make one value of others.

#include "bytecode/values/conversions.h"
#include "bytecode/values/elements.h"
#include "bytecode/values/operators.h"
#include "evaluator/ops/ops.h"
#include "evaluator/runtime/errors.h"
#include "evaluator/runtime/memo.h"
#include "evaluator/runtime/objects.h"

namespace hhfuzz::eval {
namespace {

absl::Span<Value> TopCells(Machine& m, uint32_t count) { return {m.sp - count, count}; }

absl::string_view GetDirectory(absl::string_view path) {
  const size_t slash = path.rfind('/');
  if (slash == absl::string_view::npos) return ".";
  return path.substr(0, std::max<size_t>(slash, 1));
}

Value NewCredential(Machine& m) {
  const Frame& frame = *m.frame;
  HH_TRY(credential, m.NewObject("FunctionCredential"));
  const absl::Span<Value> slots = credential.as_object().slots();
  if (frame.scope != nullptr) slots[0] = Value::Of(*frame.scope->name);
  slots[1] = Value::Of(*frame.func->name);
  slots[2] = Value::Of(*frame.func->unit->path);
  return credential;
}

}  // namespace

Flow ExecPosition(Machine& m, const Instr& instr) {
  const String& path = *m.frame->func->unit->path;
  switch (instr.op()) {
    case Op::kFile:
      return m.Replace(0, Value::Of(path));
    case Op::kDir:
      return m.Replace(0, Value::Of(m.Intern(GetDirectory(path.view()))));
    case Op::kMethod:
      return m.Replace(0, Value::Of(m.Intern(FrameName(*m.frame))));
    default:
      return m.Replace(0, NewCredential(m));
  }
}

Flow ExecNewArray(Machine& m, const Instr& instr) {
  const uint32_t count = instr.count();
  switch (instr.op()) {
    case Op::kNewDictArray: {
      constexpr uint32_t kLargestHint = 1024;
      Value dict = Array::New(m.heap(), Kind::kDict, std::min(count, kLargestHint));
      return m.Replace(0, count == 0 ? m.MakeStatic(dict) : std::move(dict));
    }
    case Op::kNewVec:
      return m.Replace(count, Array::NewVec(m.heap(), TopCells(m, count)));
    case Op::kNewKeysetArray:
      return m.Replace(count, NewKeysetArray(m, TopCells(m, count)));
    default:
      break;
  }
  const Array& keys = m.pool().array(instr.array());
  Value dict = Array::New(m.heap(), Kind::kDict, keys.size());
  Value* element = m.sp - keys.size();
  for (const Value& key : keys.elements()) Array::Set(m.heap(), dict, key, std::move(*element++));
  return m.Replace(keys.size(), std::move(dict));
}

Flow ExecAddElement(Machine& m, const Instr& instr) {
  Value element = m.Pop();
  if (instr.op() == Op::kAddNewElemC) return AddNewElem(m, m.Top(), std::move(element));
  const Value key = m.Pop();
  return AddElem(m, m.Top(), key, std::move(element));
}

Flow ExecNewCollection(Machine& m, const Instr& instr) {
  if (instr.op() == Op::kNewPair) {
    Value elements = Array::NewVec(m.heap(), TopCells(m, 2));
    return m.Replace(2, m.NewCollection(CollectionType::kPair, std::move(elements)));
  }
  const auto type = instr.subop<CollectionType>();
  if (instr.op() == Op::kColFromArray) return m.Replace(1, ColFromArray(m, type, m.Top()));
  return m.Replace(0, NewEmptyCollection(m, type));
}

Flow ExecLookup(Machine& m, const Instr& instr) {
  if (instr.op() == Op::kAKExists) return PushResult(m, 2, AKExists(m, m.Top(1), m.Top()));
  return m.Replace(3, (instr.op() == Op::kIdx ? Idx : ArrayIdx)(m, m.Top(2), m.Top(1), m.Top()));
}

Flow ExecMarkLegacy(Machine& m, const Instr& instr) {
  return m.Replace(2, MarkLegacy(m, m.Top(1), m.Top(), instr.op() == Op::kArrayMarkLegacy));
}

Flow ExecConcat(Machine& m, const Instr& instr) {
  const bool is_pair = instr.op() == Op::kConcat;
  const uint32_t count = is_pair ? 2 : instr.count();
  HH_DO(is_pair ? Concat(m, m.Top(1), m.Top()) : ConcatN(m, TopCells(m, count)));
  m.Drop(count - 1);
  return Flow::kNext;
}

Flow ExecCast(Machine& m, const Instr& instr) {
  const Value& operand = m.Top();
  switch (instr.op()) {
    case Op::kBitNot:
      return m.Replace(1, BitNot(m, operand));
    case Op::kDblAsBits: {
      const uint64_t bits = operand.is_double() ? CanonicalBits(operand.as_double()) : 0;
      return m.Replace(1, Value::Int(static_cast<int64_t>(bits)));
    }
    case Op::kCastInt: {
      HH_TRY(number, ToInt(m, operand));
      return m.Replace(1, Value::Int(*number));
    }
    case Op::kCastDouble: {
      HH_TRY(number, ToDouble(m, operand));
      return m.Replace(1, Value::Double(*number));
    }
    case Op::kCastString:
      return m.Replace(1, ToString(m, operand));
    case Op::kCastVec:
      return m.Replace(1, ToArray(m, operand, Kind::kVec));
    case Op::kCastDict:
      return m.Replace(1, ToArray(m, operand, Kind::kDict));
    default:
      return m.Replace(1, ToArray(m, operand, Kind::kKeyset));
  }
}

Flow ExecPrint(Machine& m, const Instr& /*instr*/) {
  HH_TRY(text, ToString(m, m.Top()));
  return m.Write(text.as_string().view()) && m.Replace(1, Value::Int(1));
}

Flow ExecSelect(Machine& m, const Instr& /*instr*/) {
  return m.Replace(3, std::move(m.Top(ToBool(m.Top()) ? 1 : 2)));
}

Flow ExecFlavour(Machine& m, const Instr& instr) {
  if (instr.op() == Op::kPopU2) return m.Replace(2, std::move(m.Top()));
  if (m.Top().is_uninit() == (instr.op() == Op::kUGetCUNop)) return Flow::kNext;
  return m.EndInUndefinedBehavior(instr, "the cell has the other flavour");
}

Flow ExecLabel(Machine& m, const Instr& /*instr*/) {
  if (m.Top().kind() != Kind::kEnumClassLabel) {
    return m.Fatal("Attempting to get name of non enum class label");
  }
  return m.Replace(1, Value::Of(m.Top().as_string()));
}

}  // namespace hhfuzz::eval
