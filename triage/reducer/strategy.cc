#include "triage/reducer/strategy.h"

#include <utility>

namespace hhfuzz::reduce {

Subject::Subject(const Program& source, const Trace* trace) : program(source), pool(*source.pool) {
  ForEachFunc(source, [&](const Unit&, const Class*, const Func& func) {
    const auto index = static_cast<FuncIndex>(bodies.size());
    bodies.push_back(
        {index, func, FindStackShapes(pool, func), trace != nullptr ? &(*trace)[index] : nullptr});
  });
}

Plan PlanWalk(const Subject& subject, Walk walk) {
  Picker counter(0, 0);
  Program unchanged = subject.program;
  walk(counter, unchanged);
  return {counter.chances(), [walk](size_t first, size_t end, Program& copy) {
            Picker picker(first, end);
            walk(picker, copy);
          }};
}

Plan PlanEach(std::vector<Change> changes) {
  const size_t size = changes.size();
  return {size, [changes = std::move(changes)](size_t first, size_t /*end*/, Program& copy) {
            changes[first](copy);
          }};
}

bool IsEntryPoint(const Pool& pool, const Func& func) {
  return FindUserAttribute(pool, func.user_attributes, "__EntryPoint") != nullptr;
}

}  // namespace hhfuzz::reduce
