#include <format>

#include <algorithm>

#include "core/error_context.hpp"
#include "io/formats/formats.hpp"
#include "io/images/image.hpp"
#include "io/streams/directory.hpp"
#include "parallel/threads.hpp"

// Equal-sized images, one per sample: the pages of a TIFF file, or a directory, optionally with one
// subdirectory per class.
namespace ispnmf::io {
namespace {

/// Returns the image paths relative to `directory`, in natural sort order.
std::vector<std::string> list_images(const std::filesystem::path& directory) {
  std::vector<std::string> names = list_visible_files(directory);
  std::erase_if(names, [&](const std::string& name) { return !is_image_file(directory / name); });
  return names;
}

struct ImageSequence {
  std::vector<std::string> names;
  std::function<GrayscaleImage(Index image_index)> decode_at_index;
  GrayscaleImage first_image = {};

  GrayscaleImage load_image(Index image_index) const {
    return run_with_error_context<Error>(names[image_index], [&] { return decode_at_index(image_index); });
  }

  void read_rectangle(Range image_range, Range pixel_range, OutputPointer output) const {
    parallel::run_parallel_for(image_range.count, 8, [&](Range local_range) {
      for (Index j = local_range.first; j < local_range.end(); ++j) {
        const GrayscaleImage image = load_image(image_range.first + j);
        if (image.height != first_image.height || image.width != first_image.width ||
            image.type.byte_count != first_image.type.byte_count ||
            image.type.kind != first_image.type.kind) {
          throw Error(std::format("{} is {}, but {} is {}; all images must have the same size and bit depth",
                                  names[image_range.first + j], image.format_dimensions(), names[0],
                                  first_image.format_dimensions()));
        }
        convert_numbers(image.type, &image.pixels[pixel_range.first * image.type.byte_count],
                        pixel_range.count, advance_pointer(output, j * pixel_range.count));
      }
    });
  }
};

Source make_image_source(ImageSequence images) {
  images.first_image = images.load_image(0);
  const auto sequence = std::make_shared<const ImageSequence>(std::move(images));
  const GrayscaleImage& first_image = sequence->first_image;
  Source source =
      make_dense_source({.element_type = first_image.type.get_name(),
                         .row_count = std::ssize(sequence->names),
                         .column_count = first_image.height * first_image.width,
                         .read_rectangle =
                             [sequence](Range row_range, Range column_range, OutputPointer output) {
                               sequence->read_rectangle(row_range, column_range, output);
                             },
                         .column_block_size = DenseArrayReader::kFullExtent});
  source.sample_axis = Axis::kRows;
  source.image_shape = {first_image.height, first_image.width};
  return source;
}

List list_class_labels(const std::vector<std::string>& image_names) {
  std::vector<std::string> labels;
  labels.reserve(image_names.size());
  for (const std::string& name : image_names) labels.push_back(std::filesystem::path(name).parent_path());
  return std::ranges::all_of(labels, &std::string::empty) ? List() : labels;
}

Source open_images(const OpenRequest& request) {
  const auto names = std::make_shared<const std::vector<std::string>>(list_images(request.path));
  if (names->empty())
    throw Error(
        "the directory contains neither images nor a 10x matrix.mtx; for text files, pass --format "
        "documents");
  Source source = make_image_source({*names, [directory = request.path, names](Index index) {
                                       return decode_image(directory / (*names)[index]);
                                     }});
  source.read_names = [names](Axis axis) { return axis == Axis::kRows ? *names : List(); };
  source.read_labels = [names](const std::string& requested_name) {
    return requested_name.empty() || requested_name == "labels" ? list_class_labels(*names) : List();
  };
  return source;
}

Source open_tiff_stack(const OpenRequest& request) {
  if (!open_stream(request.path)->supports_random_access())
    throw Error("a compressed TIFF file is not supported; decompress it first");
  const std::vector<Index> page_offsets = list_tiff_pages(request.path);
  std::vector<std::string> names;
  while (names.size() < page_offsets.size()) names.push_back(std::format("page {}", names.size() + 1));
  return make_image_source({std::move(names), [path = request.path, page_offsets](Index index) {
                              return decode_tiff_page(path, page_offsets[index]);
                            }});
}

std::vector<std::filesystem::path> list_image_files(const std::filesystem::path& directory) {
  std::vector<std::filesystem::path> paths;
  for (const std::string& name : list_images(directory)) paths.push_back(directory / name);
  return paths;
}

}  // namespace

const Format kImageDirectoryFormat{"images", [](const FileProbe& probe) { return probe.is_directory; },
                                   open_images, list_image_files};
const Format kTiffStackFormat{
    "TIFF", [](const FileProbe& probe) { return has_tiff_signature(probe.leading_bytes); }, open_tiff_stack};

}  // namespace ispnmf::io
