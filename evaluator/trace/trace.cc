#include "evaluator/trace/trace.h"

#include <algorithm>
#include <string>
#include <utility>

#include "bytecode/edit/literals.h"
#include "bytecode/formats.h"
#include "bytecode/text/literals.h"
#include "support/process/serialization.h"
#include "support/status_macros.h"

namespace hhfuzz {
namespace {

constexpr uint8_t kVisitsSampled = 4;
// A larger literal would make a program harder to read, however many instructions it saved.
constexpr int kMaxLiteralWeight = 200;
constexpr int kWeightOfValue = 8;

// A value as text, since it must reach another process.
struct Sample {
  FuncIndex func;
  uint32_t place;  // An instruction, or for an argument a local.
  bool is_argument;
  Op op = Op::kNop;  // One that takes the name in `text`, or Nop if that is a literal.
  std::string text;

  HH_SERIALIZABLE(func, place, is_argument, op, text)
};

struct Recording {
  std::vector<std::vector<FuncTrace::Step>> steps;
  std::vector<Sample> samples;

  HH_SERIALIZABLE(steps, samples)
};

bool FitsIn(const Value& value, int& room) {
  room -= kWeightOfValue;
  if (value.is_string()) room -= std::min<int64_t>(value.as_string().size(), kMaxLiteralWeight);
  if (!value.is_array() || room < 0) return room >= 0;
  const Array& array = value.as_array();
  for (uint32_t at = array.first(); at != array.end(); at = array.next(at)) {
    if (!FitsIn(array.value_at(at), room)) return false;
  }
  return true;
}

class Recorder final : public Observer {
 public:
  explicit Recorder(const Program& program) {
    ForEachFunc(program, [this](const Unit&, const Class*, const Func& func) {
      funcs_.push_back(&func);
      recording_.steps.emplace_back(func.code.size());
      visits_.emplace_back(func.code.size());
    });
  }

  const Recording& recording() const { return recording_; }

  bool BeforeInstr(const FrameView& frame, InstrIndex index) override {
    std::vector<FuncTrace::Step>& steps = recording_.steps[frame.func];
    if (frame.previous == kNoInstr) {
      Enter(frame, index);
    } else if (FuncTrace::Step& previous = steps[frame.previous]; previous.next == kNoInstr) {
      previous.next = index;
    } else if (previous.next != index) {
      previous.went_several_ways = true;
    }
    steps[index].ran = true;
    last_call_ = funcs_[frame.func]->code[index].info().has(Imm::kCall) ? &steps[index] : nullptr;
    if (uint8_t& visits = visits_[frame.func][index]; visits < kVisitsSampled) {
      ++visits;
      if (!frame.stack.empty()) Note({frame.func, index, false}, frame.stack.back());
    }
    return true;
  }

  bool Threw(const FrameView& /*frame*/, InstrIndex /*index*/) override { return true; }

 private:
  void Enter(const FrameView& frame, InstrIndex index) {
    if (last_call_ != nullptr && last_call_->callee == kNoFunc) last_call_->callee = frame.func;
    if (recording_.steps[frame.func][index].ran) return;
    for (LocalId local = 0; local < funcs_[frame.func]->local_count; ++local) {
      Note({frame.func, local, true}, frame.locals[local]);
    }
  }

  void Note(Sample sample, const Value& value) {
    int room = kMaxLiteralWeight;
    if (value.is_object() || value.is_class()) {
      const ClassRef& cls = value.is_class() ? value.as_class() : value.as_object().cls();
      sample.op = value.is_class() ? Op::kResolveClass : Op::kNewObjD;
      sample.text = std::string(cls.name->view());
    } else if (!value.is_uninit() && FitsIn(value, room) && IsLiteral(value)) {
      text::AppendLiteral(value, sample.text);
    } else {
      return;
    }
    recording_.samples.push_back(std::move(sample));
  }

  std::vector<const Func*> funcs_;
  std::vector<std::vector<uint8_t>> visits_;
  FuncTrace::Step* last_call_ = nullptr;
  Recording recording_;
};

Instr InstrOf(const Sample& sample, Pool& pool, Heap& scratch) {
  if (sample.op != Op::kNop) return Instr(sample.op).set_class_name(pool.Intern(sample.text));
  return InstrOfLiteral(pool,
                        text::ParseLiteral(sample.text, pool, scratch).value_or(Value::Null()));
}

Trace TraceOf(const Program& program, Recording recording) {
  Trace trace;
  ForEachFunc(program, [&](const Unit&, const Class*, const Func& func) {
    FuncTrace& entry = trace.emplace_back();
    if (!recording.steps.empty()) entry.steps = std::move(recording.steps[trace.size() - 1]);
    entry.steps.resize(func.code.size());
    entry.tops.resize(func.code.size());
    entry.arguments.resize(func.local_count);
  });
  Heap scratch;
  for (const Sample& sample : recording.samples) {
    const Instr value = InstrOf(sample, *program.pool, scratch);
    if (sample.is_argument) {
      std::optional<Instr>& argument = trace[sample.func].arguments[sample.place];
      if (!argument) argument = value;
      continue;
    }
    std::vector<Instr>& tops = trace[sample.func].tops[sample.place];
    if (!std::ranges::contains(tops, value)) tops.push_back(value);
  }
  return trace;
}

WorkerOptions WithOneJob(WorkerOptions workers) {
  workers.jobs = 1;
  return workers;
}

}  // namespace

bool FuncTrace::ran() const {
  return std::ranges::any_of(steps, [](const Step& step) { return step.ran; });
}

Tracer::Tracer(const Budgets& budgets, WorkerOptions workers)
    : budgets_(budgets),
      pool_(WithOneJob(std::move(workers)),
            [this](absl::string_view request, WorkerStatus& worker_status) {
              return Answer(request, worker_status);
            }) {}

absl::StatusOr<Trace> Tracer::Run(const Program& program, absl::FunctionRef<bool()> should_stop) {
  HH_VALUE_OR_RETURN(replies, SendToWorkers(pool_, {EncodeProgram(program)}, should_stop));
  // The reply of a worker that crashed has no bytes.
  return TraceOf(program, Deserialize<Recording>(replies[0].bytes).value_or(Recording()));
}

std::string Tracer::Answer(absl::string_view encoded_program, WorkerStatus& worker_status) {
  const absl::StatusOr<Program> program = LoadProgram("candidate", encoded_program);
  if (!program.ok()) return {};
  if (!evaluator_) evaluator_.emplace();
  worker_status.Enter(Stage::kOriginalRun);
  Recorder recorder(*program);
  Outcome outcome;
  evaluator_->Run(*program, {.budgets = budgets_, .mask_unstable = true, .observer = &recorder},
                  outcome);
  return Serialize(recorder.recording());
}

}  // namespace hhfuzz
