#include "support/process/serialization.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <optional>
#include <string>
#include <vector>

namespace hhfuzz {
namespace {

struct Message {
  int number = 0;
  std::optional<std::string> text;
  std::vector<std::string> names;
  std::vector<int> counts;

  bool operator==(const Message&) const = default;
  HH_SERIALIZABLE(number, text, names, counts)
};

TEST(SerializationTest, AcceptsOnlyAWholeMessage) {
  const Message message = {7, "text", {"a", ""}, {1, 2}};
  const std::string bytes = Serialize(message);
  EXPECT_EQ(Deserialize<Message>(bytes).value(), message);
  for (size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_FALSE(Deserialize<Message>(bytes.substr(0, size)).ok()) << size;
  }
  EXPECT_FALSE(Deserialize<Message>(bytes + "x").ok());
}

}  // namespace
}  // namespace hhfuzz
