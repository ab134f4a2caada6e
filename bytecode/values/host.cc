#include "bytecode/values/host.h"

#include "absl/strings/str_cat.h"
#include "bytecode/values/string.h"

namespace hhfuzz {

bool Host::ReserveString(uint64_t size) {
  if (size > String::kMaxSize) {
    return Fatal(absl::StrCat("String length exceeded: ", size, " > ", String::kMaxSize));
  }
  return Reserve(size);
}

Value Host::NewString(absl::string_view text) {
  HH_DO(ReserveString(text.size()));
  return String::New(heap_, text);
}

}  // namespace hhfuzz
