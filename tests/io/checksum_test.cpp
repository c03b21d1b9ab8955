#include <fstream>

#include "io/store/checksum.hpp"
#include "ispnmf/error.hpp"
#include "support/mpi/world.hpp"

namespace ispnmf::test {
namespace {

TEST(Checksum, DetectsEveryFlippedByteAndEveryTruncation) {
  const SharedDirectory directory;
  const std::filesystem::path path = directory / "file";
  const auto is_valid_after_writing = [&](const std::string& bytes) {
    get_world().run_on_root([&] { std::ofstream(path, std::ios::binary) << bytes; });
    return io::has_valid_checksum(get_world(), path);
  };
  for (const std::size_t byte_count : {std::size_t{40}, std::size_t{3} << 20}) {
    EXPECT_FALSE(is_valid_after_writing(std::string(byte_count, 'x')));
    io::append_checksum(get_world(), path);
    std::string valid_bytes(byte_count + 24, '\0');
    std::ifstream(path, std::ios::binary).read(valid_bytes.data(), std::ssize(valid_bytes));
    get_world().reduce_any(false);
    EXPECT_TRUE(is_valid_after_writing(valid_bytes));
    for (std::size_t offset = 0; offset < valid_bytes.size(); offset += byte_count > 100 ? 700'001 : 1) {
      std::string corrupt_bytes = valid_bytes;
      corrupt_bytes[offset] ^= 1;
      EXPECT_FALSE(is_valid_after_writing(corrupt_bytes)) << offset;
      EXPECT_FALSE(is_valid_after_writing(valid_bytes.substr(0, offset))) << offset;
    }
  }
}

TEST(Checksum, VerifiesWritesThatSplitTheFileAtAnyOffset) {
  const SharedDirectory directory;
  const std::filesystem::path path = directory / "file";
  std::string bytes((std::size_t{2} << 20) + 21, '\0');
  for (std::size_t offset = 0; offset < bytes.size(); ++offset)
    bytes[offset] = static_cast<char>(1 + offset % 251);
  const Range written_range{3, std::ssize(bytes) - 5};
  io::WriteRecord record{.byte_ranges = {written_range}};
  for (int writer_index = 0; writer_index < 7; ++writer_index) {
    const Range range = written_range.get_partition(writer_index, 7);
    record.digest +=
        io::compute_write_digest(std::span(bytes).subspan(range.first, range.count), range.first);
  }
  const auto verify_with_zero_byte = [&](Index offset) {
    std::string stored_bytes = bytes;
    stored_bytes[offset] = 0;
    get_world().run_on_root([&] { std::ofstream(path, std::ios::binary) << stored_bytes; });
    io::verify_written_bytes(get_world(), path, record);
  };
  for (const Index offset : {written_range.first - 1, written_range.end()})
    EXPECT_NO_THROW(verify_with_zero_byte(offset));
  for (const Index offset : {written_range.first, Index{1} << 20, written_range.end() - 1})
    EXPECT_THROW(verify_with_zero_byte(offset), Error) << offset;
}

}  // namespace
}  // namespace ispnmf::test
