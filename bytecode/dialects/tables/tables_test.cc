#include <algorithm>
#include <set>
#include <utility>
#include <vector>

#include "bytecode/dialects/opcode_forms.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace hhfuzz::text {
namespace {

constexpr std::pair<Dialect, HhvmVersion> kTables[] = {{Dialect::k4165, HhvmVersion::k4165},
                                                       {Dialect::k2024, HhvmVersion::k2024},
                                                       {Dialect::k2026, HhvmVersion::k2026}};

TEST(OpcodeTables, HaveAsManyNamesAsHhvm) {
  for (const auto& [dialect, expected_count] :
       {std::pair(Dialect::k2024, 222U), std::pair(Dialect::k2026, 217U)}) {
    std::set<absl::string_view> names;
    for (const OpcodeForm& form : GetOpcodeForms(dialect)) names.insert(form.name);
    EXPECT_EQ(names.size(), expected_count);
  }
}

TEST(OpcodeTables, AgreeWithTheVersionRanges) {
  for (const auto& [dialect, version] : kTables) {
    for (size_t number = 0; number < kOpCount; ++number) {
      const auto op = static_cast<Op>(number);
      // 4.165 has this opcode under an older name, which its range does not count.
      if (dialect == Dialect::k4165 && op == Op::kRaiseClassStringConversionNotice) continue;
      EXPECT_EQ(FindOpcodeForm(dialect, Instr(op)) != nullptr,
                InfoOf(op).versions.contains(version))
          << NameOf(op) << " in version " << static_cast<int>(version);
    }
  }
}

// An operand that is added to an opcode needs a decision for each table.
TEST(OpcodeTables, OmitOnlyKnownOperands) {
  for (const auto& [dialect, omitted] : {std::pair(Dialect::k2024, Imm::kVerifyRetKind),
                                         std::pair(Dialect::k2026, Imm::kIsLogAsDynamicCallOp)}) {
    for (const OpcodeForm& form : GetOpcodeForms(dialect)) {
      std::vector<Imm> expected(std::from_range, form.start.info().immediates());
      std::erase(expected, omitted);
      EXPECT_TRUE(std::ranges::equal(form.immediates, expected)) << form.name;
    }
  }
}

}  // namespace
}  // namespace hhfuzz::text
