#pragma once

// Seeded faults: mistakes that `--fault NAME` enables at run time.
//
// Each has one site, which is a separate `if` statement with no `else`. Deleting that statement
// leaves the sound code:
//
//   bool is_safe = !type.Could(kUninit);
//   if (HH_FAULT(in.faults(), IsTypeOnUnsetLocalFolds)) is_safe = true;
//
// A fault that needs more than one expression calls a function of namespace `seeded`, defined in
// this directory.

#include <cstddef>
#include <cstdint>

#include "bytecode/edit/rewrite.h"

// Whether the fault `id` of faults.def is enabled in `faults`, which is a Faults.
#define HH_FAULT(faults, id) \
  (__builtin_expect((faults).IsEnabled(::hhfuzz::opt::Fault::k##id), 0) != 0)

namespace hhfuzz::opt {

namespace seeded {
struct FailedFold;
}

// In the order of AllFaults().
enum class Fault : uint8_t {
#define HH_FAULT_ROW(id, name, description) k##id,
#include "optimizer/faults/faults.def"
#undef HH_FAULT_ROW
};

// The faults that are enabled for one program, and the state that they keep for it.
class Faults {
 public:
  Faults() = default;
  explicit Faults(const FaultSet& enabled) : enabled_(enabled) {}

  bool IsEnabled(Fault fault) const { return enabled_[static_cast<size_t>(fault)]; }

  // Of fold-failure-blocks-whole-block: null, or an object in the TypeContext's arena.
  const seeded::FailedFold* last_failed_fold = nullptr;

 private:
  FaultSet enabled_;
};

}  // namespace hhfuzz::opt
